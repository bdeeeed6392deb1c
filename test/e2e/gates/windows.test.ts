import { afterAll, beforeAll, describe, expect, test } from 'vitest';
import type { Run } from '../../../client/index.js';
import { isOver } from '../../../model/run/status.js';
import { eventually } from '../../support/eventually.js';
import { configMap, job } from '../../support/objects.js';
import { app, blocksOf, newRelease, titlesOf } from '../../support/release.js';
import { kube, sandbox } from '../../support/sandbox.js';
import { awaitingApproval, clientFor, finished, linkFor, statusWhen } from '../../support/windlass.js';
import { sharedWorker, startTestWorker, type TestWorker } from '../../support/worker.js';
import { newStack, outcomes, plain, yaml } from '../stack/support.js';

const [main, second] = sandbox().contexts;
const HOUR = 3600;
const v = (version: string) => [configMap('a', { version }, app('a'))];

/** Open between these seconds from now, in a zone that keeps one offset. */
function between(from: number, to: number) {
  const now = Date.now();
  const at = (seconds: number) => new Date(now + (seconds + 9 * HOUR) * 1000).toISOString().slice(11, 19);
  return {
    windows: [{ from: at(from), to: at(to), timeZone: 'Asia/Tokyo' }],
    closing: () => eventually(() => expect(Date.now()).toBeGreaterThan(now + to * 1000)),
  };
}
const closed = { windows: between(2 * HOUR, 3 * HOUR).windows };
/** Long enough for a run to begin in, on a busy machine. */
const SOON = 20;

const held = (run: Run) => statusWhen(run, ({ heldUntil }) => heldUntil);
/** Newer runs learn of a held one from Temporal's list, which lags. */
async function listedAsHeld(run: Run) {
  await held(run);
  const { temporal } = await linkFor();
  await eventually(async () => {
    const query = `WorkflowId = '${run.id}'`;
    for await (const { memo } of temporal.workflow.list({ query })) if (memo?.waiting) return;
    throw new Error('not listed yet');
  });
}

let worker: TestWorker;
beforeAll(async () => {
  worker = await startTestWorker({ config: { clusters: { [main]: {}, [second]: { policy: closed } } } });
});
afterAll(() => worker.stop());

