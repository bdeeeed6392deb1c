import { describe, expect, test } from 'vitest';
import { configMap, deployment, job } from '../../support/objects.js';
import { app, newRelease, titlesOf } from '../../support/release.js';
import { kube, sandbox } from '../../support/sandbox.js';
import { awaitingApproval, finished, statusWhen } from '../../support/windlass.js';

const [main, second] = sandbox().contexts;
const only = (cluster: string) => ({ labels: { 'windlass.dev/cluster': cluster } });
const outcomes = ({ clusters }: { clusters: { outcome: string }[] }) =>
  clusters.map(({ outcome }) => outcome);
const inTurn = (first = {}, then = {}) => ({
  stages: [
    { clusters: [main], ...first },
    { clusters: [second], ...then },
  ],
});

describe.concurrent('several clusters', () => {
  test('nothing lands on the wrong cluster, and one approval covers the stage', async () => {
    const release = newRelease();
    const objects = [
      configMap('everywhere'),
      configMap('by-app', {}, app('billing')),
      configMap('by-label', {}, { labels: { ...app('billing').labels, ...only(main).labels } }),
      configMap('outside', {}, app('legacy')),
    ];
    const environments = { prod: { stages: [{ clusters: [main, second], approval: {} }] } };
    const run = await release.startProject(objects, {
      apps: { billing: { cluster: second }, legacy: { external: true } },
      environments,
    });
    await run.approve({ planDigest: (await awaitingApproval(run)).planDigest });
    expect(outcomes(await run.result())).toEqual(['succeeded', 'succeeded']);
    const names = async (context: string) => {
      const query = {
        apiVersion: 'v1',
        kind: 'ConfigMap',
        namespace: release.namespace,
        labelSelector: 'applyset.kubernetes.io/part-of',
      };
      return (await (await kube(context)).list(query)).map(({ metadata }) => metadata.name);
    };
    expect([await names(main), await names(second)]).toEqual([
      ['by-label', 'everywhere'],
      ['by-app', 'everywhere'],
    ]);
  });

  test('all pass preflight before any is written', async () => {
    const release = newRelease();
    const needy = deployment('api', {
      ...only(second),
      container: { envFrom: [{ secretRef: { name: 'absent' } }] },
    });
    expect(outcomes(await release.deploy([configMap('a'), needy], inTurn()))).toEqual([
      'not-started',
      'blocked',
    ]);
    expect(await release.record(main)).toBeUndefined();
  });

  test('a stage soaks, is checked again, and the next one has an approval of its own', async () => {
    const release = newRelease();
    const run = await release.start([configMap('a')], inTurn({ soak: '200ms' }, { approval: {} }));
    const waiting = await awaitingApproval(run);
    expect(outcomes(waiting)).toEqual(['succeeded', 'not-started']);
    expect(titlesOf(waiting).slice(-4)).toEqual([
      'Soak for 200ms',
      `Check health again in ${main}`,
      `Plan again in ${second}`,
      'Wait for approval',
    ]);
    await run.approve({ planDigest: waiting.planDigest });
    expect(outcomes(await run.result())).toEqual(['succeeded', 'succeeded']);
    expect(outcomes(await finished(release.startDestroy(inTurn())))).toEqual(['succeeded', 'succeeded']);
  });

  test("the request's own approval is asked once, before the first stage", async () => {
    const release = newRelease();
    const run = await release.start([configMap('a')], { ...inTurn(), approval: {} });
    const waiting = await awaitingApproval(run);
    expect(outcomes(waiting)).toEqual(['not-started', 'not-started']);
    await run.approve({ planDigest: waiting.planDigest, by: 'ana' });
    expect(outcomes(await run.result())).toEqual(['succeeded', 'succeeded']);
    expect((await release.record(second))?.head.revisions).toMatchObject([{ approvals: [{ by: 'ana' }] }]);
  });

  test('an approved cluster that waited for others is planned again, and a block there fails the run', async () => {
    const release = newRelease();
    const { namespace } = release;
    const environments = { prod: { stages: [{ clusters: [main, second], parallel: 1, approval: {} }] } };
    const run = await release.startProject([configMap('a', {}, only(second)), job('gate', only(main))], {
      environments,
      wait: { jobs: ['opener'] },
    });
    await run.approve({ planDigest: (await awaitingApproval(run)).planDigest });
    await statusWhen(run, ({ message }) => message.startsWith('Wait for Job/'));

    const other = await kube(second);
    await other.create({ apiVersion: 'v1', kind: 'Namespace', metadata: { name: namespace } });
    await other.create(configMap('a', {}, { namespace, annotations: { 'meta.helm.sh/release-name': 'x' } }));
    await (await kube(main)).create(job('opener', { namespace }));
    const status = await run.result();
    expect([status.outcome, outcomes(status)]).toEqual(['failed', ['succeeded', 'blocked']]);
  });

  test("one cluster's failure stops the clusters and stages after it", async () => {
    const objects = [configMap('a'), job('j', { ...only(main), behavior: 'crash' })];
    for (const options of [inTurn(), { stages: [{ clusters: [main, second], parallel: 1 }] }]) {
      const status = await newRelease().deploy(objects, options);
      expect([status.outcome, outcomes(status), status.failures[0].cluster]).toEqual([
        'failed',
        ['failed', 'not-started'],
        main,
      ]);
    }
  });

  test('a stage does not open once the one before has lost its health', async () => {
    const release = newRelease();
    await release.install([deployment('api')], { cluster: main });
    const run = await release.start([deployment('api')], {
      ...inTurn({}, { approval: {} }),
      rollbackOnFailure: true,
    });
    const { planDigest } = await awaitingApproval(run);
    await release.patch('Deployment', 'api', {
      spec: { template: { metadata: { annotations: { 'sandbox.windlass.dev/behavior': 'never-ready' } } } },
    });
    await run.approve({ planDigest });
    const status = await run.result();
    expect(outcomes(status)).toEqual(['failed', 'not-started']);
    expect(status.failures.at(-1)?.message).toContain('written by an earlier run');
  });

  test('a cluster that fails only its later check is rolled back, and that revision is not one to return to', async () => {
    const release = newRelease();
    await release.install([deployment('api', { image: 'a:1' })], inTurn());
    const run = await release.start([deployment('api', { image: 'a:2' }), deployment('added')], {
      ...inTurn({}, { approval: {} }),
      rollbackOnFailure: true,
    });
    const { planDigest } = await awaitingApproval(run);
    await release.patch('Deployment', 'added', {
      spec: { template: { metadata: { annotations: { 'sandbox.windlass.dev/behavior': 'never-ready' } } } },
    });
    await run.approve({ planDigest });
    const status = await run.result();
    expect([status.outcome, outcomes(status)]).toEqual(['rolled-back', ['rolled-back', 'not-started']]);
    expect((await release.get('Deployment', 'api')).spec.template.spec.containers[0].image).toBe('a:1');
    expect(await release.members()).toEqual([`Deployment/${release.namespace}/api`]);
    expect(await release.revisions()).toEqual(['deploy succeeded', 'deploy failed', 'rollback succeeded']);
  });

  test('a run that is started again waits out the rest of a soak, unless that is over or guards nothing', async () => {
    const release = newRelease();
    await release.install([configMap('a')], { cluster: main });
    const again = await release.start([configMap('a')], inTurn({ soak: '1h' }));
    await statusWhen(again, ({ message }) => message === 'Soak for the rest of 1h');
    await again.cancel();
    expect(outcomes(await again.result())).toEqual(['unchanged', 'not-started']);
    const soaked = await release.install([configMap('a')], inTurn({ soak: '1ms' }));
    expect(titlesOf(soaked).filter((title) => title.startsWith('Soak'))).toEqual([]);
    expect((await release.deploy([configMap('a')], inTurn({ soak: '1h' }))).outcome).toBe('unchanged');
  });

  test('a stage does not open once the one before runs something newer', async () => {
    const release = newRelease();
    const run = await release.start([configMap('a', { key: '1' })], inTurn({}, { approval: {} }));
    const { planDigest } = await statusWhen(run, ({ outcome }) => outcome === 'awaiting-approval');
    await release.install([configMap('a', { key: '2' })], { cluster: main });
    await run.approve({ planDigest: planDigest! });
    expect([(await run.result()).outcome, await release.record(second)]).toEqual(['superseded', undefined]);
  });
});
