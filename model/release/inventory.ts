import { identity, type KubeObject, refOf } from '../object.js';
import { isJob } from '../plan/hooks.js';
import { isOwnedBy } from '../plan/ownership.js';
import type { Plan, Receipt, Write } from '../plan/plan.js';
import type { InventoryEntry } from './record.js';

type Planned = Pick<Plan, 'release' | 'writes' | 'removals'>;

const indexed = (entries: readonly InventoryEntry[]): Map<string, InventoryEntry> =>
  new Map(entries.map((entry) => [identity(entry.ref), entry]));

function entryFor({ object, group, hook }: Write, since: number, old?: InventoryEntry): InventoryEntry {
  return { ref: refOf(object), group, hook: hook ? true : undefined, since: old?.since ?? since };
}

/** Old and new together, before the first apply: whatever happens next, nothing is left that no record names. */
export function intendedInventory(
  before: readonly InventoryEntry[],
  plan: Planned,
  revision: number,
): InventoryEntry[] {
  const entries = indexed(before);
  for (const write of plan.writes) {
    const key = identity(write.object);
    // The UID is about to change for some, and the hashes for all.
    if (write.action !== 'unchanged') entries.set(key, entryFor(write, revision, entries.get(key)));
  }
  return [...entries.values()];
}

/** After an unchanged plan: the hashes that its dry runs confirmed, so that the next plan can do without them. */
export function refreshedInventory(before: readonly InventoryEntry[], plan: Planned): InventoryEntry[] {
  const entries = indexed(before);
  for (const { object, group, uid, rendered, live } of plan.writes) {
    const old = entries.get(identity(object));
    if (live)
      entries.set(identity(object), { since: 0, ...old, ref: refOf(object), group, uid, rendered, live });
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

/** The objects whose fate only the cluster knows: writes without a receipt, deletions, Jobs and hooks. */
export function inDoubt(plan: Planned, receipt: Receipt): KubeObject[] {
  const doubtful = (write: Write, index: number): boolean =>
    isJob(write.object) || write.hook !== undefined || (write.action !== 'unchanged' && !receipt[index]);
  const deletions = plan.removals
    .filter(({ action }) => action === 'delete')
    .map(({ ref }) => ref as KubeObject);
  return [...plan.writes.filter(doubtful).map(({ object }) => object), ...deletions];
}

/** What the release owns once a run has ended, however it ended. */
export function finalInventory(
  before: readonly InventoryEntry[],
  plan: Planned,
  after: Aftermath,
): InventoryEntry[] {
  const entries = indexed(before);
  const doubted = new Set(inDoubt(plan, after.receipt).map(identity));
  for (const [index, write] of plan.writes.entries()) {
    const key = identity(write.object);
    const old = entries.get(key);
    const known = write.action === 'unchanged' ? { uid: write.uid, live: write.live } : after.receipt[index];
    const entry = {
      ...entryFor(write, after.revision, old),
      ...(known && { ...known, rendered: write.rendered }),
    };
    const live = after.live.get(key);
    if (write.action === 'unchanged' && !write.awaited && (write.hook || !write.uid || !write.live)) continue;
    if (!doubted.has(key)) entries.set(key, entry);
    else if (!live || !isOwnedBy(live, plan.release)) entries.delete(key);
    else
      entries.set(key, {
        ...entry,
        uid: live.metadata.uid,
        finished: (known && after.finished(live)) || undefined,
      });
  }
  for (const { ref, action, uid } of plan.removals) {
    const live = after.live.get(identity(ref));
    const deleted =
      action === 'delete' &&
      (live?.metadata.uid !== uid || (after.succeeded && live?.metadata.deletionTimestamp));
    if (deleted || action === 'forget') entries.delete(identity(ref));
  }
  return [...entries.values()];
}
