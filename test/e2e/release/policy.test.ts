import { Worker, NativeConnection } from '@temporalio/worker';
import { fileURLToPath } from 'node:url';
import sshpk from 'sshpk';
import { afterAll, beforeAll, describe, expect, test } from 'vitest';
import { DEFAULT_OPTIONS } from '../../../model/run/request.js';
import { refTo } from '../../../model/kubernetes/object.js';
import { eventually } from '../../support/eventually.js';
import { configMap, deployment, job, secret } from '../../support/objects.js';
import { app, blocksOf, newRelease } from '../../support/release.js';
import { freshNamespace, kube, sandbox, uniqueName } from '../../support/sandbox.js';
import { awaitingApproval, clientFor, finished, linkFor, statusWhen } from '../../support/windlass.js';
import { startTestWorker, type TestWorker } from '../../support/worker.js';

const [ana, eve] = [sshpk.generatePrivateKey('ed25519'), sshpk.generatePrivateKey('ed25519')];
const key = { privateKey: ana.toString('openssh') };
let worker: TestWorker;
const guarded = () => newRelease({ worker, namespace: uniqueName('team') });

beforeAll(async () => {
  const approval = { keys: { ana: ana.toPublic().toString('ssh') } };
  const policy = { approval, namespaces: ['team-*'], allowClusterScoped: false, allowSkipPreflight: false };
  worker = await startTestWorker({ config: { policy } });
});
afterAll(() => worker.kill());

async function approved(starting: ReturnType<ReturnType<typeof newRelease>['start']>) {
  const run = await starting;
  await run.approve({ planDigest: (await awaitingApproval(run)).planDigest, by: 'ana', key });
  return finished(run);
}

