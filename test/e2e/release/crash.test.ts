import { afterAll, expect, test } from 'vitest';
import { eventually } from '../../support/eventually.js';
import { configMap, deployment, job } from '../../support/objects.js';
import { type Seen, startProxy } from '../../support/proxy.js';
import { HOOK, newRelease } from '../../support/release.js';
import { awaitingApproval, finished, statusWhen } from '../../support/windlass.js';
import { logged, startTestWorker, type TestWorker } from '../../support/worker.js';

const workers: TestWorker[] = [];
async function hire(options: Parameters<typeof startTestWorker>[0]) {
  const worker = await startTestWorker(options);
  workers.push(worker);
  return worker;
}
afterAll(() => Promise.all(workers.map((worker) => worker.kill())));

const writing = (namespace: string, path: string) => (seen: Seen) =>
  seen.write && seen.path.includes(`/${namespace}/${path}`);

test.concurrent(
  'after kill -9 during an apply, a migration and a wait, another worker finishes the same runs',
  async () => {
    const proxy = await startProxy();
    const worker = await hire({ env: { KUBECONFIG: proxy.kubeconfig } });
    const [applying, migrating, waiting, cancelled] = [1, 2, 3, 4].map(() => newRelease({ worker }));
    const held = [
      proxy.inject('hold-reply', writing(applying.namespace, 'configmaps/b'), 1),
      proxy.inject('hold-reply', writing(migrating.namespace, 'jobs/migrate'), 1),
      proxy.inject('hold-reply', writing(cancelled.namespace, 'configmaps/a'), 1),
    ];
    const runs = await Promise.all([
      applying.start([configMap('a'), configMap('b'), deployment('api')]),
      migrating.start([
        job('migrate', { annotations: HOOK.pre, spec: { ttlSecondsAfterFinished: 3600 } }),
        deployment('api'),
      ]),
      waiting.start([deployment('api', { behavior: 'never-ready' })]),
      cancelled.start([configMap('a'), deployment('api')]),
    ]);
    await Promise.all([
      ...held.map(({ hit }) => hit),
      statusWhen(runs[2], ({ message }) => message.startsWith('Wait for')),
    ]);
    await worker.kill();
    const { metadata, spec } = await migrating.get('Job', 'migrate');
    expect(spec.ttlSecondsAfterFinished).toBeUndefined();
    await runs[3].cancel();
    await waiting.patch('Deployment', 'api', { spec: { template: { metadata: { annotations: null } } } });

    await hire({ taskQueue: worker.taskQueue, home: worker.home });
    const results = await Promise.all(runs.map((run) => run.result()));
    expect(results.map(({ outcome }) => outcome)).toEqual([
      'succeeded',
      'succeeded',
      'succeeded',
      'cancelled',
    ]);
    expect(await migrating.get('Job', 'migrate')).toMatchObject({
      metadata: { uid: metadata.uid },
      spec: { ttlSecondsAfterFinished: 3600 },
    });
    for (const release of [applying, migrating, waiting, cancelled]) await release.expectExactInventory();
    await proxy.close();
  },
);

test.concurrent(
  'an approved deploy still rolls back when its worker dies just after the rollback took the lease',
  async () => {
    const proxy = await startProxy();
    const config = { policy: { approval: {} } };
    const worker = await hire({ config, env: { KUBECONFIG: proxy.kubeconfig } });
    const release = newRelease({ worker, rollbackOnFailure: true });
    const approved = async (objects: object[]) => {
      const run = await release.start(objects);
      await run.approve({ planDigest: (await awaitingApproval(run)).planDigest });
      return run;
    };
    await (await approved([configMap('a', { key: 'good' })])).result();

    const headIn = ({ body }: Seen) => JSON.parse(atob(JSON.parse(body).data.head));
    const intent = proxy.inject(
      'hold-reply',
      (seen) => writing(release.namespace, 'secrets/windlass.app')(seen) && headIn(seen).lease?.epoch === 3,
      1,
    );
    const run = await approved([configMap('a', { key: 'bad' }), job('j', { behavior: 'crash' })]);
    await intent.hit;
    await worker.kill();
    await hire({ config, taskQueue: worker.taskQueue, home: worker.home });
    expect((await run.result()).outcome).toBe('rolled-back');
    expect((await release.get('ConfigMap', 'a')).data.key).toBe('good');
    await release.expectExactInventory();
    await proxy.close();
  },
);

test.concurrent(
  'a write that wakes after a newer deploy does not land, and a worker that never saw the release rolls it back',
  async () => {
    const proxy = await startProxy();
    const worker = await hire({ env: { KUBECONFIG: proxy.kubeconfig }, config: { lease: '1s' } });
    const release = newRelease();
    const objects = (key: string) => [configMap('a', { key })];
    await release.install(objects('first'));

    const late = proxy.inject('hold', writing(release.namespace, 'configmaps/a'), 1);
    const frozen = await release.start(objects('frozen'), { worker });
    await late.hit;
    worker.freeze();
    // The shared worker would give a run that Temporal still calls running a minute more.
    const impatient = await hire({ config: { lease: '1s' } });
    await release.install(objects('newer'), { worker: impatient });
    late.release();
    worker.thaw();
    expect((await frozen.result()).outcome).toBe('superseded');
    expect((await release.get('ConfigMap', 'a')).data.key).toBe('newer');

    expect((await finished(newRelease({ ...release.id, worker }).startRollback())).outcome).toBe('succeeded');
    expect((await release.get('ConfigMap', 'a')).data.key).toBe('first');
    await proxy.close();
  },
);

test.concurrent(
  'a worker that wakes with a task of a run that has gone on without it does not take the lease from that run',
  async () => {
    // Each poll that the frozen worker has open costs the run one timeout.
    const worker = await hire({ config: { maxActivities: 1 } });
    const release = newRelease({ worker });
    await release.install([configMap('a')]);
    worker.freeze();
    const run = await release.start([deployment('api', { behavior: 'never-ready' })]);
    await hire({ taskQueue: worker.taskQueue, home: worker.home });
    await eventually(async () => expect(await release.get('Deployment', 'api')).toBeDefined(), 120_000);
    const { epoch } = (await release.record())!.head;

    worker.thaw();
    await eventually(() => expect(logged(worker, 'Task not found when completing')).not.toEqual([]));
    expect((await release.record())!.head.epoch).toBe(epoch);
    await release.patch('Deployment', 'api', { spec: { template: { metadata: { annotations: null } } } });
    expect((await run.result()).outcome).toBe('succeeded');
    await release.expectExactInventory();
  },
);
