import * as z from 'zod';
import { identity, refOf } from '../kubernetes/object.js';
import { handlingOf, isHook, isTestHook, runsToEnd } from '../plan/hooks.js';
import { withDistinctJobs } from '../plan/namesakes.js';
import type { Item } from '../render/bundle.js';
import { artifactRef } from '../run/artifact.js';
import type { InventoryEntry } from './record.js';
import { release } from './release.js';

export const testOutcome = z.object({
  object: z.string(),
  /** As in Helm, the first failure ends the tests. */
  outcome: z.enum(['passed', 'failed', 'not-run']),
  message: z.string().optional(),
  /** In the report only, never in history. */
  events: z.array(z.string()).optional(),
  logs: z.string().optional(),
});
export type TestOutcome = z.infer<typeof testOutcome>;

export const clusterTests = z.object({
  cluster: z.string(),
  /** The revision whose hooks were run. */
  revision: z.int(),
  passed: z.boolean(),
  tests: z.array(testOutcome),
  report: artifactRef.optional(),
});
export type ClusterTests = z.infer<typeof clusterTests>;

/** The result of the `testRelease` workflow. */
export const testResult = z.object({ release, passed: z.boolean(), clusters: z.array(clusterTests) });
export type TestResult = z.infer<typeof testResult>;

/** A revision's test hooks in the order of other hooks. One that is also an ordinary object is there already. */
export function testsOf(items: readonly Item[]): Item[] {
  const distinct = withDistinctJobs(items);
  const ordinary = new Set(distinct.flatMap(({ object }) => (isHook(object) ? [] : identity(object))));
  const weight = ({ object }: Item): number => handlingOf(object).weight;
  const runs = ({ object }: Item): number => Number(runsToEnd(object));
  const name = ({ object }: Item): string => object.metadata.name;
  return distinct
    .filter(({ object }) => isTestHook(object) && !ordinary.has(identity(object)))
    .sort((a, b) => weight(a) - weight(b) || runs(a) - runs(b) || (name(a) < name(b) ? -1 : 1));
}

/** The inventory with the tests in it, so that a destroy finds them. They are made anew, and so have no UID there. */
export function withTests(
  inventory: readonly InventoryEntry[],
  tests: readonly Item[],
  revision: number,
): InventoryEntry[] {
  const entries = new Map(inventory.map((entry) => [identity(entry.ref), entry]));
  for (const { object, group } of tests) {
    const entry = entries.get(identity(object)) ?? { ref: refOf(object), group, hook: true, since: revision };
    entries.set(identity(object), { ...entry, uid: undefined });
  }
  return [...entries.values()];
}
