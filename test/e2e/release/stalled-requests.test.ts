// A request is held in a proxy, its run ends, a newer run finishes, and only then does the request arrive.
import { afterAll, beforeAll, describe, expect, test } from 'vitest';
import type { Run } from '../../../client/index.js';
import { refTo } from '../../../model/kubernetes/object.js';
import { eventually } from '../../support/eventually.js';
import { claim, configMap, namespace, statefulSet } from '../../support/objects.js';
import { type Proxy, startProxy } from '../../support/proxy.js';
import { newRelease } from '../../support/release.js';
import { kube } from '../../support/sandbox.js';
import { clientFor, finished, linkFor } from '../../support/windlass.js';
import { startTestWorker, type TestWorker } from '../../support/worker.js';

let proxy: Proxy;
let worker: TestWorker;
beforeAll(async () => {
  proxy = await startProxy();
  worker = await startTestWorker({ env: { KUBECONFIG: proxy.kubeconfig }, config: { lease: '4s' } });
});
afterAll(() => Promise.all([worker.kill(), proxy.close()]));

type Release = ReturnType<typeof newRelease>;
const destroying = async ({ id }: Release, options = {}) =>
  (await clientFor(worker)).destroy({ ...id, ...options });

/** Terminates a run while this request of it is held. The result lets the request go, and gives the server's answer. */
async function stall({ namespace }: Release, method: string, path: string, start: () => Promise<Run>) {
  const held = proxy.inject(
    'hold',
    (seen) => seen.write && seen.method === method && seen.path.endsWith(`/${namespace}${path}`),
    Infinity,
  );
  const run = await start();
  const request = await held.hit;
  await (await linkFor()).temporal.workflow.getHandle(run.id).terminate();
  return async () => {
    held.release();
    await eventually(() => expect(request.status).toBeDefined());
    return request.status;
  };
}

/** Puts a webhook that is down before the release's ConfigMaps. The result removes it. */
async function refuseUpdates(release: Release) {
  const cluster = await kube();
  const webhook = {
    ...{ name: 'down.example.com', admissionReviewVersions: ['v1'], sideEffects: 'None' },
    clientConfig: { url: 'https://127.0.0.1:1/' },
    namespaceSelector: { matchLabels: { 'kubernetes.io/metadata.name': release.namespace } },
    rules: [{ apiGroups: [''], apiVersions: ['v1'], operations: ['UPDATE'], resources: ['configmaps'] }],
  };
  const down = await cluster.apply({
    ...refTo('admissionregistration.k8s.io/v1', 'ValidatingWebhookConfiguration', release.namespace),
    webhooks: [webhook],
  });
  await cluster.apply({ ...configMap('probe'), metadata: { name: 'probe', namespace: release.namespace } });
  const probe = () => release.patch('ConfigMap', 'probe', { data: { at: `${Date.now()}` } });
  await eventually(() => expect(probe()).rejects.toThrow('webhook'));
  return async () => {
    await cluster.delete(down);
    await eventually(probe);
  };
}

