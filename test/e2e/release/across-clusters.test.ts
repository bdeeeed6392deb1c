import { describe, expect, test } from 'vitest';
import { configMap, deployment, job } from '../../support/objects.js';
import { newRelease, titlesOf } from '../../support/release.js';
import { sandbox } from '../../support/sandbox.js';
import { finished, statusWhen } from '../../support/windlass.js';

const [main, second] = sandbox().contexts;
const inTurn = { stages: [{ clusters: [main] }, { clusters: [second] }] };
const version = (key: string) => [configMap('a', { key })];
const running = (release: ReturnType<typeof newRelease>) =>
  Promise.all([main, second].map(async (where) => (await release.get('ConfigMap', 'a', where)).data.key));

describe.concurrent('a rollback over several clusters', () => {
  test('takes back the latest run everywhere that it came, without a soak', async () => {
    const release = newRelease();
    for (const key of ['1', '2']) await release.install(version(key), inTurn);
    await finished(
      release.startRollback({ stages: [{ clusters: [main], soak: '1h' }, { clusters: [second] }] }),
    );
    expect(await running(release)).toEqual(['1', '1']);
  });

  test('that stopped halfway is finished by the next', async () => {
    const release = newRelease();
    for (const key of ['1', '2']) await release.install(version(key), inTurn);
    const stages = [{ clusters: [main] }, { clusters: [second], approval: { timeout: '1ms' } }];
    expect((await finished(release.startRollback({ stages }))).outcome).toBe('expired');
    await finished(release.startRollback(inTurn));
    expect(await running(release)).toEqual(['1', '1']);
  });

  test.each([
    { state: 'failed there', rest: [job('j', { behavior: 'crash' })], at: 'Failed' },
    { state: 'still waits there', rest: [deployment('api', { behavior: 'never-ready' })], at: 'Wait for' },
    { state: 'soaks there', rest: [], at: 'Soak' },
  ])('leaves the second stage alone when that run came to the first and $state', async ({ rest, at }) => {
    const release = newRelease();
    for (const key of ['1', '2']) await release.install(version(key), inTurn);
    const stages = [{ clusters: [main], soak: '1h' }, { clusters: [second] }];
    const bad = await release.start([...version('3'), ...rest], { stages });
    await statusWhen(bad, ({ message }) => message.startsWith(at));
    const { outcome, findings } = await finished(release.startRollback(inTurn));
    expect([outcome, await running(release)]).toEqual(['succeeded', ['2', '2']]);
    expect(findings).toMatchObject([
      { check: 'rollback', message: expect.stringContaining(`stays as it is in ${second}`) },
    ]);
    if (at === 'Soak') await bad.cancel();
  });

  test('to a number is refused where the clusters mean different runs by it', async () => {
    const release = newRelease();
    await release.install(version('1'), inTurn);
    await release.install(version('2'), { cluster: main });
    await release.install(version('3'), inTurn);
    await expect(finished(release.startRollback({ ...inTurn, to: 2 }))).rejects.toThrow('not of one run');
    await finished(release.startRollback({ ...inTurn, to: 1 }));
    expect(await running(release)).toEqual(['1', '1']);
  });
});

test.concurrent('a fix for one cluster supersedes the older run only there', async () => {
  const release = newRelease();
  const both = { stages: [{ clusters: [main, second] }] };
  await release.install([deployment('api')], both);
  const older = await release.start([deployment('api', { behavior: 'never-ready' })], both);
  await statusWhen(
    older,
    (status) => titlesOf(status).filter((title) => title.startsWith('Wait')).length === 2,
  );
  await release.install([deployment('api')], { cluster: main });
  await newRelease(release.id, second).patch('Deployment', 'api', {
    spec: { template: { metadata: { annotations: { 'sandbox.windlass.dev/behavior': null } } } },
  });
  const { clusters } = await older.result();
  expect(clusters.map(({ outcome }) => outcome)).toEqual(['superseded', 'succeeded']);
});
