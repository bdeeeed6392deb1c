import { expect, test } from 'vitest';
import { matchesSelector, parseSelector } from '../../../model/kubernetes/selector.js';
import {
  nextOfStep,
  type RollEntry,
  sampleOf,
  takesAnyFrom,
  testedInStep,
  verdictAfter,
  verdictAtStart,
} from '../../../model/roll/fleet.js';
import { type RollStep, rollStrategy } from '../../../model/roll/request.js';
import { claimsToGrow, claimsToMake, withLiveSizes } from '../../../model/tenant/claim-sizes.js';
import { outputsOf } from '../../../model/tenant/outputs.js';
import { mergePatch } from '../../../model/tenant/patch.js';
import type { TenantStatus } from '../../../model/tenant/status.js';
import { claim, configMap, statefulSet } from '../../support/objects.js';

const fleet = (size: number): RollEntry[] =>
  Array.from({ length: size }, (_, index) => ({
    ...{ id: `t${index}`, uid: '', from: { version: 'v1' }, message: '' },
    outcome: 'not-started',
  }));

/** How many tenants each step upgrades, if the first `skips` turn out not to be Running. */
function taken(steps: RollStep[], size: number, skips = 0): number[] {
  const entries = fleet(size);
  return steps.map((step, index) => {
    for (let entry; (entry = nextOfStep(entries, step, index));)
      Object.assign(entry, { step: index, outcome: skips-- > 0 ? 'skipped' : 'upgraded' });
    return entries.filter((entry) => entry.step === index && entry.outcome === 'upgraded').length;
  });
}

test.each([
  [[{ count: 1 }, { count: 3 }, {}], 10, 0, [1, 3, 6]],
  [[{ share: '10%' }, { share: '50%' }, { share: '100%' }], 20, 0, [2, 8, 10]],
  [[{ share: '1%' }], 3, 0, [1]],
  [[{ count: 5 }, { share: '25%' }, {}], 10, 0, [5, 0, 5]],
  [[{ count: 1 }, {}], 5, 2, [1, 2]],
])('the steps %j, of %i tenants with %i skipped, take %j', (steps, size, skips, wanted) => {
  expect(taken(steps, size, skips)).toEqual(wanted);
});

test('a gate holds for as long as a later step has a tenant to take', () => {
  const entries = fleet(2);
  Object.assign(entries[0]!, { outcome: 'upgraded', step: 0 });
  expect(takesAnyFrom(entries, [{ count: 1 }, { share: '25%' }, {}], 1)).toBe(true);
  expect(takesAnyFrom(entries, [{ count: 1 }, { share: '25%' }], 1)).toBe(false);
});

test('a step tests what it upgraded, or else the tenants of its selector that had the revision already', () => {
  const entries = fleet(3);
  Object.assign(entries[0]!, { outcome: 'unchanged', except: [0] });
  Object.assign(entries[1]!, { outcome: 'unchanged' });
  expect(testedInStep(entries, 0)).toEqual([entries[1]]);
  Object.assign(entries[2]!, { outcome: 'upgraded', step: 0 });
  expect(testedInStep(entries, 0)).toEqual([entries[2]]);
});

test.each([
  ['v1', 'Running', 2, 'not-started'],
  ['v1', 'Unavailable', 2, 'skipped'],
  ['v2', 'Running', 2, 'unchanged'],
  ['v2', 'Unavailable', 2, 'failed'],
  ['v2', 'Unavailable', 1, 'skipped'],
])('a tenant on %s that is %s begins a roll to v2 of %i steps as %s', (version, phase, steps, outcome) => {
  const status = { uid: 'a', pool: 'p', version, phase, settled: true, resourceGroups: {}, conditions: [] };
  const entry = { uid: 'a', from: { version }, to: { version: 'v2' } };
  expect(verdictAtStart(status as unknown as TenantStatus, entry, 'p', Array(steps).fill({})).outcome).toBe(
    outcome,
  );
});

