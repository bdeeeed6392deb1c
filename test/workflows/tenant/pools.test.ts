import { randomBytes } from 'node:crypto';
import { rmSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { expect, onTestFinished, test } from 'vitest';
import { refTo } from '../../../model/kubernetes/object.js';
import { eventually } from '../../support/eventually.js';
import { claim, configMap, deployment, namespace, secret, statefulSet } from '../../support/objects.js';
import { scratchFolder, uniqueName } from '../../support/sandbox.js';
import { startPlatform } from '../../support/tenants.js';
import { windlass } from '../../support/windlass.js';

const RUNNING = { phase: 'Running', settled: true };

const database = (overrides = {}) =>
  statefulSet('${tenant.fullName}', {
    image: 'localhost/db:1',
    spec: { volumeClaimTemplates: [claim('data')] },
    podSpec: { terminationGracePeriodSeconds: 0 },
    ...overrides,
  });

async function platformOf(objects: object[], keyspaces = 1) {
  const folder = scratchFolder({ 'all.json': JSON.stringify(objects) });
  const pool = { template: 'all.json', auditRotation: 'all.json' };
  const p = await startPlatform({ keyspaces, settings: { folder }, pool });
  onTestFinished(() => p.stop());
  return { ...p, write: (next: object[]) => writeFileSync(join(folder, 'all.json'), JSON.stringify(next)) };
}

test('a tenant whose workflow was terminated stays on its revision, and is not installed again', async () => {
  const template = (edition: string) =>
    JSON.stringify(configMap('{{ .Values.tenant.name }}', { edition, upgrade: '{{ .Release.IsUpgrade }}' }));
  const folder = scratchFolder({
    'chart/Chart.yaml': '{ apiVersion: v2, name: app, version: 1.0.0 }',
    'chart/templates/map.yaml': template('first'),
  });
  const p = await startPlatform({
    keyspaces: 1,
    settings: { folder },
    pool: { template: 'chart', auditRotation: 'chart' },
  });
  onTestFinished(() => p.stop());
  const change = async (spec: object) => p.tenants.settled(await p.apply('acme', spec));
  const live = async () => (await p.cluster.get(refTo('v1', 'ConfigMap', 'acme', p.pools.standard)))?.data;
  await change({});

  writeFileSync(join(folder, 'chart/templates/map.yaml'), template('second'));
  await p.handle('acme').terminate();
  await change({ replicas: 2 });
  expect(await live()).toEqual({ edition: 'first', upgrade: 'true' });

  await p.tenants.settled(await p.tenants.reconcile(p.named('acme')));
  await eventually(async () => expect(await live()).toMatchObject({ edition: 'second' }));
});

test('an upgrade whose artifacts are lost in mid-run is tried again', async () => {
  const p = await platformOf([database({ behavior: '${values.behavior}' })]);
  await p.tenants.settled(await p.apply('acme'));
  await p.apply('acme', { values: { behavior: 'slow:8s' } });
  const set = refTo('apps/v1', 'StatefulSet', 'acme', p.pools.standard);
  await eventually(async () => expect((await p.cluster.get(set))?.metadata.generation).toBe(2));

  // A worker remembers what it has stored, so another must go on.
  await p.worker.stop();
  rmSync(join(p.worker.home, 'store', 'artifacts'), { recursive: true });
  await p.startWorker();
  await p.until('acme', { ...RUNNING, conditions: { Applied: 'Applied' } });
  expect(await p.deploys('acme')).toEqual(['Bring the tenant up', 'Upgrade', 'Upgrade']);
});

test('an upgrade that has written, and cannot record that, is not shown as refused', async () => {
  const podSpec = { terminationGracePeriodSeconds: 0 };
  const p = await platformOf([deployment('${tenant.name}', { behavior: '${values.behavior}', podSpec })]);
  await p.tenants.settled(await p.apply('acme'));
  const policy = refTo('admissionregistration.k8s.io/v1', 'ValidatingAdmissionPolicy', p.plain);
  const binding = { ...policy, kind: `${policy.kind}Binding` };
  const matchConstraints = {
    namespaceSelector: { matchLabels: { 'kubernetes.io/metadata.name': p.plain, frozen: 'true' } },
    resourceRules: [{ apiGroups: [''], apiVersions: ['v1'], operations: ['*'], resources: ['secrets'] }],
  };
  await p.cluster.create({ ...policy, spec: { matchConstraints, validations: [{ expression: 'false' }] } });
  await p.cluster.create({ ...binding, spec: { policyName: p.plain, validationActions: ['Deny'] } });
  onTestFinished(async () => void (await Promise.all([p.cluster.delete(binding), p.cluster.delete(policy)])));
  const freeze = (frozen: string) =>
    p.cluster.patch(
      refTo('v1', 'Namespace', p.plain),
      { metadata: { labels: { frozen } } },
      { type: 'merge' },
    );

  await p.apply('acme', { values: { behavior: 'never-ready' } });
  await eventually(async () => expect(JSON.stringify(await p.server('acme'))).toContain('never-ready'));
  await freeze('true');
  await eventually(() =>
    expect(p.cluster.create(refTo('v1', 'Secret', uniqueName('probe'), p.plain))).rejects.toThrow('denied'),
  );
  // The rollout ends only now, when the record can no longer be written.
  const template = { metadata: { annotations: { 'sandbox.windlass.dev/behavior': 'slow:1ms' } } };
  await p.cluster.patch((await p.server('acme'))!, { spec: { template } }, { type: 'merge' });
  const reasons = await eventually(async () => {
    const { transitions } = await p.status('acme');
    expect(transitions.at(-1)?.phase).not.toBe('Upgrading');
    return transitions.map(({ reason }) => reason);
  });
  expect(reasons, JSON.stringify((await p.status('acme')).conditions)).toContain('RollbackFailed');
});

test('a tenant stays in its pool, and with claims moves only when it is allowed to', async () => {
  const p = await platformOf([
    database({ behavior: '${values.behavior}' }),
    secret('${tenant.name}', { password: 'open sesame' }),
  ]);
  const change = async (spec: object) => p.tenants.settled(await p.apply('acme', spec));
  await change({ poolSelector: 'large' });
  expect(await change({})).toMatchObject({ phase: 'Running', pool: 'large' });

  await p.handle('acme').terminate();
  await expect(change({ poolSelector: 'standard' })).rejects.toThrow(
    /from pool large to standard.*data-acme-0/,
  );
  expect(await change({})).toMatchObject({ phase: 'Running', pool: 'large' });

  await expect(change({ poolSelector: 'standard' })).rejects.toMatchObject({
    type: 'Refused',
    message: expect.stringMatching(/MoveRefused.*from pool large to standard.*data-acme-0/),
  });
  expect(await p.list('apps/v1', 'StatefulSet', p.pools.standard)).toEqual([]);

  const doomed = { poolSelector: 'standard', allowMove: true, values: { behavior: 'crash' } };
  await expect(change(doomed)).rejects.toThrow('UpgradeRolledBack');
  expect(await p.list('v1', 'Secret', p.pools.standard)).toHaveLength(1);

  const manifest = { apiVersion: 'windlass.dev/v1', kind: 'TenantCluster', metadata: p.named('acme') };
  const cwd = scratchFolder({
    't.json': JSON.stringify({ ...manifest, spec: { poolSelector: 'standard' } }),
  });
  const moved = await windlass(['tenant', 'apply', '-f', 't.json', '--allow-move'], {
    worker: p.worker,
    cwd,
  });
  expect(moved).toMatchObject({ exitCode: 0 });
  expect(await p.status('acme')).toMatchObject({ pool: 'standard' });
  expect(await p.list('v1', 'PersistentVolumeClaim', p.pools.large)).toHaveLength(1);
  expect(await p.list('v1', 'Secret', p.pools.large)).toHaveLength(1);
  await expect(change({ poolSelector: 'large' })).rejects.toThrow('MoveRefused');

  await p.tenants.delete({ ...p.named('acme'), force: true });
  await p.handle('acme').result();
  expect(await p.list('v1', 'Secret', p.pools.large)).toEqual([]);
});

test('a changed template and changed values reach a tenant with a roll, and not with a resize', async () => {
  const map = (rev: string) =>
    configMap('${tenant.fullName}', { rev, needs: '${values.needs}', size: 'n${tenant.replicas}' });
  // Too large for one Secret.
  const ballast = ['a', 'b'].map((name) =>
    configMap(name, { noise: randomBytes(500_000).toString('base64') }),
  );
  const p = await platformOf([map('one'), ...ballast]);
  const data = async () => (await p.cluster.get(refTo('v1', 'ConfigMap', 'acme', p.pools.standard)))?.data;
  const first = await p.tenants.settled(await p.apply('acme'));

  p.write([map('two')]);
  await p.worker.kill();
  await p.startWorker({ pool: { values: { needs: 'other' } } });
  const resized = await p.tenants.settled(await p.apply('acme', { replicas: 2 }));
  expect(resized).toMatchObject({ revision: first.revision, outdated: ['standard'] });
  expect(await data()).toEqual({ rev: 'one', needs: 'windlass-pool', size: 'n2' });

  const roll = async () => (await p.tenants.roll({ pool: 'standard' })).tenants.map(({ outcome }) => outcome);
  expect(await roll()).toEqual(['upgraded']);
  expect(await data()).toEqual({ rev: 'two', needs: 'other', size: 'n2' });
  expect(await roll()).toEqual(['unchanged']);

  p.write([{ kind: 'Broken' }]);
  expect(await roll()).toEqual(['failed']);
  p.write([map('two')]);
  expect(await roll()).toEqual(['unchanged']);
});

test("a tenant's own namespace is watched, and goes with it unless something in it is to be kept", async () => {
  const own = `${uniqueName('own')}-\${tenant.name}`;
  const p = await platformOf([namespace(own), database({ namespace: own })], 3);
  const of = (name: string) => own.replace('${tenant.name}', name);
  await p.apply('plain');
  await p.apply('retains', { retainClaims: true });
  await p.apply('marked');
  for (const name of ['plain', 'retains', 'marked']) await p.until(name, RUNNING);
  await p.cluster.create(
    claim('backup', { namespace: of('marked'), annotations: { 'windlass.dev/keep': 'true' } }),
  );

  await p.cluster.delete(refTo('apps/v1', 'StatefulSet', 'plain', of('plain')));
  await p.until('plain', { phase: 'Unavailable', reason: 'WorkloadMissing' });

  for (const name of ['plain', 'retains', 'marked'])
    await p.tenants.delete({ ...p.named(name), force: true });
  for (const name of ['plain', 'retains', 'marked']) await p.handle(name).result();
  const claims = async (name: string) =>
    (await p.list('v1', 'PersistentVolumeClaim', of(name))).map(({ metadata }) => metadata.name);
  await eventually(async () => {
    expect(await p.cluster.get(refTo('v1', 'Namespace', of('plain')))).toBeUndefined();
    expect([await claims('retains'), await claims('marked')]).toEqual([['data-retains-0'], ['backup']]);
  });
});
