import { describe, expect, test } from 'vitest';
import { claim, configMap, deployment, job, statefulSet } from '../../support/objects.js';
import { app, HOOK, newRelease } from '../../support/release.js';
import { kube } from '../../support/sandbox.js';
import { finished, statusWhen } from '../../support/windlass.js';

describe.concurrent('rollback', () => {
  test('on failure restores the good bytes, removes only what the failed revision added, and runs no Job or hook', async () => {
    const release = newRelease();
    const jobs = (n: number) => [
      job('migrate', { annotations: HOOK.pre, image: `m:${n}` }),
      job('seed', { image: `s:${n}` }),
    ];
    await release.install([configMap('leftover'), deployment('api', { image: 'a:1' })]);
    await release.install([deployment('api', { image: 'a:1' }), ...jobs(1)]);
    const broken = [
      configMap('added'),
      claim('data'),
      deployment('api', { image: 'a:2', behavior: 'crash' }),
      ...jobs(2),
    ];
    expect(await release.deploy(broken, { rollbackOnFailure: true })).toMatchObject({
      outcome: 'rolled-back',
      failures: [{ reason: 'CrashLoopBackOff' }],
    });

    const image = async (kind: string, name: string) =>
      (await release.get(kind, name)).spec.template.spec.containers[0].image;
    expect([
      await image('Deployment', 'api'),
      await image('Job', 'migrate'),
      await image('Job', 'seed'),
    ]).toEqual(['a:1', 'm:2', 's:2']);
    expect((await release.members()).map((name) => name.split('/')[2])).toEqual([
      'leftover',
      'api',
      'migrate',
      'seed',
      'data',
    ]);
    expect((await release.revisions()).slice(2)).toEqual(['deploy failed', 'rollback succeeded']);
    await release.expectExactInventory();
  });

  test('does not delete what the failed revision only adopted', async () => {
    const release = newRelease();
    await release.install([configMap('a')]);
    await (await kube()).create(configMap('older', {}, { namespace: release.namespace }));
    const broken = [configMap('a'), configMap('older'), job('j', { behavior: 'crash' })];
    expect((await release.deploy(broken, { rollbackOnFailure: true })).outcome).toBe('rolled-back');
    expect(await release.get('ConfigMap', 'older')).toBeDefined();
    await release.expectExactInventory();
  });

  test('does not undo a fix by hand that a later deploy has caught up with', async () => {
    const release = newRelease();
    await release.install([configMap('a', { key: 'wrong' })]);
    await release.patch('ConfigMap', 'a', { data: { key: 'fixed' } });
    await release.install([configMap('a', { key: 'fixed' })]);
    expect((await finished(release.startRollback({ repair: true }))).outcome).toBe('unchanged');
  });

  test('leaves a failed first install in place', async () => {
    const release = newRelease();
    expect(
      (await release.deploy([job('j', { behavior: 'crash' })], { rollbackOnFailure: true })).outcome,
    ).toBe('failed');
    expect(await release.get('Job', 'j')).toBeDefined();
    await expect(finished(release.startRollback())).rejects.toThrow('no earlier good revision');
  });

  test('frees a StatefulSet that is stuck on its broken pod', async () => {
    const release = newRelease();
    await release.install([statefulSet('db')]);
    expect(
      (
        await release.deploy([statefulSet('db', { behavior: 'crash' })], {
          rollbackOnFailure: true,
          timeout: '60s',
        })
      ).outcome,
    ).toBe('rolled-back');
  });

  test('that cannot be done says what remains', async () => {
    const release = newRelease();
    const cluster = await kube();
    await release.install([configMap('a')]);
    await cluster.create(configMap('outside', {}, { namespace: release.namespace }));
    await release.install([
      deployment('api', { container: { envFrom: [{ configMapRef: { name: 'outside' } }] } }),
    ]);
    const run = await release.start([deployment('api', { behavior: 'never-ready' })], {
      rollbackOnFailure: true,
    });
    await statusWhen(run, ({ message }) => message.startsWith('Wait for'));
    await cluster.delete(configMap('outside', {}, { namespace: release.namespace }));
    await release.patch('Deployment', 'api', {
      spec: { template: { metadata: { annotations: { 'sandbox.windlass.dev/behavior': 'crash' } } } },
    });
    const { outcome, failures } = await finished(run);
    expect([outcome, failures.at(-1)?.message]).toEqual([
      'failed',
      expect.stringMatching(
        /^not rolled back to revision 2: it is blocked \(.*outside.*\), so the cluster is as the failed revision 3 left it$/,
      ),
    ]);
  });

  test('goes to the revision before, or to a named one, whole even after a targeted deploy, within those kept', async () => {
    const release = newRelease({ keepRevisions: 3 });
    const objects = (key: string) => [configMap('a', { key }, app('a')), configMap('b', { key }, app('b'))];
    const values = async () =>
      (await release.list('ConfigMap', 'app.kubernetes.io/name')).map(({ data }: any) => data.key).join('');
    await release.install(objects('1'));
    await release.install(objects('2'), { targets: ['a'] });
    await release.install(objects('3'));
    await finished(release.startRollback({ keepRevisions: 3 }));
    expect(await values()).toBe('21');
    await expect(finished(release.startRollback({ to: 1 }))).rejects.toThrow(
      'no good revision 1 to roll back to: the good ones are 2, 3, 4',
    );
    await finished(release.startRollback({ to: 3 }));
    expect(await values()).toBe('33');
  });
});
