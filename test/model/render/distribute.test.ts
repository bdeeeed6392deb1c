import { expect, test } from 'vitest';
import { projectSource } from '../../../model/project/source.js';
import { distribute } from '../../../model/render/distribute.js';
import type { Items } from '../../../model/render/items.js';

function item(name: string, group?: string, cluster?: string, more = {}): Items['items'][number] {
  const metadata = { name, labels: cluster ? { 'windlass.dev/cluster': cluster } : undefined };
  return {
    object: { apiVersion: 'v1', kind: 'ConfigMap', metadata },
    place: `${name}.yaml:1`,
    group,
    ...more,
  };
}

function shares(
  items: Items['items'],
  rules: Partial<Parameters<typeof distribute>[2]> = {},
  clusters = ['eu', 'us'],
) {
  const result = distribute({ items, problems: [] }, clusters, {
    apps: {},
    declaredClusters: ['eu', 'us'],
    sources: [],
    ...rules,
  });
  return Object.fromEntries(
    [...result].map(([cluster, share]) => [cluster, share.items.map(({ object }) => object.metadata.name)]),
  );
}

test("the label decides first, then the app's cluster, and the rest goes everywhere", () => {
  const items = [
    item('labelled', 'api', 'us'),
    item('api', 'api'),
    item('free', 'web'),
    item('bare'),
    item('odd', 'constructor'),
  ];
  expect(shares(items, { apps: { api: { cluster: 'eu' } } })).toEqual({
    eu: ['api', 'free', 'bare', 'odd'],
    us: ['labelled', 'free', 'bare', 'odd'],
  });
});

test('an app outside any cluster is not applied', () => {
  expect(shares([item('vm', 'legacy'), item('web')], { apps: { legacy: { external: true } } })).toEqual({
    eu: ['web'],
    us: ['web'],
  });
});

test("picking one of the environment's clusters leaves out what belongs to the others", () => {
  expect(shares([item('a', 'a', 'us'), item('b')], {}, ['eu'])).toEqual({ eu: ['b'] });
});

test('a cluster that the environment lacks is a mistake, in a label and in an app', () => {
  expect(() => shares([item('a', 'a', 'ue')])).toThrow(/a.yaml:1: .* labelled for cluster "ue"\n.*eu, us/);
  expect(() => shares([item('a')], { apps: { api: { cluster: 'ue' } } })).toThrow(
    'apps.api: is declared for cluster "ue"',
  );
});

test("a chart's render for one cluster reaches no other", () => {
  const items = [
    item('a', 'c', undefined, { renderedFor: ['eu'] }),
    item('a', 'c', undefined, { renderedFor: ['us'] }),
    item('b', 'c', undefined, { renderedFor: ['us'] }),
  ];
  expect(shares(items)).toEqual({ eu: ['a'], us: ['a', 'b'] });
});

test('one object twice in a cluster is refused, but not once in each, nor the same CRD from two charts', () => {
  expect(() => shares([item('a'), item('a', 'a', 'us')])).toThrow(
    'ConfigMap/a is given twice; the first is at a.yaml:1',
  );
  expect(shares([item('a', 'a', 'eu'), item('a', 'a', 'us')])).toEqual({ eu: ['a'], us: ['a'] });
  expect(
    shares([
      item('a', 'x', undefined, { chartPart: 'crds' }),
      item('a', 'y', undefined, { chartPart: 'crds' }),
    ]).eu,
  ).toEqual(['a']);
});

test('a target keeps exactly its group, and nothing implicitly', () => {
  const items = [item('namespace'), item('api', 'api'), item('gateway', 'api-gateway'), item('web', 'web')];
  expect(shares(items, { targets: ['api', 'web'] }).eu).toEqual(['api', 'web']);
});

test('an unknown target is refused with the known ones, charts included', () => {
  const sources = [projectSource.parse({ helm: { name: 'cache', chart: 'c' } })];
  expect(() => shares([item('api', 'api')], { targets: ['apo'], sources })).toThrow(
    /known ones are: api, cache\n.*"api"/,
  );
});

test('an empty render is refused, so that it cannot prune a release', () => {
  expect(() => shares([])).toThrow('is empty: the sources hold no objects');
  expect(() => shares([item('web')], { apps: { vm: { external: true } }, targets: ['vm'] })).toThrow(
    'no selected object runs in eu, us',
  );
});
