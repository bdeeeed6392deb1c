import { readFileSync } from 'node:fs';
import { join } from 'node:path';
import { expect, test } from 'vitest';
import { recordIn, swapHead } from '../../activities/release/record.js';
import { deployment } from '../support/objects.js';
import { newRelease } from '../support/release.js';
import { kube } from '../support/sandbox.js';
import { clientFor, finished } from '../support/windlass.js';

// The Secrets of a release after two revisions, as version 1 wrote them: one snapshot is in a shard, one in the head.
const secrets = JSON.parse(
  readFileSync(join(import.meta.dirname, 'fixtures/release-record-v1/secrets.json'), 'utf8'),
);
const release = newRelease({ name: 'sample', namespace: 'record-v1' });

test('a release record of version 1 opens, and each of its revisions can be applied again', async () => {
  const cluster = await kube();
  await cluster.apply({ apiVersion: 'v1', kind: 'Namespace', metadata: { name: release.namespace } });
  for (const secret of secrets) await cluster.apply(secret);

  const { clusters } = await (await clientFor()).inspect(release.id);
  expect(clusters[0].revisions).toMatchObject([
    { number: 1, outcome: 'succeeded' },
    { number: 2, approvals: [{ by: 'ana' }] },
  ]);
  const client = await clientFor();
  expect((await client.status(release.id)).releases).toMatchObject([
    { revision: 2, approvedBy: ['ana'], health: 'healthy' },
  ]);
  expect((await client.diff({ ...release.id, from: 1 })).changes).toContainEqual(
    expect.objectContaining({
      diff: expect.arrayContaining([{ path: 'data.key', before: 'first', after: 'second' }]),
    }),
  );
  for (const [to, key] of [
    [1, 'first'],
    [2, 'second'],
  ] as const) {
    expect((await finished(release.startRollback({ to }))).outcome).toBe('succeeded');
    expect((await release.get('ConfigMap', 'settings')).data.key).toBe(key);
  }
  await release.expectExactInventory();
});

test('a revision whose summary names no images, as in 0.1.0, shows those of its objects', async () => {
  const old = newRelease();
  await old.install([deployment('api', { image: 'api:1' })]);
  const record = (await old.record())!;
  expect(record.head.revisions).toMatchObject([{ images: ['api:1'] }]);
  const revisions = record.head.revisions.map(({ images: _, charts: __, ...rest }) => rest);
  expect(await swapHead(await kube(), record, { ...record.head, revisions })).toBeDefined();
  expect((await (await clientFor()).inspect(old.id)).clusters[0].revisions).toMatchObject([
    { images: ['api:1'] },
  ]);
});

test('a newer release record is refused by name', () => {
  const metadata = { name: 'windlass.sample', namespace: 'shop' };
  const newer = { apiVersion: 'v1', kind: 'Secret', metadata, data: { head: btoa('{"format":2}') } };
  expect(() => recordIn(newer)).toThrow('the record of release shop/sample has format version 2');
});
