import { describe, expect, test } from 'vitest';
import { configMap, deployment, job } from '../../support/objects.js';
import { blocksOf, newRelease } from '../../support/release.js';
import { kube } from '../../support/sandbox.js';
import { finished } from '../../support/windlass.js';

describe.concurrent('revisions', () => {
  test('ten are kept by default', { timeout: 400_000 }, async () => {
    const release = newRelease();
    for (let n = 1; n <= 11; n++) await release.install([configMap('a', { key: `${n}` })]);
    const { revisions } = (await release.record())!.head;
    expect(revisions.map(({ number }) => number)).toEqual([2, 3, 4, 5, 6, 7, 8, 9, 10, 11]);
  });

  test('a rollback that fails halfway leaves one, and says which steps it took and which it did not', async () => {
    const release = newRelease();
    await release.install([deployment('api', { image: 'a:1' })]);
    // No manifest has this field, so it breaks the good revision as well as the new one.
    await release.patch('Deployment', 'api', {
      spec: { template: { metadata: { annotations: { 'sandbox.windlass.dev/behavior': 'crash' } } } },
    });
    const { outcome, failures } = await release.deploy(
      [deployment('api', { image: 'a:2' }), configMap('added')],
      { rollbackOnFailure: true },
    );
    expect([outcome, ...(failures.at(-1)?.message.split('; ') ?? [])]).toEqual([
      'failed',
      'not rolled back to revision 1: revision 3 records it as failed',
      'steps taken: Apply 1 object, Wait for Deployment/api',
      'not taken, so still as in revision 2: Delete 1 object',
      `failing: Deployment/${release.namespace}/api`,
    ]);
    expect(await release.revisions()).toEqual(['deploy succeeded', 'deploy failed', 'rollback failed']);
    await release.expectExactInventory();
  });

  test('a deploy that only drops an object leaves one, so that no rollback brings the object back', async () => {
    const release = newRelease();
    await release.install([configMap('a'), configMap('dropped')]);
    await (await kube()).delete(configMap('dropped', {}, { namespace: release.namespace }));
    await release.install([configMap('a')]);
    await release.deploy([configMap('a'), job('j', { behavior: 'crash' })], { rollbackOnFailure: true });
    expect(await release.members()).toEqual([`ConfigMap/${release.namespace}/a`]);
  });

  test('such a revision is no step to go back from', async () => {
    const release = newRelease();
    await release.install([configMap('a', { key: 'good' })]);
    await release.install([configMap('a', { key: 'bad' }), configMap('dropped')]);
    await release.install([configMap('a', { key: 'bad' })]);
    await finished(release.startRollback());
    expect((await release.get('ConfigMap', 'a')).data.key).toBe('good');
  });

  test('a rollback on failure names what its revision does not hold, and so cannot restore', async () => {
    const release = newRelease();
    await release.install([configMap('a'), configMap('leftover'), configMap('untouched')]);
    await release.install([configMap('a')]);
    const broken = [configMap('a'), configMap('leftover', { key: 'bad' }), job('j', { behavior: 'crash' })];
    const { outcome, findings } = await release.deploy(broken, { rollbackOnFailure: true });
    const warnings = findings.filter(({ check }) => check === 'rollback');
    expect([outcome, warnings.map(({ object, message }) => `${object} ${message}`)]).toEqual([
      'rolled-back',
      [
        `ConfigMap/${release.namespace}/leftover is not in revision 2, and stays as the failed deploy left it`,
      ],
    ]);
  });

  test('a rollback that prunes still leaves an object that the release had only adopted', async () => {
    const release = newRelease();
    await release.install([configMap('a')]);
    await (await kube()).create(configMap('theirs', {}, { namespace: release.namespace }));
    await release.install(['a', 'theirs', 'added'].map((name) => configMap(name)));
    expect(release.actions(await finished(release.startRollback({ prune: true })))).toEqual([
      'delete ConfigMap/added',
      'leftover ConfigMap/theirs',
      'unchanged ConfigMap/a',
    ]);
  });

  test('a rollback prunes no more than half without being told to, but removes all that came later', async () => {
    const release = newRelease({ prune: false });
    const maps = Array.from({ length: 10 }, (_, n) => configMap(`m${n}`));
    for (const objects of [maps.slice(9), maps, maps.slice(9)]) await release.install(objects);
    const plan = (to: number) => finished(release.startRollback({ to, prune: true, planOnly: true }));
    expect([blocksOf(await plan(3)), (await plan(1)).counts.changes.delete]).toEqual([['mass-prune'], 9]);
    expect((await plan(1)).outcome).toBe('planned');
  });
});
