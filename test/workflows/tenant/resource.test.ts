import { join } from 'node:path';
import { afterAll, beforeAll, expect, test } from 'vitest';
import { at, type KubeObject, refTo } from '../../../model/kubernetes/object.js';
import { SEALED_VALUES } from '../../../model/tenant/sealed-values.js';
import { rotateKeyFile } from '../../../store/key-file.js';
import { eventually } from '../../support/eventually.js';
import { foundIn, historiesOf } from '../../support/leaks.js';
import { kubectl, scratchFolder, uniqueName } from '../../support/sandbox.js';
import { type Platform, startPlatform } from '../../support/tenants.js';
import { windlass } from '../../support/windlass.js';
import type { TestWorker } from '../../support/worker.js';

let p: Platform;
let second: TestWorker;
beforeAll(async () => {
  // The first worker starts before the CRD exists.
  p = await startPlatform({ keyspaces: 12, args: ['--watch'] });
  const crds = (await windlass(['crds'], { worker: p.worker })).stdout as string;
  const file = join(scratchFolder({ 'crds.yaml': crds }), 'crds.yaml');
  // An earlier run in this sandbox has patched it, as below.
  await kubectl('apply', '--server-side', '--force-conflicts', '-f', file);
  // As in a cluster that still has the CRD of 0.1.0.
  const path = '/spec/versions/0/schema/openAPIV3Schema/properties/status/properties/revision';
  const removal = JSON.stringify([{ op: 'remove', path }]);
  await kubectl('patch', 'crd', 'tenantclusters.windlass.dev', '--type=json', '--patch', removal);
  second = await p.startWorker();
});
afterAll(() => p?.stop());

const ref = (name: string) => refTo('windlass.dev/v1', 'TenantCluster', name, p.namespace);
const patch = (name: string, body: object) => p.cluster.patch(ref(name), body, { type: 'merge' });
const create = (name: string, spec: object = {}, labels = {}) =>
  eventually(() =>
    p.cluster.create({
      ...ref(name),
      metadata: { ...ref(name).metadata, labels },
      spec: { poolSelector: 'light', ...spec },
    }),
  );
const shows = (name: string, status: object): Promise<KubeObject> =>
  eventually(async () => {
    const live = await p.cluster.get(ref(name));
    expect(live?.status).toMatchObject(status);
    return live!;
  });
const gone = (name: string) => eventually(async () => expect(await p.cluster.get(ref(name))).toBeUndefined());

test('a resource drives its tenant and shows its status and events, with two workers watching', async () => {
  await create('foreign', {}, { 'windlass.dev/cluster': 'far' });
  await create('acme', { poolSelector: 'standard', values: { free: { form: [1] } } });
  const { metadata } = await shows('acme', { phase: 'Running', observedGeneration: 1, readyReplicas: 1 });
  expect(metadata.finalizers).toEqual(['windlass.dev/tenant']);
  await eventually(async () =>
    expect((await p.tenants.get(p.named('acme'))).spec).toMatchObject({ values: { free: { form: [1] } } }),
  );
  await patch('acme', { spec: { replicas: 9 } });
  await shows('acme', { phase: 'Running', observedGeneration: 2, readyReplicas: 3 });
  expect(await kubectl('get', 'tenant', 'acme', '-n', p.namespace)).toMatch(
    /PHASE +POOL[^]*acme +Running +standard +v1 +3 +3/,
  );
  expect(await p.deploys('acme')).toEqual(['Bring the tenant up', 'Scale']);
  await eventually(async () => {
    const events = (await p.list('v1', 'Event', p.namespace)).filter(
      (event) => at(event, 'involvedObject', 'uid') === metadata.uid,
    );
    expect(events.map(({ type, reason }) => `${type} ${reason}`).sort()).toEqual([
      ...[
        'Normal Creating',
        'Normal Pending',
        'Normal Running',
        'Normal Running',
        'Normal Scaling',
        'Warning Clamped',
      ],
    ]);
  });

  await expect(patch('acme', { spec: { encryptKeyspace: true } })).rejects.toThrow('cannot change');
  await expect(p.apply('acme', { replicas: 2 })).rejects.toThrow('a TenantCluster resource owns this tenant');
  await p.cluster.delete(ref('acme'));
  await shows('acme', { phase: 'PendingDelete', reason: 'GracePeriod' });
  await expect(p.tenants.restore(p.named('acme'))).rejects.toThrow('cannot be undone');
  await patch('acme', { metadata: { annotations: { 'windlass.dev/force-delete': 'true' } } });
  await gone('acme');
  expect(await p.server('acme')).toBeUndefined();

  const foreign = await p.cluster.get(ref('foreign'));
  expect([foreign?.status, foreign?.metadata.finalizers]).toEqual([undefined, undefined]);
  await expect(p.handle('foreign').describe()).rejects.toThrow();
});

test('a resource with an invalid spec or name says so, and can be deleted', async () => {
  await create('vague', { auditLog: { storage: { type: 's3' } } });
  await create('with.dot');
  for (const name of ['vague', 'with.dot']) {
    await shows(name, { phase: 'Pending', reason: 'InvalidSpec', observedGeneration: 1 });
    await p.cluster.delete(ref(name));
    await gone(name);
  }
});

