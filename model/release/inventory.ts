import { identity, type KubeObject, type ObjectRef, refOf } from '../kubernetes/object.js';
import { isJob, isSpent, runsToEnd } from '../plan/hooks.js';
import { isOwnedBy } from '../plan/ownership.js';
import type { Plan, Receipt, Removal, Write } from '../plan/plan.js';
import { hasKeepMark } from '../plan/protected.js';
import type { CleanUp, InventoryEntry } from './record.js';

type InventoryPlan = Pick<Plan, 'release' | 'writes' | 'removals'>;

const indexed = (entries: readonly InventoryEntry[]): Map<string, InventoryEntry> =>
  new Map(entries.map((entry) => [identity(entry.ref), entry]));

function entryFor(
  { object, group, hook, uid, adopts, fromHelm, chartPart, upgrade }: Write,
  revision: number,
  old?: InventoryEntry,
  succeeded = false,
): InventoryEntry {
  // No rollback may remove what was there before the release listed it.
  const since = adopts && !fromHelm ? 0 : (old?.since ?? (uid ? 0 : revision));
  // What a hook has made stays when its chart is pruned, and so says nothing of the chart.
  const ofChart = chartPart !== undefined && (!hook || isSpent(object));
  const installed = (ofChart && (succeeded || upgrade || old?.installed)) || undefined;
  return {
    ref: refOf(object),
    group,
    hook: hook ? true : undefined,
    keep: hasKeepMark(object) || undefined,
    installed,
    templated: chartPart === 'chart' || undefined,
    since,
  };
}

/** The groups of the charts that are installed, though they may have left the source since. */
export function installedCharts(entries: Iterable<InventoryEntry>): Set<string | undefined> {
  return new Set([...entries].filter(({ installed }) => installed).map(({ group }) => group));
}

export function cleanUpOf({ ttl, hook, gates }: Write): CleanUp | undefined {
  return ttl !== undefined || hook ? { ttl, deleteOn: hook?.deleteOn, gates } : undefined;
}

/** Old and new together, before the first apply: whatever happens next, nothing is left that no record names. */
export function intendedInventory(
  before: readonly InventoryEntry[],
  plan: InventoryPlan & Pick<Plan, 'claim'>,
  revision: number,
): InventoryEntry[] {
  const entries = indexed(before);
  for (const write of plan.writes) {
    const key = identity(write.object);
    if (write.action === 'unchanged' || write.standsIn) continue;
    const { hookKeys: keys } = write;
    const old = entries.get(key)?.attempt;
    const earlier = old?.keys.some((each) => keys?.includes(each))
      ? [...(old.earlier ?? []), old.runId]
      : undefined;
    const attempt = keys && { runId: plan.claim.runId, keys, earlier, cleanUp: cleanUpOf(write) };
    // The UID is about to change for some, and the hashes for all.
    entries.set(key, { ...entryFor(write, revision, entries.get(key)), attempt });
  }
  return [...entries.values()];
}

/**
 * Whether a new manifest says what someone has already changed by hand. There is nothing to apply, but without a new
 * revision that change would count as drift, and a repair or a rollback would undo it.
 */
export function catchesUp(
  inventory: ReadonlyMap<string, InventoryEntry>,
  { writes }: InventoryPlan,
): boolean {
  return writes.some(({ object, rendered, live }) => {
    const entry = inventory.get(identity(object));
    return live !== undefined && entry?.live !== live && entry?.rendered !== rendered;
  });
}

/** After an unchanged plan: the hashes that its dry runs confirmed, so that the next plan can do without them. */
export function refreshedInventory(before: readonly InventoryEntry[], plan: InventoryPlan): InventoryEntry[] {
  const entries = indexed(before);
  for (const { object, group, uid, rendered, live } of plan.writes) {
    const old = entries.get(identity(object));
    const keep = hasKeepMark(object) || undefined;
    if (live)
      entries.set(identity(object), {
        since: 0,
        ...old,
        ref: refOf(object),
        group,
        keep,
        uid,
        rendered,
        live,
      });
  }
  for (const { ref, action } of plan.removals) if (action === 'forget') entries.delete(identity(ref));
  return [...entries.values()];
}

