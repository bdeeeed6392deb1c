import { expect, test } from 'vitest';
import { diffObjects } from '../../../model/plan/diff.js';
import { maskDiff } from '../../../model/plan/mask.js';
import { configMap, deployment, secret } from '../../support/objects.js';

const shown = (before: any, after: any) =>
  JSON.parse(JSON.stringify(maskDiff(after, diffObjects(before, after))));
const withEnv = (...names: string[]) =>
  deployment('a', { container: { env: names.map((name) => ({ name, value: '1' })) } });

test("status and the server's bookkeeping are no difference", () => {
  const noisy = {
    status: { replicas: 1 },
    metadata: { resourceVersion: '2', generation: 2 },
    annotations: { 'deployment.kubernetes.io/revision': '2' },
  };
  expect(shown(deployment('a'), deployment('a', noisy))).toEqual([]);
});

test('named items are compared by name, unless their order changed', () => {
  const env = 'spec.template.spec.containers[main].env';
  expect(shown(withEnv('B'), withEnv('A', 'B'))).toEqual([
    { path: `${env}[A]`, after: { name: 'A', value: '1' } },
  ]);
  expect(shown(withEnv('A', 'B'), withEnv('B', 'A'))).toMatchObject([{ path: env }]);
});

test('keys that are not plain words are quoted, and keys of Object are keys like any other', () => {
  expect(shown(configMap('a', {}), configMap('a', { 'app.conf': 'x', constructor: 'y' }))).toEqual([
    { path: 'data["app.conf"]', after: 'x' },
    { path: 'data.constructor', after: 'y' },
  ]);
});

test('a Secret shows which keys change and no value, not even in the copy that kubectl keeps', () => {
  const annotations = { 'kubectl.kubernetes.io/last-applied-configuration': '{"stringData":{"a":"old"}}' };
  expect(shown(secret('s', { a: 'old' }, { annotations }), secret('s', { a: 'new' }))).toEqual([
    { path: 'data.a', before: '(masked)', after: '(masked)' },
  ]);
  expect(shown({ ...secret('s'), data: undefined }, secret('s', { a: 'new' }))).toEqual([
    { path: 'data', after: { a: '(masked)' } },
  ]);
});
