import { afterAll, describe, expect, test } from 'vitest';
import { eventually } from '../../support/eventually.js';
import { configMap, deployment, job } from '../../support/objects.js';
import { startProxy } from '../../support/proxy.js';
import { app, HOOK, newRelease, titlesOf } from '../../support/release.js';
import { kube, sandbox } from '../../support/sandbox.js';
import { startTemporalFront } from '../../support/temporal-front.js';
import { awaitingApproval, clientFor, finished, linkFor, statusWhen } from '../../support/windlass.js';
import { startTestWorker } from '../../support/worker.js';
import type { Run } from '../../../client/index.js';

const reaches = (run: Run, phase: string) => statusWhen(run, ({ message }) => message.startsWith(phase));
const doomed = [deployment('api', { behavior: 'never-ready' })];

/** Other runs learn of a wait for approval through Temporal's list, which lags a little. */
async function listedAsWaiting(run: Run) {
  const status = await awaitingApproval(run);
  const { temporal } = await linkFor();
  await eventually(async () => {
    const query = `WorkflowId = '${run.id}' AND WindlassPhase = 'awaiting-approval'`;
    expect((await temporal.workflow.count(query)).count).toBe(1);
  });
  return status;
}

/** A worker for which that list is always empty, and whose signals are lost. Callers still go to Temporal itself. */
const front = startTemporalFront('key', {
  emptyAnswers: /\/(ListWorkflowExecutions|SignalWorkflowExecution)$/,
});
const deaf = front.then(async ({ address, files }) => {
  const tls = {
    ...{ TEMPORAL_TLS_SERVER_CA_CERT_PATH: files.ca, TEMPORAL_TLS_SERVER_NAME: 'localhost' },
    ...{ TEMPORAL_TLS_CLIENT_CERT_PATH: files.cert, TEMPORAL_TLS_CLIENT_KEY_PATH: files.key },
  };
  const worker = await startTestWorker({
    env: { TEMPORAL_ADDRESS: address, TEMPORAL_API_KEY: 'key', ...tls },
  });
  return {
    ...worker,
    env: { ...sandbox().env, WINDLASS_HOME: worker.home, WINDLASS_TASK_QUEUE: worker.taskQueue },
  };
});
afterAll(async () => {
  await (await deaf).kill();
  (await front).close();
});