export interface Aftermath {
  receipt: Receipt;
  /** The live state of all that `inDoubt` named. */
  live: Map<string, KubeObject>;
  finished(job: KubeObject): boolean;
  revision: number;
  /** If not, an object that a finalizer still holds stays listed, so that the next run waits for it too. */
  succeeded: boolean;
}

function isDoubtful({ object, hook, action }: Write, receipt: Receipt[number] | undefined): boolean {
  return isJob(object) || hook !== undefined || (action !== 'unchanged' && !receipt);
}

/** The objects whose fate only the cluster knows: writes without a receipt, deletions, Jobs and hooks. */
export function inDoubt(plan: InventoryPlan, receipt: Receipt): ObjectRef[] {
  const writes = plan.writes.filter((write, index) => isDoubtful(write, receipt[index]));
  const deletions = plan.removals.filter(({ action }) => action === 'delete');
  return [...writes.map(({ object }) => object), ...deletions.map(({ ref }) => ref)];
}

/** What the release owns once a run has ended, however it ended. */
export function finalInventory(
  before: readonly InventoryEntry[],
  plan: InventoryPlan,
  after: Aftermath,
): InventoryEntry[] {
  const entries = indexed(before);
  for (const [index, write] of plan.writes.entries()) {
    // A hook that did not run, or a Job that its TTL has removed: the entry says all that is known.
    if (write.action === 'unchanged' && !write.startedBy && (write.hook || !write.uid)) continue;
    if (write.standsIn) continue;
    const key = identity(write.object);
    const entry = entryAfter(write, after.receipt[index], entries.get(key), plan.release, after);
    if (entry) entries.set(key, entry);
    else entries.delete(key);
  }
  for (const removal of plan.removals)
    if (isGone(removal, plan.release, after)) entries.delete(identity(removal.ref));
  return [...entries.values()];
}

/** Undefined when the release turns out not to have the object. */
function entryAfter(
  write: Write,
  receipt: Receipt[number] | undefined,
  old: InventoryEntry | undefined,
  release: InventoryPlan['release'],
  after: Aftermath,
): InventoryEntry | undefined {
  const applied = write.action === 'unchanged' ? { uid: write.uid, live: write.live } : receipt;
  const entry = entryFor(write, after.revision, old, after.succeeded);
  if (applied) Object.assign(entry, { uid: applied.uid, live: applied.live, rendered: write.rendered });
  if (receipt?.existed) entry.since = 0;
  if (!isDoubtful(write, receipt)) return entry;

  const live = after.live.get(identity(write.object));
  if (live && isOwnedBy(live, release)) {
    const finished = applied && after.finished(live);
    // With its hash on record, a migration that failed would pass for one that needs no other try.
    const unproven = write.hook && runsToEnd(live) && !finished && !after.succeeded;
    const rendered = unproven ? undefined : entry.rendered;
    return { ...entry, rendered, uid: live.metadata.uid, finished: finished || undefined };
  }
  // A cleaner may have taken a Job that has ended. To forget it would run it again.
  const ranAndWent = applied && !live && isJob(write.object) && (after.succeeded || !write.gates);
  return ranAndWent ? { ...entry, finished: true } : undefined;
}

function isGone({ ref, action, uid }: Removal, release: InventoryPlan['release'], after: Aftermath): boolean {
  if (action !== 'delete') return action === 'forget';
  const live = after.live.get(identity(ref));
  if (!live || live.metadata.uid !== uid || !isOwnedBy(live, release)) return true;
  return after.succeeded && live.metadata.deletionTimestamp !== undefined;
}
