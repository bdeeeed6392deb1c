import { expect, test } from 'vitest';
import { highlightsOf } from '../../../model/plan/highlights.js';
import type { Action, Change, FieldChange } from '../../../model/run/status.js';

const change = (action: Action, object: string, ...diff: FieldChange[]): Change => ({
  cluster: 'eu',
  object,
  action,
  diff,
});

test.each<[FieldChange, string]>([
  [{ path: 'spec.replicas', before: 3, after: 0 }, 'spec.replicas: 3 → 0'],
  [{ path: 'spec.paused', after: true }, 'spec.paused: none → true'],
  [
    { path: 'spec.initContainers[a].image', before: 'a:1', after: 'a:2' },
    'spec.initContainers[a].image: a:1 → a:2',
  ],
  [{ path: 'data.image', before: 'unrecognised', after: 'password' }, 'data.image'],
  [{ path: 'spec.pin', before: 1, after: '(masked)' }, 'spec.pin'],
  [{ path: 'spec.env', after: [{ name: 'A', value: 'unrecognised' }] }, 'spec.env'],
])('of %j, history gets "%s"', (field, text) => {
  expect(highlightsOf([change('update', 'A', field)])).toEqual([`update A (${text})`]);
});

test('a deletion and a scale-down are not lost among many small changes', () => {
  const label = { path: 'metadata.labels.chart', before: 'a-1', after: 'a-2' };
  const lines = highlightsOf([
    change('create', 'new'),
    change('unchanged', 'same'),
    ...Array.from({ length: 200 }, (_, index) => change('update', `o${index}`, label)),
    change('update', 'api', label, label, label, { path: 'spec.replicas', before: 3, after: 0 }),
    change('delete', 'data'),
  ]);
  expect(lines).toHaveLength(11);
  expect([...lines.slice(0, 2), lines.at(-1)]).toEqual([
    'delete data',
    'update api (spec.replicas: 3 → 0, metadata.labels.chart, metadata.labels.chart and 1 more)',
    'and 193 more',
  ]);
});