describe.concurrent('one writer for each release', () => {
  test('a fix supersedes the doomed rollout that it covers', async () => {
    const release = newRelease();
    const older = await release.start(doomed);
    await reaches(older, 'Wait for');
    const fix = await release.install([deployment('api')]);
    expect(await older.result()).toMatchObject({
      outcome: 'superseded',
      message: expect.stringContaining(fix.id),
    });
    expect(await release.revisions()).toEqual(['deploy superseded', 'deploy succeeded']);
  });

  test('a superseded run that is not told does not take the health of its fix for its own', async () => {
    const release = newRelease();
    const older = await release.start(doomed);
    await reaches(older, 'Wait for');
    const fix = await release.install([deployment('api')], { worker: await deaf });
    expect(await older.result()).toMatchObject({
      outcome: 'superseded',
      message: expect.stringContaining(fix.id),
    });
    expect(await release.revisions()).toEqual(['deploy superseded', 'deploy succeeded']);
  });

  test("the newer run gives a superseded run's Job its TTL, and deletes its hook as the policy asks", async () => {
    const release = newRelease();
    await release.install([configMap('a')]);
    const policy = { 'helm.sh/hook': 'pre-upgrade', 'helm.sh/hook-delete-policy': 'hook-succeeded' };
    const seed = job('seed', { spec: { ttlSecondsAfterFinished: 3600 } });
    const older = await release.start([job('migrate', { annotations: policy }), seed, ...doomed]);
    await eventually(async () => expect((await release.get('Job', 'seed'))?.status.succeeded).toBe(1));
    await eventually(async () =>
      expect((await release.get('Job', 'seed')).status.completionTime).toBeDefined(),
    );
    expect((await finished(release.startRollback({ to: 1, prune: false }))).outcome).toBe('succeeded');
    expect((await older.result()).outcome).toBe('superseded');
    expect(
      (await release.list('Job')).map(({ metadata, spec }: any) => [
        metadata.name,
        spec.ttlSecondsAfterFinished,
      ]),
    ).toEqual([['seed', 3600]]);
  });

  test('a destroy that has queued behind another runs no hook again, and leaves nothing', async () => {
    const release = newRelease();
    const hook = job('goodbye', { annotations: { 'windlass.dev/hook': 'delete' }, spec: { suspend: true } });
    await release.install([configMap('a'), hook]);
    const first = await release.startDestroy();
    await eventually(async () => expect(await release.get('Job', 'goodbye')).toBeDefined());
    const second = await release.startDestroy();
    await reaches(second, `Queue behind ${first.id}`);
    await release.patch('Job', 'goodbye', { spec: { suspend: false } });
    expect([(await first.result()).outcome, (await second.result()).outcome]).toEqual([
      'succeeded',
      'unchanged',
    ]);
    expect([await release.record(), await release.members()]).toEqual([undefined, []]);
  });

  test('a newer run that ends before it has the lease supersedes nobody', async () => {
    const release = newRelease();
    const migration = job('migrate', { annotations: HOOK.pre, spec: { suspend: true } });
    const older = await release.start([migration, deployment('api')]);
    await eventually(async () => expect(await release.get('Job', 'migrate')).toBeDefined());
    const newer = await release.start([deployment('api')]);
    await reaches(newer, `Queue behind ${older.id}`);
    await newer.cancel();
    expect((await newer.result()).outcome).toBe('cancelled');
    await release.patch('Job', 'migrate', { spec: { suspend: false } });
    expect((await older.result()).outcome).toBe('succeeded');
  });

  test("an older run that Temporal's list has missed does not land after a newer deploy or destroy", async () => {
    const [deployed, destroyed, neverSeen] = [newRelease(), newRelease(), newRelease()];
    const worker = await deaf;
    await Promise.all([deployed, destroyed].map((release) => release.install([configMap('a')])));
    const older = await Promise.all(
      [deployed, destroyed, neverSeen].map((release) =>
        release.start([configMap('a', { key: 'older' })], { approval: {}, worker }),
      ),
    );
    const asked = await Promise.all(older.map(awaitingApproval));
    const destroy = async ({ id }: typeof deployed) => finished((await clientFor(worker)).destroy(id));
    await neverSeen.install([configMap('a')], { worker });
    const newer = await Promise.all([
      deployed.install([configMap('a', { key: 'newer' })], { worker }),
      destroy(destroyed),
      destroy(neverSeen),
    ]);
    await Promise.all(older.map((run, at) => run.approve({ planDigest: asked[at].planDigest, by: 'ana' })));
    expect(await Promise.all(older.map((run) => run.result()))).toMatchObject(
      newer.map(({ id }) => ({ outcome: 'superseded', message: `Superseded by ${id}` })),
    );
    expect((await deployed.get('ConfigMap', 'a')).data.key).toBe('newer');
    expect([await destroyed.members(), await neverSeen.members()]).toEqual([[], []]);
  });

  test('a destroy removes the tombstones of its namespace that are over 30 days old', async () => {
    const release = newRelease();
    const cluster = await kube();
    const leases = { apiVersion: 'coordination.k8s.io/v1', kind: 'Lease' };
    await release.install([configMap('a')]);
    for (const days of [29, 31]) {
      const claim = { id: 'old', runId: 'old', startedAt: Date.now() - days * 86_400_000 };
      const metadata = {
        ...{ name: `windlass-tombstone.days-${days}`, namespace: release.namespace },
        labels: { 'windlass.dev/destroyed': 'true' },
        annotations: { 'windlass.dev/tombstone': JSON.stringify({ claim }) },
      };
      await cluster.create({ ...leases, metadata });
    }
    await finished(release.startDestroy());
    const left = await cluster.list({ ...leases, namespace: release.namespace });
    expect(left.map(({ metadata }) => metadata.name)).toEqual([
      'windlass-tombstone.app',
      'windlass-tombstone.days-29',
    ]);
  });

  test('a newer run supersedes one that waits for approval only once it has passed preflight and its own approval', async () => {
    const release = newRelease();
    const older = await release.start([configMap('a', { key: 'older' })], { approval: {} });
    await listedAsWaiting(older);
    expect((await release.deploy([configMap('a', {}, { typo: 1 })])).outcome).toBe('blocked');
    const newer = await release.start([configMap('a', { key: 'newer' })], { approval: {} });
    const { planDigest } = await awaitingApproval(newer);
    expect((await older.status()).outcome).toBe('awaiting-approval');
    await newer.approve({ planDigest, by: 'ana' });
    expect([(await older.result()).outcome, (await newer.result()).outcome]).toEqual([
      'superseded',
      'succeeded',
    ]);
  });

  test('a run that does not cover the older one queues behind it', async () => {
    const release = newRelease();
    const objects = (key: string) => [configMap('a', { key }, app('a')), configMap('b', { key }, app('b'))];
    const older = await release.start(objects('older'), { approval: {} });
    const { planDigest } = await listedAsWaiting(older);
    const newer = await release.start(objects('newer'), { targets: ['a'] });
    await reaches(newer, `Queue behind ${older.id}`);
    await older.approve({ planDigest, by: 'ana' });
    expect([(await older.result()).outcome, (await newer.result()).outcome]).toEqual([
      'succeeded',
      'succeeded',
    ]);
    expect((await release.list('ConfigMap', 'app.kubernetes.io/name')).map(({ data }) => data)).toEqual([
      { key: 'newer' },
      { key: 'older' },
    ]);
    // Its first plan would have created the object, and the one that was applied has updated it.
    expect((await newer.result()).planDigest).toBe(
      (await release.record())?.head.revisions.at(-1)?.planDigest,
    );
  });

  test('an older request does not land after a newer one, even one that changed nothing', async () => {
    const release = newRelease();
    const objects = (key: string) => [configMap('a', { key }, app('a'))];
    await release.install(objects('current'));
    const older = await release.start(objects('older'), { approval: {} });
    await listedAsWaiting(older);
    expect((await release.deploy(objects('current'))).outcome).toBe('unchanged');
    expect((await older.result()).outcome).toBe('superseded');
  });

  test('an older request does not install again what a newer destroy removed before its first plan', async () => {
    const proxy = await startProxy();
    const worker = await startTestWorker({ env: { KUBECONFIG: proxy.kubeconfig } });
    try {
      const [main, second] = sandbox().contexts;
      const objects = [configMap('a', {}, app('a')), configMap('b', {}, app('b'))];
      const [destroyed, begunAnew, elsewhere] = [newRelease(), newRelease(), newRelease()];
      await Promise.all([
        destroyed.install(objects),
        begunAnew.install(objects),
        elsewhere.install(objects, { cluster: second }),
      ]);
      const held = proxy.inject('hold', ({ path }) => path.endsWith('/secrets/windlass.app'), Infinity);
      const older = await Promise.all([
        destroyed.start(objects, { worker }),
        begunAnew.start(objects, { worker, targets: ['a'] }),
        elsewhere.start(objects, { worker, cluster: main }),
      ]);
      const destroys = await Promise.all([
        finished(destroyed.startDestroy()),
        finished(begunAnew.startDestroy()),
        finished(elsewhere.startDestroy({ cluster: second })),
      ]);
      await begunAnew.install(objects, { targets: ['b'] });
      held.release();

      expect(await Promise.all(older.map((run) => run.result()))).toMatchObject([
        { outcome: 'superseded', message: `Superseded by ${destroys[0].id}` },
        { outcome: 'superseded', message: `Superseded by ${destroys[1].id}` },
        { outcome: 'succeeded' },
      ]);
      expect([await destroyed.members(), await begunAnew.members()]).toEqual([
        [],
        [`ConfigMap/${begunAnew.namespace}/b`],
      ]);
      await destroyed.install(objects);
    } finally {
      await worker.kill();
      await proxy.close();
    }
  });

  test('a running pre hook is not interrupted', async () => {
    const release = newRelease();
    const older = await release.start([
      job('migrate', { annotations: HOOK.pre, behavior: 'slow:3s' }),
      ...doomed,
    ]);
    await reaches(older, 'Run 1 pre hook');
    await release.install([deployment('api')]);
    const { outcome, failures, phases } = await older.result();
    expect([outcome, failures, titlesOf({ phases })]).toEqual([
      'superseded',
      [],
      expect.arrayContaining(['Apply 1 object']),
    ]);
  });

  test('no lock outlives a terminated workflow', async () => {
    const release = newRelease();
    const older = await release.start([configMap('a'), ...doomed]);
    await reaches(older, 'Wait for');
    await (await linkFor()).temporal.workflow.getHandle(older.id).terminate();
    const next = await release.install([deployment('api')], { prune: true });
    expect(titlesOf(next).filter((title) => title.startsWith('Queue'))).toEqual([]);
    expect(release.actions(next)).toContain('delete ConfigMap/a');
    await release.expectExactInventory();
  });

  test('Temporal shows what a run is waiting for', async () => {
    const release = newRelease();
    const run = await release.start(doomed);
    const handle = (await linkFor()).temporal.workflow.getHandle(run.id);
    await eventually(async () => {
      const [payload] =
        (await handle.describe()).raw.pendingActivities?.[0]?.heartbeatDetails?.payloads ?? [];
      expect(JSON.parse(Buffer.from(payload?.data ?? []).toString())).toEqual({
        healthy: 0,
        total: 1,
        waiting: [`Deployment/${release.namespace}/api`],
      });
    });
    await run.cancel();
  });

  test('a cancel records what was applied', async () => {
    const release = newRelease();
    const run = await release.start([
      ...doomed,
      configMap('later', {}, { annotations: { 'windlass.dev/wave': '1' } }),
    ]);
    await reaches(run, 'Wait for');
    await run.cancel();
    expect((await run.result()).outcome).toBe('cancelled');
    expect(await release.revisions()).toEqual(['deploy cancelled']);
    expect(await release.inventory()).toEqual([`Deployment/${release.namespace}/api`]);
    await release.expectExactInventory();
  });

  test('20 deploys started at once end on the newest, with an exact inventory', async () => {
    const release = newRelease({ prune: true });
    const runs = await Promise.all(
      Array.from({ length: 20 }, (_, n) =>
        release.start([configMap('shared', { key: `${n}` }), configMap(`own-${n}`)]),
      ),
    );
    const outcomes = await Promise.all(runs.map(async (run) => (await run.result()).outcome));
    expect(outcomes.filter((outcome) => outcome !== 'superseded' && outcome !== 'succeeded')).toEqual([]);

    const { temporal } = await linkFor();
    const starts = await Promise.all(
      runs.map(async ({ id }) => (await temporal.workflow.getHandle(id).describe()).startTime.getTime()),
    );
    const winner = Number((await release.get('ConfigMap', 'shared')).data.key);
    expect([starts[winner], outcomes[winner]]).toEqual([Math.max(...starts), 'succeeded']);
    expect(await release.inventory()).toEqual(
      [`own-${winner}`, 'shared'].map((name) => `ConfigMap/${release.namespace}/${name}`),
    );
    await release.expectExactInventory();
  });
});
