import type { Grant } from '../approval/tally.js';
import { WindlassError } from '../failure.js';
import type { Plan } from '../plan/plan.js';
import { inTargets } from '../plan/removals.js';
import { listed } from '../text/words.js';
import type { Head, KeptRevision, RevisionIntent } from './record.js';
import { chartsIn, type Versions, versionsOf } from './versions.js';

type History = Pick<Head, 'revisions'>;

/** A revision that can be applied again. A suspension is a state to leave, not one to return to. */
function isGood({ outcome, operation }: KeptRevision): boolean {
  return outcome === 'succeeded' && operation !== 'suspend';
}

export function lastGood(head: History | undefined): KeptRevision | undefined {
  return head?.revisions.findLast(isGood);
}

/** What to go back to. A revision that has yet to pass its checks serves only where there is no other. */
function lastProven(revisions: KeptRevision[]): KeptRevision | undefined {
  const good = revisions.filter(isGood);
  return good.findLast(({ verification }) => verification !== 'pending') ?? good.at(-1);
}

export function nextRevision(head: History | undefined): number {
  return (head?.revisions.at(-1)?.number ?? 0) + 1;
}

export function intentOf(plan: Plan, grant: Grant | undefined, objects: number): RevisionIntent {
  const { operation, requestedBy, approved, restores, provenance, message } = plan;
  return {
    ...{ operation, requestedBy, approved, restores, provenance, objects, message },
    ...plannedVersions(plan),
    at: new Date().toISOString(),
    planDigest: plan.digest,
    approvals: grant?.approvals ?? [],
  };
}

/** A plan with targets does not know the whole release. Readers then go by the revision's objects. */
function plannedVersions({ operation, targets, writes, charts }: Plan): Versions {
  if (targets || !['deploy', 'rollback', 'repair'].includes(operation)) return {};
  const objects = writes.map(({ object }) => object);
  return versionsOf(objects, chartsIn({ items: writes, charts }));
}

/** The revisions, with one for the run that holds the lease and will never record its own. */
export function withUnfinished(
  head: Head,
  outcome: 'interrupted' | 'superseded' = 'interrupted',
): KeptRevision[] {
  if (!head.lease) return head.revisions;
  const { id, runId, epoch, targets, startedAt, intent } = head.lease;
  const unfinished: KeptRevision = {
    ...{ operation: 'deploy', planDigest: '', approvals: [], provenance: {}, objects: 0 },
    at: new Date(startedAt).toISOString(),
    ...intent,
    ...{ id, runId, epoch, targets },
    number: nextRevision(head),
    outcome,
    unfinished: true,
  };
  return [...head.revisions, unfinished];
}

/** The runs that have begun to write a group since the last one that recorded its outcome. */
export function unfinishedRuns(head: Head | undefined, group: string | undefined): string[] {
  const revisions = (head ? withUnfinished(head) : []).filter(({ targets }) => inTargets({ group }, targets));
  const finished = revisions.findLastIndex(
    ({ outcome, unfinished }) => !unfinished && outcome !== 'interrupted',
  );
  return revisions.slice(finished + 1).map(({ runId }) => runId);
}

/** For how many milliseconds the last revision has stood. Another worker's clock may be ahead. */
export function ageOf(head: History | undefined, now: number): number | undefined {
  const last = head?.revisions.at(-1);
  return last && Math.max(0, now - Date.parse(last.at));
}

/**
 * Whether the last run that wrote each of these groups also finished its work. If not, even an unchanged bundle has
 * work to do.
 */
export function isSettled(head: Head | undefined, targets?: readonly string[]): boolean {
  if (!head || head.lease || head.revisions.length === 0) return false;
  // Undefined stands for all that no run has targeted by name.
  const groups = targets ?? [undefined, ...head.revisions.flatMap((revision) => revision.targets ?? [])];
  return groups.every((group) => {
    const last = head.revisions.findLast((revision) => inTargets({ group }, revision.targets));
    return !last || isGood(last);
  });
}

/** Whether the last run that wrote, whatever its targets, also finished its work. */
export function endedWell({ revisions, lease }: Head): boolean {
  const last = revisions.at(-1);
  return last !== undefined && isGood(last) && !lease;
}

