// What the CLI and the client leave in Temporal when no server stands between.
import { writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { afterAll, beforeAll, expect, test } from 'vitest';
import type { TenantOptions } from '../../../client/tenant-changes.js';
import { refTo } from '../../../model/kubernetes/object.js';
import { SEALED_VALUES } from '../../../model/tenant/sealed-values.js';
import type { TenantStatus } from '../../../model/tenant/status.js';
import { eventually } from '../../support/eventually.js';
import { startPool, type TestPool } from '../../support/pool.js';
import { scratchFolder, uniqueName } from '../../support/sandbox.js';
import { historyText } from '../../support/server.js';
import { clientFor, linkFor } from '../../support/windlass.js';

const template =
  "{ apiVersion: v1, kind: Secret, metadata: { name: '{{ .Values.tenant.name }}' }, data: { values: '{{ omit .Values `tenant` | toJson | b64enc }}' } }";
// Nothing about `licence` tells that it is a secret.
const [password, licence, later] = [uniqueName('hunter'), uniqueName('xyzzy'), uniqueName('plugh')];
const values = { theme: 'dark', licence, db: { host: 'db', password, pinToken: 1234 } };

let p: TestPool;
beforeAll(async () => void (p = await startPool({ 'templates/all.yaml': template })));
afterAll(() => p?.stop());

const apply = async (name: string, spec: TenantOptions['spec'], tenants = p.tenants) =>
  tenants.settled(await tenants.apply({ ...p.named(name), spec }));
const patch = async (name: string, values: object) =>
  p.tenants.settled(await p.tenants.patch({ ...p.named(name), spec: { values } }));
const clientWith = (env: object) => clientFor({ env: { ...p.worker().env, ...env } });

async function deployed(name: string): Promise<unknown> {
  const { data } = (await p.cluster.get(refTo('v1', 'Secret', name, p.namespace))) as any;
  return JSON.parse(Buffer.from(data.values, 'base64').toString());
}

test('values from the CLI reach the templates, and are read back but for the secrets', async () => {
  const manifest = { apiVersion: 'windlass.dev/v1', kind: 'TenantCluster', metadata: p.named('acme') };
  const files = { 'acme.json': { ...manifest, spec: { values } } };
  const { exitCode, stdout, stderr } = await p.cli(['tenant', 'apply', '-f', 'acme.json', '--json'], files);
  expect(exitCode, stderr).toBe(0);
  expect(stdout + stderr).not.toContain(password);
  expect(stdout).toContain('dark');
  expect(await deployed('acme')).toEqual(values);
  expect((await p.tenants.get(p.named('acme'))).spec).toEqual({
    values: { theme: 'dark', licence, db: { host: 'db' }, [SEALED_VALUES]: expect.any(String) },
  });
});

test('the same spec makes no new generation, whether it is given in full or as it was read', async () => {
  const { spec, generation } = await p.tenants.get(p.named('acme'));
  for (const same of [{ values }, spec]) expect((await apply('acme', same)).generation).toBe(generation);
  expect((await patch('acme', spec!.values as object)).generation).toBe(generation);
  const plan = await p.tenants.plan({ ...p.named('acme'), spec: { values } });
  expect(plan).toMatchObject({ outcome: 'planned', changes: [{ action: 'unchanged' }] });
});

test('a secret that only the name beside it tells stays sealed when a status is followed', async () => {
  const spec = { values: { login: { name: 'DB_PASSWORD', value: password } } };
  const settled = await apply('named', spec);
  expect(JSON.stringify(await p.tenants.settled(settled))).not.toContain(password);
});

test('a change of what was read, a patch, a suspension and a roll keep the secrets', async () => {
  const name = p.named('acme');
  const { theme: _, ...read } = (await p.tenants.get(name)).spec!.values as Record<string, unknown>;
  await apply('acme', { replicas: 2, values: { ...read, region: 'eu' } });
  await patch('acme', { apiKey: later, db: { pinToken: null } });
  await p.tenants.settled(await p.tenants.suspend(name));
  await p.tenants.settled(await p.tenants.resume(name));
  writeFileSync(join(p.template, 'values.yaml'), 'rolled: true');
  expect((await p.tenants.roll({ pool: 'standard' })).outcome).toBe('succeeded');
  const db = { host: 'db', password };
  expect(await deployed('acme')).toEqual({ licence, region: 'eu', apiKey: later, db, rolled: true });
});

test('a caller needs no artifact store, and seals to no key that it has not pinned', async () => {
  await apply('remote', { values }, (await clientWith({ WINDLASS_STORE: scratchFolder() })).tenants);
  expect(await deployed('remote')).toMatchObject(values);
  const { tenants } = await clientWith({ WINDLASS_KEY_IDS: 'another' });
  await expect(tenants.create({ ...p.named('pinned'), spec: { values } })).rejects.toThrow(
    'which WINDLASS_KEY_IDS does not list',
  );
});

test('values that a tenant holds in the clear, as 0.1.0 left them, are sealed when they change', async () => {
  const [name, spec] = [p.named('old'), { values: { theme: 'dark' } }];
  const { temporal } = await linkFor(p.worker());
  const handle = await temporal.workflow.signalWithStart('tenantCluster', {
    ...{ workflowId: `tenant:${p.namespace}:old`, taskQueue: `${p.worker().taskQueue}-tenants` },
    ...{ args: [name], signal: 'apply', signalArgs: [{ uid: 'old', generation: 1, spec }] },
  });
  await eventually(async () => expect((await p.tenants.get(name)).phase).toBe('Running'));
  expect((await apply('old', spec)).generation).toBe(1);
  expect((await patch('old', { licence })).spec).toEqual({ values: { theme: 'dark', licence } });
  const { spec: held } = await handle.query<TenantStatus>('status');
  expect(held).toEqual({ values: { [SEALED_VALUES]: expect.any(String) } });
});

test('a secret that cannot be sealed is refused by its key', async () => {
  const { tenants, registries } = await clientFor(p.worker());
  const name = p.named('acme');
  const storage = { type: 's3', role: 'audit', uri: `s3://audit:${password}@logs` } as const;
  for (const verb of ['apply', 'patch', 'plan'] as const)
    await expect(tenants[verb]({ ...name, spec: { auditLog: { storage } } })).rejects.toThrow(
      /spec\.auditLog\.storage\.uri: looks like a secret.*secretRef/s,
    );
  await expect(registries.apply({ ...name, spec: { configYAML: `password: ${password}` } })).rejects.toThrow(
    /spec\.configYAML: a value on line 1 looks like a secret.*pgpassSecretRef/s,
  );
});

test('no history, memo or status holds a value', async () => {
  const { temporal, taskQueue } = await linkFor(p.worker());
  const query = `TaskQueue IN ('${taskQueue}', '${taskQueue}-tenants')`;
  let seen = '';
  await eventually(async () => {
    const types = new Set<string>();
    for await (const { workflowId, runId, type, memo, status } of temporal.workflow.list({ query })) {
      types.add(type);
      seen += JSON.stringify(memo) + (await historyText(workflowId, runId));
      if (type === 'tenantCluster' && status.name === 'RUNNING')
        seen += JSON.stringify(await temporal.workflow.getHandle(workflowId).query('status'));
    }
    expect([...types]).toEqual(expect.arrayContaining(['tenantCluster', 'planTenant', 'rollPool', 'deploy']));
  });
  expect(seen).toContain('dark');
  expect([password, licence, later].filter((value) => seen.includes(value))).toEqual([]);
});