describe.concurrent("the worker's policy", () => {
  test('blocks other namespaces, cluster-scoped objects and skipped preflight, and no waiver lifts it', async () => {
    const release = guarded();
    const objects = [
      configMap('a', {}, { namespace: 'default' }),
      refTo('rbac.authorization.k8s.io/v1', 'ClusterRole', release.namespace),
    ];
    const run = await release.startProject(objects, {
      skipPreflight: true,
      preflight: { waivers: [{ check: 'policy', object: '*' }] },
    });
    expect(blocksOf(await run.result())).toEqual(['policy', 'policy', 'policy']);
    expect(blocksOf(await newRelease({ worker }).deploy([configMap('a')]))).toEqual(['policy', 'policy']);
  });

  test('binds test hooks, which run only as they were approved', async () => {
    const annotations = { 'helm.sh/hook': 'test' };
    const [release, client] = [guarded(), await clientFor(worker)];
    const open = newRelease({ namespace: release.namespace });
    await open.install([configMap('a'), job('check', { annotations })]);
    await expect(client.test(release.id)).rejects.toThrow('is older than the approval rule');
    await approved(release.start([configMap('a'), job('check', { annotations, image: 'check:2' })]));
    expect((await client.test(release.id)).passed).toBe(true);
    await approved(release.start([configMap('a'), job('check', { annotations, namespace: 'default' })]));
    await expect(client.test(release.id)).rejects.toThrow("which the worker's policy does not allow");
  });

  test('shows nothing of an object that it does not allow, and lets no bundle write a record', async () => {
    const namespace = await freshNamespace();
    await (await kube()).create(configMap('a', { key: 'private' }, { namespace }));
    const status = await guarded().deploy([
      configMap('a', { key: 'x' }, { namespace }),
      secret('windlass.other'),
    ]);
    expect(blocksOf(status)).toEqual(['policy', 'policy']);
    expect(JSON.stringify(status)).not.toContain('private');
  });

  test('counts only an approval that is signed by a listed key, over this run and this plan', async () => {
    const release = guarded();
    const run = await release.start([configMap('a')], { approval: { when: 'destructive' } });
    const { planDigest, approval } = await awaitingApproval(run);
    expect(approval?.signed).toBe(true);
    await expect(run.approve({ planDigest, by: 'ana' })).rejects.toThrow('only signed approvals');
    await expect(
      run.approve({ planDigest, by: 'ana', key: { privateKey: eve.toString('openssh') } }),
    ).rejects.toThrow("not by ana's key");
    await run.approve({ planDigest, by: 'ana', key });
    expect((await run.result()).outcome).toBe('succeeded');
  });

  test('holds for a rollback, a repair and a destroy as for a deploy', async () => {
    const release = guarded();
    for (const value of ['1', '2']) await approved(release.start([configMap('a', { key: value })]));
    expect((await approved(release.startRollback())).outcome).toBe('succeeded');
    await release.patch('ConfigMap', 'a', { data: { key: 'drifted' } });
    expect((await approved(release.startRollback({ repair: true }))).outcome).toBe('succeeded');
    expect((await release.get('ConfigMap', 'a')).data.key).toBe('1');
    expect((await approved(release.startDestroy())).outcome).toBe('succeeded');
  });

  test('lets an approved deploy roll itself back without asking again', async () => {
    const release = guarded();
    const broken = job('j', { behavior: 'crash' });
    await approved(release.start([configMap('a', { key: '1' })]));
    expect(
      (await approved(release.start([configMap('a', { key: '2' }), broken], { rollbackOnFailure: true })))
        .outcome,
    ).toBe('rolled-back');
  });

  test('lets it do so after a run with other targets has written in between', async () => {
    const release = guarded();
    const objects = (key: string) => [configMap('a', { key }, app('a')), configMap('b', { key }, app('b'))];
    await approved(release.start(objects('1')));
    const run = await release.start([...objects('2'), deployment('added', app('a'))], {
      targets: ['a'],
      rollbackOnFailure: true,
      stages: [{ clusters: [sandbox().contexts[0]] }, { clusters: [sandbox().contexts[1]] }],
    });
    await run.approve({ planDigest: (await awaitingApproval(run)).planDigest, by: 'ana', key });
    const { planDigest } = await statusWhen(
      run,
      ({ outcome, clusters }) => outcome === 'awaiting-approval' && clusters[0].outcome === 'succeeded',
    );
    await approved(release.start(objects('3'), { targets: ['b'] }));
    await release.patch('Deployment', 'added', {
      spec: { template: { metadata: { annotations: { 'sandbox.windlass.dev/behavior': 'never-ready' } } } },
    });
    await run.approve({ planDigest: planDigest!, by: 'ana', key });

    expect((await run.result()).outcome).toBe('rolled-back');
    const left = await release.list('ConfigMap', 'app.kubernetes.io/name');
    expect([left.map(({ data }) => data), await release.get('Deployment', 'added')]).toEqual([
      [{ key: '1' }, { key: '3' }],
      undefined,
    ]);
    await release.expectExactInventory();
  });

  test('cannot be got round by asking for a registry', async () => {
    const { registries } = await clientFor(worker);
    const registry = { namespace: uniqueName('team'), name: 'r' };
    await registries.apply({ ...registry, spec: { configYAML: 'a: 1' } });
    await eventually(() => expect(registries.get(registry)).rejects.toMatchObject({ type: 'PolicyDenied' }));
  });

  test('is enforced by the activities, when a foreign workflow schedules them', async () => {
    const release = guarded();
    const connection = await NativeConnection.connect({ address: sandbox().temporalAddress });
    const taskQueue = uniqueName('foreign');
    const workflowsPath = fileURLToPath(new URL('./foreign-workflow.ts', import.meta.url));
    const foreign = await Worker.create({ connection, taskQueue, workflowsPath });
    const { temporal } = await linkFor();
    const request = { ...release.id, source: { manifests: [configMap('a')] } };
    const refusals = await foreign.runUntil(
      temporal.workflow.execute('foreign', {
        taskQueue,
        workflowId: taskQueue,
        args: [worker.taskQueue, request, DEFAULT_OPTIONS],
      }),
    );
    await connection.close();
    expect(refusals).toEqual(Array(4).fill(expect.stringMatching(/^PolicyDenied: .*needs 1 more approval/)));
    expect(await release.record()).toBeUndefined();
    expect(await release.get('ConfigMap', 'a')).toBeUndefined();
  });
});