/** A repair or a clerical revision changes nothing of substance, so it is not a step to go back from. */
export function isStep({ operation, clerical }: KeptRevision): boolean {
  return operation !== 'repair' && !clerical;
}

/** One step back: the good revision before what runs now, or the goal of a rollback that did not get there. */
function stepBack(head: Head, good: KeptRevision[]): KeptRevision | undefined {
  const running = good.findLast(isStep);
  if (endedWell(head)) return lastProven(good.filter(({ number }) => number < (running?.number ?? 0)));
  const last = head.revisions.at(-1);
  const unfinished = last?.operation === 'rollback' && !isGood(last) && !last.targets;
  return good.find(({ number }) => unfinished && number === last.restores) ?? lastProven(good);
}

/** The history of some groups alone: a run that wrote none of them is no step, and one that wrote all is a whole one. */
function historyOf(head: Head, groups: readonly string[]): Head {
  const revisions = head.revisions.flatMap((revision) => {
    const written = groups.filter((group) => inTargets({ group }, revision.targets));
    if (written.length === 0) return [];
    return written.length === groups.length ? { ...revision, targets: undefined } : revision;
  });
  return { ...head, revisions };
}

/** Revision `to`, or else one step back for these targets. */
export function rollbackTarget(head: Head, to?: number, targets?: readonly string[]): KeptRevision {
  const good = head.revisions.filter(isGood);
  const own = targets ? historyOf(head, targets) : head;
  const target =
    to === undefined ? stepBack(own, own.revisions.filter(isGood)) : good.find(({ number }) => number === to);
  if (target) return target;
  const wanted = to === undefined ? 'no earlier good revision' : `no good revision ${to}`;
  const numbers = good.map(({ number }) => String(number));
  const kept = good.length > 0 ? `the good ones are ${listed(numbers, 20)}` : 'it has none';
  throw new WindlassError('NotFound', `the release has ${wanted} to roll back to: ${kept}`);
}

/**
 * Where a run's own deploy is rolled back to. That need not be the last good revision: a run with other targets may
 * have written since, and the deploy itself counts as good if it failed only the check after its soak.
 */
export function goodBefore({ revisions }: History, runId: string): KeptRevision | undefined {
  const own = revisions.findIndex((revision) => revision.runId === runId);
  return own < 0 ? undefined : lastProven(revisions.slice(0, own));
}

/** Whether restoring this revision takes back the deploy that `failed` planned, and its run has done nothing since. */
export function takesBack(head: History, failed: Pick<Plan, 'claim' | 'epoch'>, restores?: number): boolean {
  const { runId } = failed.claim;
  const own = head.revisions.filter((revision) => revision.runId === runId);
  const before = goodBefore(head, runId);
  return own.length === 1 && own[0]?.epoch === failed.epoch + 1 && !!before && before.number === restores;
}

/** A deploy that its own run rolled back is nothing to return to, though it was healthy when it was recorded. */
export function disowned(revisions: KeptRevision[], runId: string): KeptRevision[] {
  return revisions.map((revision) =>
    revision.runId === runId ? { ...revision, outcome: 'failed' } : revision,
  );
}

/**
 * An import changes nothing that runs, so it takes no number, and neither do its tries before. Helm's last revision
 * names the run and its approvals instead.
 */
export function imported(
  revisions: KeptRevision[],
  { id, runId, epoch, planDigest, approvals, message }: KeptRevision,
): KeptRevision[] {
  const helms = revisions.filter(({ operation }) => operation !== 'import');
  return helms.map((revision) =>
    revision === helms.at(-1)
      ? { ...revision, id, runId, epoch, planDigest, approvals, message: message ?? revision.message }
      : revision,
  );
}

/** The newest `keep` revisions, and the last good one and the last proven one, however many failures followed. */
export function trimmed(revisions: KeptRevision[], keep: number): KeptRevision[] {
  const needed = [lastGood({ revisions }), lastProven(revisions)];
  return revisions.filter((revision, index) => index >= revisions.length - keep || needed.includes(revision));
}