test("a spec that was refused before the roll is not the revision's failure", () => {
  const tenant = (status: string): any => ({
    ...{ phase: 'Running', pool: 'a', version: 'v1', resourceGroups: {} },
    conditions: [{ type: 'SpecAccepted', status, reason: 'InvalidValues', message: 'no' }],
  });
  const pins = { from: { version: 'v1' }, to: { version: 'v2' } };
  const after = (before: string) => verdictAfter(tenant('False'), pins, 'a', tenant(before)).outcome;
  expect([after('False'), after('True')]).toEqual(['skipped', 'failed']);
});

test('a sample has each revision and plan before it has two of any', () => {
  const entries = fleet(6);
  entries[3]!.plan = 'large';
  entries[5]!.from = { version: 'v0' };
  expect(sampleOf(entries, [{}], 4).map(({ id }) => id)).toEqual(['t0', 't3', 't5', 't1']);
});

test.each([{ count: 1, share: '5%' }, { share: '0%' }, { share: 0.5 }, { selector: 'a=b=c' }, { sok: '1m' }])(
  'the step %j is refused',
  (step) => expect(rollStrategy.safeParse({ steps: [step] }).success).toBe(false),
);

test.each([
  ['tier=gold', true],
  ['tier == gold, region', true],
  ['tier!=gold', false],
  ['region in (us, eu),!beta', true],
  ['region notin (us,eu)', false],
])('the selector %j', (text, matches) => {
  expect(matchesSelector(parseSelector(text), { tier: 'gold', region: 'eu' })).toBe(matches);
});

test('a merge patch merges maps, replaces lists, and removes by null', () => {
  const base = { a: { b: 1, c: 2 }, list: [1, 2], text: 'x' };
  const patch = { a: { b: null, d: 3 }, list: [3], text: { e: null, f: 4 } };
  expect(mergePatch(base, patch)).toEqual({ a: { c: 2, d: 3 }, list: [3], text: { f: 4 } });
});

const sized = (name: string, storage: string) =>
  claim(name, { spec: { resources: { requests: { storage } } } });
const set = (size: string) =>
  statefulSet('db', { replicas: 2, spec: { volumeClaimTemplates: [sized('data', size)] } });

test('a size in other units is no change, and a claim of the release never shrinks', () => {
  expect(withLiveSizes(set('1024Mi'), set('1Gi'))).toEqual(set('1024Mi'));
  expect(withLiveSizes(sized('logs', '1Gi'), sized('logs', '2Gi'))).toEqual(sized('logs', '2Gi'));
});

test('a larger template grows the claims of its set, whatever their ordinal, and makes the missing ones', () => {
  const objects = [withLiveSizes(set('5Gi'), set('1Gi'))];
  const claims = [
    sized('data-db-0', '1Gi'),
    sized('data-db-7', '1Gi'),
    sized('data-db-8', '9Gi'),
    sized('data-db-x-0', '1Gi'),
  ];
  expect(claimsToGrow(objects, claims).map(({ claim }) => claim.metadata.name)).toEqual([
    'data-db-0',
    'data-db-7',
  ]);
  expect(claimsToMake(objects, claims)).toMatchObject([sized('data-db-1', '5Gi')]);
});

test("a group's outputs go by its name, and one name has one value", () => {
  const part = (group: string, ...urls: string[]) => ({
    group,
    items: urls.map((url) => ({
      place: 'a.yaml:1',
      object: configMap('a', {}, { annotations: { 'output.windlass.dev/url': url } }),
    })),
  });
  expect(outputsOf([part('', 'a'), part('olap', 'b'), part('same', 'a')], String)).toEqual({
    url: 'a',
    'olap.url': 'b',
  });
  expect(() => outputsOf([part('', 'a', 'b')], String)).toThrow('a.yaml:1: output url has another value');
});