test('a resource waits for an earlier tenant of its name to be deleted, and then starts clean', async () => {
  await p.apply('heir', { poolSelector: 'light' });
  const earlier = await p.until('heir', { phase: 'Running' });
  await create('heir');
  await shows('heir', { phase: 'Pending', reason: 'WaitingForPredecessor' });

  await p.tenants.delete({ ...p.named('heir'), force: true });
  const { metadata } = await shows('heir', { phase: 'Running' });
  const { keyspace } = await p.until('heir', { uid: metadata.uid });
  expect(keyspace).not.toEqual(earlier.keyspace);
});

test('a resource whose workflow is gone is taken up again, with no change to it and no restart', async () => {
  await create('lost');
  const { metadata } = await shows('lost', { phase: 'Running' });
  const { keyspace } = await p.status('lost');
  await p.handle('lost').terminate();
  await eventually(async () => expect((await p.handle('lost').describe()).status.name).toBe('RUNNING'));
  await p.until('lost', { phase: 'Running', uid: metadata.uid, keyspace });
});

const SEALED = { values: { [SEALED_VALUES]: expect.any(String) } };

test("a resource's values are sealed, and a secret elsewhere in it is refused and stays behind", async () => {
  const [licence, password] = [uniqueName('xyzzy-plugh'), uniqueName('hunter-two')];
  await create('safe', { poolSelector: 'standard', values: { licence, behavior: 'slow:1ms' } });
  await shows('safe', { phase: 'Running' });
  expect(JSON.stringify(await p.server('safe'))).toContain('slow:1ms');

  const storage = { type: 's3', role: 'audit', uri: `s3://audit:${password}@logs` };
  for (const [spec, message] of [
    [{ auditLog: { storage } }, /^spec.auditLog.storage.uri: looks like a secret.*secretRef/],
    [{ auditLog: null, values: { tenant: password } }, /^spec.values: the value "tenant" is set by/],
    [{ values: { tenant: null, large: 'x'.repeat(50_000) } }, /^spec: is over the limit of 64 KiB/],
  ] as const) {
    await patch('safe', { spec });
    await shows('safe', { phase: 'Running', reason: 'InvalidSpec', message: expect.stringMatching(message) });
  }
  await patch('safe', { spec: { values: { large: null } } });
  const { status } = await shows('safe', { reason: 'Healthy', observedGeneration: 5 });
  expect(await p.deploys('safe')).toEqual(['Bring the tenant up']);

  await create('copy', { values: (await p.status('safe')).spec!.values });
  await shows('copy', { phase: 'Pending', message: expect.stringContaining('sealed for another tenant') });

  const history = await historiesOf(p.handle('safe').workflowId);
  expect(history).toContain(SEALED_VALUES);
  const seen = history + JSON.stringify(status) + p.worker.logs() + second.logs();
  expect(foundIn(seen, [licence, password])).toEqual([]);
});

test('values that an earlier release sent in the clear are sealed with no deploy, even of an upgrade that failed', async () => {
  // The label keeps the watch away, while the test signals as it did.
  const spec = { poolSelector: 'standard', values: { theme: 'dark' } };
  await create('clear', spec, { 'windlass.dev/cluster': 'far' });
  const send = async (change: object) => {
    const { metadata, spec } = await patch('clear', { spec: change });
    const { uid, generation, resourceVersion } = metadata;
    await p.signal('clear', 'apply', { uid, generation, spec, resource: { resourceVersion } });
  };
  await send({});
  await shows('clear', { phase: 'Running' });
  await send({ values: { needs: 'missing' } });
  await shows('clear', { reason: 'UpgradeRefused' });

  await patch('clear', { metadata: { labels: null } });
  await p.until('clear', { spec: SEALED, settled: true, generation: 2, reason: 'UpgradeRefused' });
  await patch('clear', { spec: { replicas: 2, values: { needs: null } } });
  await shows('clear', { reason: 'Healthy', observedGeneration: 3, replicas: 2 });
  expect(await p.deploys('clear')).toEqual(['Bring the tenant up', 'Upgrade', 'Scale']);
});

test('what was created, changed, deleted or torn out while no worker ran is caught up with', async () => {
  for (const name of ['changed', 'deleted', 'torn']) await create(name);
  for (const name of ['changed', 'deleted', 'torn']) await shows(name, { phase: 'Running' });
  await create('rotated', { values: { theme: 'dark' } });
  await shows('rotated', { phase: 'Running' });
  const before = (await p.status('rotated')).spec;
  await Promise.all([p.worker.stop(), second.stop()]);
  await rotateKeyFile(join(p.worker.home, 'keys.json'), 1);

  await create('created');
  await patch('changed', { spec: { replicas: 2 } });
  await p.cluster.delete(ref('deleted'));
  await patch('torn', { metadata: { finalizers: null } });
  await p.cluster.delete(ref('torn'));
  await p.startWorker({ settings: { deleteGrace: '1s' } });

  await shows('created', { phase: 'Running' });
  await shows('changed', { phase: 'Running', replicas: 2 });
  await gone('deleted');
  await p.until('torn', { phase: 'Deleted' });
  // Under the new key its values have another text, and are no change.
  await eventually(async () => expect((await p.status('rotated')).spec).not.toEqual(before));
  await p.until('rotated', { spec: SEALED, settled: true, generation: 1 });
  expect(await p.deploys('rotated')).toEqual(['Bring the tenant up']);
});