describe.concurrent('a request that stalls', () => {
  const both = [configMap('a'), configMap('b')];

  test('in a prune does not delete what a newer deploy has kept, though that one had nothing to write', async () => {
    const release = newRelease({ prune: true });
    await release.install(both);
    const { resourceVersion: _, ...before } = (await release.get('ConfigMap', 'b')).metadata;
    const arrive = await stall(release, 'DELETE', '/configmaps/b', () =>
      release.start([configMap('a')], { worker }),
    );
    expect(release.actions(await release.install(both))).toEqual([
      'unchanged ConfigMap/a',
      'unchanged ConfigMap/b',
    ]);
    expect(await arrive()).toBe(409);
    expect((await release.get('ConfigMap', 'b')).metadata).toEqual({
      ...before,
      resourceVersion: expect.any(String),
    });
    await release.expectExactInventory();
  });

  test.each([
    ['an object', '/configmaps/b'],
    ['the record', '/secrets/windlass.app'],
  ])('in a destroy does not delete %s of a newer deploy', async (_, path) => {
    const release = newRelease();
    await release.install(both);
    const arrive = await stall(release, 'DELETE', path, () => destroying(release));
    await release.install(both);
    expect(await arrive()).toBe(409);
    expect(await release.inventory()).toHaveLength(2);
    await release.expectExactInventory();
  });

  test('in a destroy does not delete the namespace of a newer deploy', async () => {
    const release = newRelease();
    const objects = [namespace(release.namespace), ...both];
    await release.install(objects);
    const deleteProtected = [`Namespace/${release.namespace}`];
    const arrive = await stall(release, 'DELETE', '', () => destroying(release, { deleteProtected }));
    await release.install(objects);
    expect(await arrive()).toBe(409);
    expect((await (await kube()).get(objects[0]))?.status).toEqual({ phase: 'Active' });
  });

  test("in a destroy does not delete the claim of a newer deploy's StatefulSet", async () => {
    const release = newRelease();
    const volumeClaimTemplates = [{ metadata: { name: 'data' }, spec: claim('data').spec }];
    const objects = [statefulSet('db', { spec: { volumeClaimTemplates } })];
    await release.install(objects);
    const deleteProtected = [`PersistentVolumeClaim/${release.namespace}/data-db-0`];
    const arrive = await stall(release, 'DELETE', '/persistentvolumeclaims/data-db-0', () =>
      destroying(release, { deleteProtected }),
    );
    await release.install(objects);
    expect(await arrive()).toBe(409);
    expect(
      (await release.get('PersistentVolumeClaim', 'data-db-0')).metadata.deletionTimestamp,
    ).toBeUndefined();
  });

  test('in an update does not change what a newer deploy has left as it was', async () => {
    const release = newRelease();
    await release.install(both);
    const arrive = await stall(release, 'PATCH', '/configmaps/b', () =>
      release.start([configMap('a'), configMap('b', { key: 'late' })], { worker }),
    );
    await release.install(both);
    expect(await arrive()).toBe(409);
    expect((await release.get('ConfigMap', 'b')).data).toEqual({ key: 'value' });
  });

  test('in an update does not bring back what a newer destroy has deleted', async () => {
    const release = newRelease();
    await release.install(both);
    const arrive = await stall(release, 'PATCH', '/configmaps/b', () =>
      release.start([configMap('a'), configMap('b', { key: 'late' })], { worker }),
    );
    expect((await finished(release.startDestroy())).outcome).toBe('succeeded');
    expect(await arrive()).toBe(409);
    expect(await release.members()).toEqual([]);
  });

  test('does not keep a release from being destroyed while a webhook for its objects is down', async () => {
    const release = newRelease();
    await release.install(both);
    const arrive = await stall(release, 'PATCH', '/configmaps/b', () =>
      release.start([configMap('a'), configMap('b', { key: 'late' })], { worker }),
    );
    const mend = await refuseUpdates(release);
    expect((await finished(release.startDestroy())).outcome).toBe('succeeded');
    await mend();
    expect([await arrive(), await release.members()]).toEqual([409, []]);
  });

  test('in a creation leaves an object that the record names, and that the next prune finds', async () => {
    const release = newRelease({ prune: true });
    const arrive = await stall(release, 'PATCH', '/configmaps/b', () => release.start(both, { worker }));
    await release.install([configMap('a')]);
    expect(await arrive()).toBe(201);
    expect(release.actions(await release.install([configMap('a')]))).toContain('delete ConfigMap/b');
    await release.expectExactInventory();
    expect((await release.record())?.head.pending).toBeUndefined();
  });

  test('in a prune keeps later deploys from succeeding until the object that they keep can be fenced', async () => {
    const release = newRelease({ prune: true });
    await release.install(both);
    const arrive = await stall(release, 'DELETE', '/configmaps/b', () =>
      release.start([configMap('a')], { worker }),
    );
    const mend = await refuseUpdates(release);
    for (const run of ['the run that takes over', 'the next']) {
      expect(await finished(release.start(both)), run).toMatchObject({
        outcome: 'failed',
        failures: [
          { object: `ConfigMap/${release.namespace}/b`, message: expect.stringContaining('webhook') },
        ],
      });
    }
    await mend();
    await release.install(both);
    expect(await arrive()).toBe(409);
    expect((await release.record())?.head.pending).toBeUndefined();
  });

  test('in a creation that outlasts a destroy leaves an object that a record still names', async () => {
    const release = newRelease();
    const arrive = await stall(release, 'PATCH', '/configmaps/b', () => release.start(both, { worker }));
    expect(await finished(release.startDestroy())).toMatchObject({
      outcome: 'succeeded',
      findings: [{ message: expect.stringContaining(`ConfigMap/${release.namespace}/b`) }],
    });
    expect(await arrive()).toBe(201);
    expect((await finished(release.startDestroy())).outcome).toBe('succeeded');
    expect([await release.members(), await release.record()]).toEqual([[], undefined]);
  });
});
