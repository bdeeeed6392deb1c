import { join } from 'node:path';
import { expect, test } from 'vitest';
import { readStrategy, readTenants } from '../../client/tenant-files.js';
import { scratchFolder } from '../support/sandbox.js';

const HEAD = 'apiVersion: windlass.dev/v1\nkind: TenantCluster\nmetadata:\n  name: acme\n';
const read = (text: string) =>
  readTenants([join(scratchFolder({ 'acme.yaml': text }), 'acme.yaml')], 'tenants');

test('a tenant as kubectl prints it is read, with its spec as written', async () => {
  const printed = `${HEAD}  uid: u\n  generation: 3\n  annotations: {a: b}\nspec: {replicas: 2}\nstatus: {phase: Running}`;
  expect(await read(printed)).toEqual([{ namespace: 'tenants', name: 'acme', spec: { replicas: 2 } }]);
});

test.each([
  ['a misspelled spec', `${HEAD}specs: {replicas: 2}`, /acme.yaml:1: specs: unknown field/],
  ['a spec indented too far', `${HEAD}  spec: {replicas: 2}`, /metadata\.spec: unknown field/],
  [
    'a field indented too little',
    `${HEAD}spec: {replicas: 2}\nresourceGroups: {}`,
    /resourceGroups: unknown field/,
  ],
  ['a misspelled namespace', `${HEAD}  namespce: other`, /metadata\.namespce: unknown field/],
  ['one tenant twice', `${HEAD}---\n${HEAD}`, /the tenant tenants\/acme is also at .*acme.yaml:1/],
  ['another kind', 'apiVersion: v1\nkind: ConfigMap\ndata: {}', /kind: .*expected "TenantCluster"$/],
])('%s is refused', async (_, text, message) => {
  await expect(read(text)).rejects.toThrow(message);
});

test("a roll's file is refused if it is empty, or has a misspelled key", async () => {
  const strategy = (text: string) => readStrategy(join(scratchFolder({ 'roll.yaml': text }), 'roll.yaml'));
  await expect(strategy('# steps follow\n')).rejects.toThrow('roll.yaml:1: is empty');
  await expect(strategy('batch: 2\nstep: []')).rejects.toThrow('roll.yaml:2: step: unknown field');
  expect(await strategy('batch: 2')).toMatchObject({ batch: 2, steps: [{}] });
});

test('a folder is refused as one', async () => {
  await expect(readTenants([scratchFolder()], 'tenants')).rejects.toThrow('is a folder');
});
