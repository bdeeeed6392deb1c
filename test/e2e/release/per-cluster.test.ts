import { afterAll, beforeAll, describe, expect, test } from 'vitest';
import { eventually } from '../../support/eventually.js';
import { configMap, deployment } from '../../support/objects.js';
import { blocksOf, newRelease } from '../../support/release.js';
import { sandbox, uniqueName } from '../../support/sandbox.js';
import { awaitingApproval, finished } from '../../support/windlass.js';
import { startTestWorker, type TestWorker } from '../../support/worker.js';

const [main, second] = sandbox().contexts;
const outcomes = ({ clusters }: { clusters: { outcome: string }[] }) =>
  clusters.map(({ outcome }) => outcome);
let worker: TestWorker;

beforeAll(async () => {
  const policy = { approval: { approvers: ['ana'] }, namespaces: ['team-*'] };
  const clusters = { open: { context: main }, guarded: { context: second, policy } };
  worker = await startTestWorker({ config: { clusters, defaultCluster: 'open' } });
});
afterAll(() => worker.kill());

describe.concurrent('each cluster', () => {
  test('has a policy of its own, whose approval is asked before its stage', async () => {
    const release = newRelease({ worker, namespace: uniqueName('team') });
    const run = await release.start([configMap('a')], {
      stages: [{ clusters: ['open'] }, { clusters: ['guarded'] }],
    });
    const waiting = await awaitingApproval(run);
    expect(outcomes(waiting)).toEqual(['succeeded', 'not-started']);
    await run.approve({ planDigest: waiting.planDigest, by: 'ana' });
    expect(outcomes(await run.result())).toEqual(['succeeded', 'succeeded']);
  });

  test('holds a rollback, a repair and a destroy to its allowed namespaces', async () => {
    const release = newRelease({ cluster: second }, second);
    for (const key of ['1', '2']) await release.install([configMap('a', { key })]);
    await release.patch('ConfigMap', 'a', { data: { key: 'drifted' } });
    const { startRollback, startDestroy } = newRelease({ ...release.id, worker });
    const cluster = 'guarded';
    for (const run of [
      startRollback({ cluster }),
      startRollback({ cluster, repair: true }),
      startDestroy({ cluster }),
    ])
      expect(blocksOf(await finished(run))).toEqual(['policy', 'policy']);
    expect((await release.get('ConfigMap', 'a')).data.key).toBe('drifted');
  });

  test('of a stage is written without waiting for the others, and has an outcome of its own', async () => {
    const release = newRelease();
    const stuck = deployment('api', { behavior: 'never-ready', labels: { 'windlass.dev/cluster': main } });
    const run = await release.start([configMap('a'), stuck], { stages: [{ clusters: [main, second] }] });
    await eventually(async () => expect(outcomes(await run.status())).toEqual(['running', 'succeeded']));
    await run.cancel();
    expect(outcomes(await run.result())).toEqual(['cancelled', 'succeeded']);
  });
});
