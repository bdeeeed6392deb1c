import fc from 'fast-check';
import { expect, test } from 'vitest';
import { buildActivities, type Mutation } from './build.js';
import { scenario } from './scenario.js';
import { simulate } from './simulate.js';

const seed = Number(process.env.WINDLASS_PROTOCOL_SEED ?? 1);
const numRuns = Number(process.env.WINDLASS_PROTOCOL_RUNS ?? 500);

test(
  'under crashes, freezes, stalls and lost replies, on two Temporal servers, every invariant holds',
  { timeout: 600 * numRuns },
  async () => {
    const activities = await buildActivities('as it is');
    const outcomes = new Set<string | undefined>();
    await fc.assert(
      fc.asyncProperty(scenario, async (chosen) => {
        const { invariants, actors } = await simulate(activities, chosen);
        for (const { outcome } of actors) outcomes.add(outcome);
        expect(invariants.broken, invariants.trace.join('\n')).toEqual([]);
      }),
      { seed, numRuns },
    );
    expect([...outcomes]).toEqual(
      expect.arrayContaining(['succeeded', 'superseded', 'cancelled', 'Terminated', 'Fenced']),
    );
  },
);

const BUGS: [string, string, Mutation][] = [
  [
    "the record's deletion carries only a UID",
    'named',
    { file: 'activities/release/record.ts', from: 'secret, { uid, resourceVersion }', to: 'secret, { uid }' },
  ],
  [
    'a deletion carries only a UID',
    'one writer',
    { file: 'activities/release/fence.ts', from: '{ uid, resourceVersion, signal }', to: '{ uid, signal }' },
  ],
  [
    'a takeover touches nothing',
    'one writer',
    { file: 'activities/release/fence.ts', from: 'of steps)', to: 'of [])' },
  ],
  [
    'a creation that got no answer is forgotten',
    'named',
    {
      file: 'model/release/pending.ts',
      from: 'marked.filter((write) => write.entry || write.refused)',
      to: '[]',
    },
  ],
  [
    'a destroy leaves no tombstone',
    'order',
    { file: 'activities/release/commit.ts', from: 'await leaveTombstone(execution);', to: '' },
  ],
  [
    'a destroy leaves its tombstone only in its own Temporal',
    'order',
    {
      file: 'activities/release/tombstone.ts',
      from: 'leaveInCluster(cluster, plan, left).catch(unlessRefused)',
      to: 'undefined',
    },
  ],
  [
    'the hook of a lost run is not taken over',
    'hook',
    { file: 'model/release/revisions.ts', from: 'revisions.slice(finished + 1)', to: '[]' },
  ],
];

test.each(BUGS)('it is noticed if %s', { timeout: 600_000 }, async (name, invariant, mutation) => {
  const activities = await buildActivities(name, mutation);
  const holds = fc.asyncProperty(scenario, async (chosen) => {
    const { invariants } = await simulate(activities, chosen);
    return !invariants.broken.some((message) => message.startsWith(invariant));
  });
  const { failed, errorInstance } = await fc.check(holds, { seed, numRuns, endOnFailure: true });
  expect([failed, String(errorInstance)]).toEqual([true, expect.stringContaining('returning false')]);
});