describe.concurrent('windows', () => {
  test('a run waits for its window and keeps its approval, unless the wait has moved its plan', async () => {
    const { windows } = between(SOON, HOUR);
    const begin = async () => {
      const release = newRelease();
      await release.install(v('1'));
      const run = await release.start(v('2'), { windows, approval: {} });
      await run.approve({ planDigest: (await awaitingApproval(run)).planDigest });
      return { release, run, status: await held(run) };
    };
    const [same, moved] = await Promise.all([begin(), begin()]);
    const { heldUntil = '', message, wrote } = same.status;
    expect([heldUntil.slice(11), message, wrote]).toEqual([
      `${windows[0]?.from}+09:00`,
      `Wait for the window that opens at ${heldUntil}`,
      false,
    ]);
    await moved.release.patch('ConfigMap', 'a', { data: { version: 'by hand' } });
    expect((await same.run.result()).outcome).toBe('succeeded');
    const [, revision] = (await same.release.record())?.head.revisions ?? [];
    expect(Date.parse(revision?.at ?? '')).toBeGreaterThanOrEqual(Date.parse(heldUntil));
    expect((await awaitingApproval(moved.run)).approval?.moved).toHaveLength(1);
    await moved.run.cancel();
  });

  test('a stage that has begun goes on, but a later one is held, as is a run that was queued or approved too late', async () => {
    const { windows, closing } = between(-HOUR, SOON);
    const release = newRelease();
    const stack = newStack(
      [plain('db', { wait: { jobs: ['opener'] } }), plain('web', { needs: ['db'] })],
      { 'db.yaml': yaml(configMap('db')), 'web.yaml': yaml(configMap('web')) },
      { environments: { prod: { windows, stages: [{ clusters: [main] }, { clusters: [second] }] } } },
    );
    const busy = newRelease();
    const groups = [...v('1'), configMap('b', {}, app('b'))];
    const [staged, approved, ahead] = await Promise.all([
      stack.start(),
      release.start(v('1'), { windows, approval: {} }),
      busy.startProject(groups, { wait: { jobs: ['opener'] } }),
    ]);
    await statusWhen(ahead, ({ message }) => message.startsWith('Wait for'));
    const queued = await busy.start([configMap('a', { version: '2' }, app('a'))], {
      windows,
      targets: ['a'],
    });
    await statusWhen(queued, ({ message }) => message.startsWith('Queue behind'));
    await closing();
    await approved.approve({ planDigest: (await awaitingApproval(approved)).planDigest });
    for (const { namespace } of [stack, busy]) await (await kube()).create(job('opener', { namespace }));

    const [status, ...others] = await Promise.all([staged, approved, queued].map(held));
    expect(status?.clusters.filter(({ outcome }) => outcome === 'succeeded')).toMatchObject([
      { release: 'db', cluster: main },
      { release: 'web', cluster: main },
    ]);
    expect(others.map(({ wrote }) => wrote)).toEqual([false, false]);
    await Promise.all([staged, approved, queued].map((run) => run.cancel()));
    expect(outcomes(await staged.result())).toEqual({ db: 'not-started', web: 'not-started' });
  });

  test('a newer run supersedes a held one, and neither a rollback nor an unchanged plan is held', async () => {
    const release = newRelease();
    await release.install(v('1'));
    await release.install(v('2'));
    expect((await release.deploy(v('2'), closed)).outcome).toBe('unchanged');
    const older = await release.start(v('3'), closed);
    await listedAsHeld(older);
    const newer = await release.start(v('4'), closed);
    expect((await older.result()).outcome).toBe('superseded');
    await listedAsHeld(newer);
    expect((await finished(release.startRollback({ ...closed, targets: ['a'] }))).outcome).toBe('succeeded');
    expect((await newer.result()).outcome).toBe('superseded');
    const destroy = await release.startDestroy(closed);
    await held(destroy);
    await destroy.cancel();
    expect((await release.get('ConfigMap', 'a')).data.version).toBe('1');
  });

  test("a policy's windows hold its cluster, even in a stage that has begun, and no request opens them", async () => {
    const release = newRelease({ worker });
    const stages = [{ clusters: [main, second], parallel: 1 }];
    const run = await release.start(v('1'), { stages, windows: [{ timeZone: 'UTC' }] });
    const status = await held(run);
    await run.cancel();
    expect(status.clusters.map(({ outcome }) => outcome)).toEqual(['succeeded', 'not-started']);
    expect(status.findings).toMatchObject([{ check: 'windows', severity: 'warn', cluster: second }]);
    expect(await release.record(second)).toBeUndefined();
    const apart = await release.deploy(v('1'), { cluster: second, windows: between(-HOUR, HOUR).windows });
    expect(blocksOf(apart)).toEqual(['windows']);
  });

  test("a stack that has begun in a cluster is finished, though the policy's window has closed since", async () => {
    const open = await startTestWorker();
    const { cwd, namespace } = newStack(
      [plain('db', { wait: { jobs: ['opener'] } }), plain('web', { needs: ['db'] })],
      { 'db.yaml': yaml(configMap('db')), 'web.yaml': yaml(configMap('web')) },
    );
    const run = await (await clientFor(open)).deploy({ cwd });
    await statusWhen(run, ({ message }) => message.startsWith('db: Wait for'));
    await open.stop();
    const next = await startTestWorker({
      config: { policy: closed },
      taskQueue: open.taskQueue,
      home: open.home,
    });
    await (await kube()).create(job('opener', { namespace }));
    const status = await statusWhen(run, (each) => each.heldUntil ?? isOver(each)).finally(next.stop);
    expect(outcomes(status)).toEqual({ db: 'succeeded', web: 'succeeded' });
  });

  test("a policy's windows do not hold a rollback, and an unknown zone is refused", async () => {
    const { id, install } = newRelease({ cluster: second, worker: sharedWorker() });
    await install(v('1'));
    await install(v('2'));
    const status = await finished(newRelease({ ...id, worker }).startRollback({ cluster: second }));
    expect([status.outcome, titlesOf(status).join()]).toEqual([
      'succeeded',
      expect.not.stringContaining('window'),
    ]);
    await expect(install(v('3'), { windows: [{ timeZone: 'Europe/Atlantis' }] })).rejects.toThrow(
      'time zone',
    );
  });
});
