import * as z from 'zod';
import type { Claim } from './record.js';

/** Whether the first run was asked for before the second. The run id settles a tie, the same way everywhere. */
export function isOlder(a: Claim, b: Claim): boolean {
  return a.startedAt === b.startedAt ? a.runId < b.runId : a.startedAt < b.startedAt;
}

export function covers({ targets }: Claim, other: Claim): boolean {
  return !targets || (other.targets?.every((target) => targets.includes(target)) ?? false);
}

export function overlaps(a: Claim, b: Claim): boolean {
  return !a.targets || !b.targets || a.targets.some((target) => b.targets?.includes(target));
}

/** A newer request that has written some of what this one writes. */
export function overtaker(me: Claim, landed: readonly Claim[]): Claim | undefined {
  return landed.find((claim) => isOlder(me, claim) && overlaps(me, claim));
}

/** `landed` once a run has begun to write: the claims that it covers say nothing more. */
export function withLanded(landed: readonly Claim[], me: Claim): Claim[] {
  return [...landed.filter((claim) => !covers(me, claim)), me];
}

/** What a destroy leaves, since it leaves no record: its place in line, and which record it erased. */
export const tombstone = z.object({
  claim: z.object({ id: z.string(), runId: z.string(), startedAt: z.number() }),
  recordUid: z.string().optional(),
});
export type Tombstone = z.infer<typeof tombstone>;

/** Stands for a destroy of which nothing is known, but that the record is gone. */
export const A_DESTROY = 'a destroy';

/** The argument of the `supersede` signal: the newer run's workflow id, and the cluster in which it holds the lease. */
export const supersession = z.object({
  by: z.string().min(1).max(1000),
  clusterId: z.string(),
  release: z.string().optional(),
});

/** How the reason begins with which a paused run is terminated. The newer run's id follows. */
export const SUPERSEDED_BY = 'Superseded by ';

/** The memo of a run that waits for approval or for a window. It holds no lease, so this is how newer runs learn of it. */
export const waitingMemo = z.object({
  clusterIds: z.array(z.string()),
  /** Those of a stack, which the memo names in their place. */
  releases: z.array(z.string()).optional(),
  startedAt: z.number(),
  targets: z.array(z.string()).optional(),
  /** It waits for a window. */
  held: z.boolean().optional(),
});
export type WaitingMemo = z.infer<typeof waitingMemo>;
