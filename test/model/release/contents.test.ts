import { expect, test } from 'vitest';
import type { KubeObject } from '../../../model/kubernetes/object.js';
import { changesOf } from '../../../model/plan/changes.js';
import { maskerOf } from '../../../model/plan/mask.js';
import type { Plan } from '../../../model/plan/plan.js';
import { changesBetween, partOf, storedRevision } from '../../../model/release/contents.js';
import type { KeptRevision, Snapshot } from '../../../model/release/record.js';
import { chartsIn, versionsOf } from '../../../model/release/versions.js';
import { configMap, deployment, job, merged, secret } from '../../support/objects.js';

const revision = (number: number, more = {}) =>
  ({ number, operation: 'deploy', outcome: 'succeeded', snapshot: { inline: '' }, ...more }) as KeptRevision;

const snapshot = (objects: KubeObject[], chart?: object) =>
  ({
    items: objects.map((object) => ({ object, place: '', chartPart: 'chart' })),
    charts: chart && [{ name: 'web', chart: 'web', version: '1.0.0', values: {}, ...chart }],
  }) as Snapshot;

const hook = { annotations: { 'helm.sh/hook': 'pre-upgrade' } };

test.each<[string, object, KubeObject[], object]>([
  [
    'by its name, though no object holds it',
    { db: { password: 'hunter2' } },
    [],
    { db: { password: '(masked)' } },
  ],
  ['by its shape', { url: 'postgres://a:hunter2@db' }, [], { url: 'postgres://a:(masked)@db' }],
  ['that a Secret holds, however short', { pin: 42 }, [secret('a', { a: '42' })], { pin: '(masked)' }],
  [
    "in the middle of a Secret's file",
    { seed: 'K9-ab' },
    [secret('a', { a: 'use K9-ab' })],
    { seed: '(masked)' },
  ],
  [
    'that is given in base64',
    { blob: btoa('hunter2') },
    [secret('a', { a: 'hunter2' })],
    { blob: '(masked)' },
  ],
])('a value is masked %s', (_, values, objects, masked) => {
  const stored = snapshot(objects, { values });
  expect(partOf(revision(1), stored, { part: 'values' })).toMatchObject({
    masked: true,
    values: { web: masked },
  });
  expect(partOf(revision(1), stored, { part: 'values', showSecrets: true }).values).toEqual({ web: values });
});

test('a value that an ordinary object shows anyway is not masked', () => {
  const values = { host: 'db.internal', replicas: 3, existingSecret: 'db' };
  const objects = [secret('a', { a: 'dial db.internal 3 times' }), configMap('b', { host: 'db.internal' })];
  expect(partOf(revision(1), snapshot(objects, { values }), { part: 'values' })).toMatchObject({
    masked: false,
    values: { web: values },
  });
});

test('notes and objects hide what the values and the Secrets tell to be secret', () => {
  const stored = snapshot(
    [secret('a', { a: 'generated-77' }), configMap('b', { login: 'admin/hunter2-x' })],
    {
      values: { adminPassword: 'hunter2-x' },
      notes: 'Log in with hunter2-x, or generated-77.',
    },
  );
  expect(partOf(revision(1), stored, { part: 'notes' }).notes).toEqual({
    web: 'Log in with (hidden), or (hidden).',
  });
  expect(partOf(revision(1), stored, { part: 'manifest' }).manifest?.map(({ data }) => data)).toEqual([
    { a: '(masked)' },
    { login: 'admin/(masked)' },
  ]);
});

test('a revision of 0.1.0 has the charts of its labels, and says that it has no values', () => {
  const old = snapshot([configMap('a', {}, { labels: { 'helm.sh/chart': 'my-web-1.2.0-rc.1_b7' } })]);
  expect(chartsIn(old)).toEqual([{ name: 'my-web', version: '1.2.0-rc.1+b7' }]);
  expect(() => partOf(revision(1), old, { part: 'values' })).toThrow('0.1.0, which kept no values');
});

test('the default revision is the latest with objects, and another is refused with those that there are', () => {
  const head = {
    revisions: [revision(4), revision(5), revision(6, { outcome: 'interrupted', snapshot: undefined })],
  };
  expect(storedRevision(head).number).toBe(5);
  expect(() => storedRevision(head, 6)).toThrow('revision 6 (deploy, interrupted) did not keep its objects');
  expect(() => storedRevision(head, 1)).toThrow(/no revision 1\n.*5, 4/);
});

test("a diff has what is new, changed and gone, hides both revisions' secrets, and passes over generated names", () => {
  const migration = (name: string) =>
    merged(job(name, hook), { metadata: { generateName: 'm-' }, spec: job('m').spec });
  const from = snapshot([secret('db', { a: 'old-secret-1' }), configMap('gone'), migration('m-1')]);
  const to = snapshot([
    secret('db', { a: 'new-secret-2' }),
    configMap('new', { a: 'was old-secret-1' }),
    migration('m-2'),
  ]);
  expect(changesBetween('eu', [from, to], ({ data }) => JSON.stringify(data))).toMatchObject([
    {
      action: 'update',
      object: 'Secret/db',
      diff: [{ path: 'data.a', before: '(masked)', after: '(masked)' }],
    },
    { action: 'create', object: 'ConfigMap/new', content: '{"a":"was (masked)"}' },
    { action: 'delete', object: 'ConfigMap/gone' },
  ]);
});

test("a summary names each image once, leaves out hooks', and stays small", () => {
  const few = [deployment('a'), deployment('b'), job('c', { ...hook, image: 'migrate:1' })];
  expect(versionsOf(few)).toEqual({ images: ['example.com/app:1'], charts: [] });
  const many = versionsOf(
    Array.from({ length: 500 }, (_, n) => deployment(`a${n}`, { image: `example.com/app:${n}` })),
  );
  expect(many.images!.length + many.moreImages!).toBe(500);
  expect(JSON.stringify(many).length).toBeLessThan(1200);
});

test("a plan's new objects hide what the chart's values tell to be secret", () => {
  const { charts } = snapshot([], { values: { adminPassword: 'hunter2-x' } });
  const write = {
    object: configMap('a', { login: 'admin/hunter2-x' }),
    action: 'create',
    diff: [],
    notes: [],
  };
  const plan = { cluster: 'eu', charts, writes: [write], removals: [] } as unknown as Plan;
  expect(changesOf(plan, maskerOf(plan), ({ data }) => JSON.stringify(data))).toMatchObject([
    { content: '{"login":"admin/(masked)"}' },
  ]);
});
