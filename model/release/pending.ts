/*
 * A request that was sent may land at any later time, and Kubernetes can make it conditional only on its own object.
 * So the record lists what a run may send requests about. Unless the run had an answer to each, the next one first
 * gives those objects a new version, on which every such request fails.
 */
import { identity, refOf } from '../kubernetes/object.js';
import { hasContents } from '../plan/contents.js';
import type { Cascade, Plan, Receipt, Write } from '../plan/plan.js';
import type { Head, InventoryEntry, Lease, PendingWrite } from './record.js';
import { handedRefs } from '../plan/handover.js';

/** Far longer than any request lives. Without an end, what was never sent would be looked for by every plan. */
const REMEMBERED_MS = 30 * 24 * 3_600_000;

/** All that is left of it is a creation, which may have arrived or may yet. */
export const isFenced = (write: PendingWrite): boolean => write.fenced === true;

/** By the identity of the object that refused its touch. */
export type Refusals = ReadonlyMap<string, string>;

const claimsOf = ({ dependents = [] }: Cascade): PendingWrite[] =>
  dependents.filter(({ action }) => action === 'delete').map(({ ref }) => ({ ref }));

/** All that a plan may write or delete. What is inside a namespace or a CRD goes by its holder's deletion. */
export function pendingOf(
  {
    writes,
    removals,
    handover,
    steps = [],
  }: Pick<Plan, 'writes' | 'removals' | 'handover'> & Partial<Pick<Plan, 'steps'>>,
  revision: number,
): PendingWrite[] {
  const stepOf = new Map<Write | undefined, number>();
  for (const [number, step] of steps.entries())
    for (const index of 'waves' in step ? step.waves.flat() : [])
      if (!stepOf.has(writes[index])) stepOf.set(writes[index], number);
  return [
    ...writes
      .filter(({ action, retainsClaims }) => action !== 'unchanged' || retainsClaims)
      .flatMap((write) => [
        {
          ref: refOf(write.object),
          entry: { group: write.group, hook: write.hook && true, since: revision },
          step: stepOf.get(write),
        },
        ...claimsOf(write),
      ]),
    ...removals
      .filter(({ action }) => action === 'delete')
      .flatMap((removal) => [{ ref: removal.ref }, ...(hasContents(removal.ref) ? [] : claimsOf(removal))]),
    ...handedRefs(handover).map((ref) => ({ ref })),
  ];
}

/** A run notes each step in its lease before it sends anything, so nothing of a later step is on its way. */
export function sentBy(pending: readonly PendingWrite[] = [], lease: Lease | undefined): PendingWrite[] {
  return pending.filter((write) => !lease || isFenced(write) || (write.step ?? 0) <= (lease.step ?? 0));
}

/**
 * Until when a request may arrive that no fence stops, and that this plan has to wait for: one about an object that
 * refused its touch and a creation that a destroy has not seen.
 */
export function requestsDue({ pending = [], lease }: Head, plan: Plan): number {
  const seen = seenBy(plan);
  const isMissed = ({ ref, entry }: PendingWrite): boolean =>
    plan.operation === 'destroy' && entry !== undefined && !seen.has(identity(ref));
  const own = lease && !lease.waiting ? lease.expiresAt : 0;
  const due = sentBy(pending, lease).filter((write) => write.refused || isMissed(write));
  return due.reduce((latest, { until = own }) => Math.max(latest, until), 0);
}

export const dueBy = (pending: readonly PendingWrite[] = [], until: number): PendingWrite[] =>
  pending.map((write) => ({ until, ...write }));

export function pendingAfterFencing(pending: readonly PendingWrite[], refused: Refusals): PendingWrite[] {
  const marked = pending.map((write) => ({
    ...write,
    fenced: true,
    refused: write.refused || refused.has(identity(write.ref)) || undefined,
  }));
  const left = marked.filter((write) => write.entry || write.refused);
  return [...new Map(left.map((write) => [identity(write.ref), write])).values()];
}

/** The fenced writes that may yet land: on an object that refused its touch, or as the creation of one not seen so far. */
export function stillOpen(
  pending: readonly PendingWrite[] = [],
  plan: Plan,
  receipt?: Receipt,
): PendingWrite[] {
  const seen = seenBy(plan, receipt);
  const since = (plan.madeAt ?? 0) - REMEMBERED_MS;
  const isOpen = ({ ref, entry, refused }: PendingWrite): boolean =>
    Boolean(seen.has(identity(ref)) ? refused : entry);
  return pending.filter((write) => isFenced(write) && isOpen(write) && (write.until ?? Infinity) > since);
}

interface RunEnd {
  receipt: Receipt;
  /** The steps in which some request got no answer. */
  unanswered: readonly number[];
  revision: number;
  refused: Refusals;
}

/** What is still pending when a run ends. */
export function pendingAfterRun(
  pending: readonly PendingWrite[],
  plan: Plan,
  { receipt, unanswered, revision, refused }: RunEnd,
): PendingWrite[] {
  const steps = unanswered.flatMap((index) => plan.steps[index] ?? []);
  const sent = new Set(steps.flatMap((step) => ('waves' in step ? step.waves.flat() : [])));
  const prunes = steps.some(({ kind }) => kind === 'prune');
  // A write that has landed has changed the version on which its own earlier copies depend.
  const writes = plan.writes.filter((write, index) =>
    sent.has(index) ? !receipt[index] : prunes && write.retainsClaims,
  );
  const displaced = new Set(writes.flatMap(({ displaces = [] }) => displaces));
  const removals = plan.removals.filter(({ ref }) => prunes || displaced.has(identity(ref)));
  const handover = steps.some(({ kind }) => kind === 'transfer' || kind === 'retire')
    ? plan.handover
    : undefined;
  const touched = pending.map((write) => ({
    ...write,
    refused: refused.has(identity(write.ref)) || undefined,
  }));
  return [...stillOpen(touched, plan, receipt), ...pendingOf({ writes, removals, handover }, revision)];
}

/** The objects that a plan has found in the cluster, or that its run has written. */
export function seenBy({ writes, removals }: Plan, receipt: Receipt = {}): Set<string> {
  return new Set([
    ...writes.filter(({ uid }, index) => uid ?? receipt[index]).map(({ object }) => identity(object)),
    ...removals.filter(({ uid }) => uid).map(({ ref }) => identity(ref)),
  ]);
}

/** The inventory, and the objects that have come, or may yet come, of a creation that was never answered. */
export function withPending(
  inventory: readonly InventoryEntry[],
  pending: readonly PendingWrite[] = [],
  exists: (key: string) => boolean = () => true,
): InventoryEntry[] {
  const listed = new Set(inventory.map(({ ref }) => identity(ref)));
  const late = pending.flatMap((write) => {
    const key = identity(write.ref);
    if (!write.entry || listed.has(key) || !exists(key)) return [];
    listed.add(key);
    return { ...write.entry, ref: write.ref };
  });
  return [...inventory, ...late];
}
