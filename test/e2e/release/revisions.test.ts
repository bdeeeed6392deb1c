import { describe, expect, test } from 'vitest';
import { configMap, deployment } from '../../support/objects.js';
import { newRelease } from '../../support/release.js';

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
      'steps taken: Apply 1 object, Wait for 1 object',
      'not taken, so still as in revision 2: Delete 1 object',
      `failing: Deployment/${release.namespace}/api`,
    ]);
    expect(await release.revisions()).toEqual(['deploy succeeded', 'deploy failed', 'rollback failed']);
    await release.expectExactInventory();
  });
});
