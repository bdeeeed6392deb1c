/*
 * Who may write a release, and when. Each transition takes the head as it was read, and gives the head that is to
 * replace it by compare-and-swap. Time and Temporal's answers only decide when a lease may be taken: whatever they
 * say, the swap and the fence keep a single writer. test/protocol explores this under faults.
 *
 *            acquire                 renew
 *    free ------------> writing <-------------> waiting --- acquire, by a newer run ---> writing
 *     ^ ^                |   |                     |
 *     | '---- commit ----|---|---------------------'
 *     |                  |   '--- erase ---> no record
 *     '--- fenced <--- revoked, by another run, once the holder is dead
 */
import { rulesMeanwhile } from '../approval/stored.js';
import { identity } from '../kubernetes/object.js';
import { impactOf } from '../plan/changes.js';
import type { Plan } from '../plan/plan.js';
import { following } from './following.js';
import { A_DESTROY, covers, isOlder, overlaps, overtaker, type Tombstone, withLanded } from './order.js';
import {
  dueBy,
  isFenced,
  pendingAfterFencing,
  pendingOf,
  type Refusals,
  requestsDue,
  seenBy,
  sentBy,
  stillOpen,
} from './pending.js';
import {
  type Claim,
  type Head,
  type KeptRevision,
  type Lease,
  RECORD_FORMAT,
  type RevisionIntent,
} from './record.js';
import { disowned, imported, nextRevision, trimmed, withUnfinished } from './revisions.js';
import { verificationAfter } from './verification.js';
import { erases } from '../render/bundle.js';

/** A record as one read found it. Epochs count from 1 again after a destroy, so the UID is part of its version. */
export interface RecordState {
  uid?: string;
  head: Head;
}

export interface Clock {
  now: number;
  leaseMs: number;
}

/** What Temporal says of the release's other runs. */
export interface Peers {
  /** The run that holds the lease. One of another Temporal is `unknown`. */
  holder: 'running' | 'paused' | 'closed' | 'unknown';
  /** The runs that wait for approval, as far as Temporal's list shows them yet. */
  awaitingApproval: readonly Claim[];
  /** Of the last destroy. It matters only where there is no record, or not the one that the plan saw. */
  tombstone?: Tombstone;
}

export type Acquisition =
  | { state: 'superseded'; by: string }
  /** With `ended`, only the last requests of that run are waited for. */
  | { state: 'queued'; behind: string; ended?: boolean }
  /** Another destroy has been first. This one only leaves its tombstone. */
  | { state: 'gone' }
  /** The record has moved since the plan was made. */
  | { state: 'stale' }
  /** An earlier attempt has acquired it. */
  | { state: 'held' }
  /** Store this head, which ends a dead run's lease, and go on as for `fence`. */
  | { state: 'revoke'; head: Head }
  /** Make the pending writes of earlier runs fail, store `fenced`, and plan again. */
  | { state: 'fence' }
  | { state: 'acquire'; head: Omit<Head, 'inventory'> };

/** The part of a plan that says which state of the record it was made against. */
export function versionOf(
  record: RecordState | undefined,
  claim: Claim,
): Pick<Plan, 'epoch' | 'recordUid' | 'sawLease' | 'sawStep' | 'sawDestroy'> {
  const { epoch = 0, lease } = record?.head ?? {};
  return {
    epoch,
    recordUid: record?.uid,
    sawLease: lease !== undefined,
    sawStep: lease?.waiting ? lease.step : undefined,
    sawDestroy: (lease && erases(lease.intent?.operation) && isOlder(lease, claim)) || undefined,
  };
}

/**
 * The newer run after which this plan may no longer land. A record that has gone since the plan saw it was destroyed,
 * perhaps from another Temporal. That destroy counts as newer unless it is known to be older.
 */
export function supersededBy(
  record: RecordState | undefined,
  plan: Pick<Plan, 'claim' | 'recordUid' | 'sawDestroy'>,
  tombstone: Tombstone | undefined,
): string | undefined {
  const newer = overtaker(plan.claim, [
    ...(record?.head.landed ?? []),
    ...(tombstone ? [tombstone.claim] : []),
  ]);
  if (newer) return newer.id;
  const erased = plan.recordUid !== undefined && plan.recordUid !== record?.uid;
  return erased && !plan.sawDestroy && tombstone?.recordUid !== plan.recordUid ? A_DESTROY : undefined;
}

/** A run's epoch is the one after that which its plan saw. */
export function holds(head: Head | undefined, plan: Plan): head is Head & { lease: Lease } {
  return head?.lease?.runId === plan.claim.runId && head.lease.epoch === plan.epoch + 1;
}

/** No lock outlives its workflow. A run that is open loses it too, once no worker has renewed it for long. */
export function isAlive({ expiresAt }: Lease, holder: Peers['holder'], { now, leaseMs }: Clock): boolean {
  if (holder === 'unknown') return now < expiresAt;
  return holder === 'running' && now < expiresAt + 2 * leaseMs;
}

/** An unchanged plan takes an epoch too, though no lease: older requests must not land after it. */
export function acquire(
  record: RecordState | undefined,
  plan: Plan,
  intent: RevisionIntent,
  peers: Peers,
  clock: Clock,
): Acquisition {
  const { claim } = plan;
  const { head } = record ?? {};
  if (holds(head, plan)) return { state: 'held' };
  const by = supersededBy(record, plan, peers.tombstone);
  if (by) return { state: 'superseded', by };

  const lease = head?.lease;
  const alive = lease !== undefined && lease.runId !== claim.runId && isAlive(lease, peers.holder, clock);
  const ahead = alive && !yieldsTo(lease, claim) ? lease : olderChange(claim, peers.awaitingApproval);
  if (ahead) return { state: 'queued', behind: ahead.id };
  if (isStale(record, plan)) return { state: 'stale' };
  if (!head && erases(plan.operation)) return { state: 'gone' };
  const due = head ? requestsDue(head, plan) : 0;
  if (clock.now < due) return { state: 'queued', behind: head?.landed.at(-1)?.id ?? claim.id, ended: true };
  if ((plan.madeAt ?? due) < due) return { state: 'stale' };

  if (head && lease && !lease.waiting) {
    const pending = dueBy(sentBy(head.pending, lease), lease.expiresAt);
    return { state: 'revoke', head: { ...head, lease: undefined, pending, revisions: withUnfinished(head) } };
  }
  // A holder that waits has had an answer to every request that it sent.
  if (!lease && head?.pending?.some((write) => !isFenced(write))) return { state: 'fence' };

  const epoch = plan.epoch + 1;
  const own = head ? withUnfinished(head, alive ? 'superseded' : 'interrupted') : [];
  const revisions = [...own, ...(plan.handover?.revisions ?? [])];
  const writes = plan.verdict !== 'unchanged';
  return {
    state: 'acquire',
    head: {
      format: RECORD_FORMAT,
      origin: plan.origin,
      epoch,
      lease: writes ? { ...claim, epoch, intent, expiresAt: clock.now + clock.leaseMs } : undefined,
      landed: withLanded(head?.landed ?? (peers.tombstone ? [peers.tombstone.claim] : []), claim),
      pending: [...stillOpen(head?.pending, plan), ...pendingOf(plan, nextRevision({ revisions }))],
      inputs: head?.inputs,
      promotion: plan.promoteFrom
        ? { environment: plan.provenance.environment ?? '', from: plan.promoteFrom }
        : head?.promotion,
      ...following(head, plan, clock.now),
      stack: plan.operation === 'deploy' ? plan.stack?.id : head?.stack,
      revisions,
      rules: plan.ruleChange ? rulesMeanwhile(plan.ruleChange) : head?.rules,
    },
  };
}

/** A live run gives way only while it waits for health, so that no apply and no migration is cut short. */
function yieldsTo(lease: Lease, claim: Claim): boolean {
  return lease.waiting === true && isOlder(lease, claim) && covers(claim, lease);
}

/** To overtake a waiting run that we do not cover would forbid it to land, and so lose the rest of its change. */
function olderChange(claim: Claim, awaitingApproval: readonly Claim[]): Claim | undefined {
  return awaitingApproval.find(
    (other) => isOlder(other, claim) && overlaps(claim, other) && !covers(claim, other),
  );
}

function isStale(record: RecordState | undefined, plan: Plan): boolean {
  const now = versionOf(record, plan.claim);
  return (['epoch', 'recordUid', 'sawLease', 'sawStep'] as const).some((key) => now[key] !== plan[key]);
}

/** Once no pending write can land any more. One may have landed just before, so every plan so far is stale. */
export function fenced(head: Head, refused: Refusals): Head {
  return { ...head, epoch: head.epoch + 1, pending: pendingAfterFencing(head.pending ?? [], refused) };
}

/**
 * Confirms the lease for one step of the plan. The lease names the step, so that a newer run can tell when its holder
 * only waits, and so that a worker which wakes in an earlier step is refused.
 */
export function renew(
  head: Head | undefined,
  plan: Plan,
  step: number,
  { now, leaseMs }: Clock,
): { state: 'lost' | 'held' } | { state: 'renew'; head: Head } {
  if (!holds(head, plan) || step < (head.lease.step ?? 0)) return { state: 'lost' };
  const { lease } = head;
  const waiting = plan.steps[step]?.kind === 'wait' || undefined;
  const current = step === (lease.step ?? 0) && waiting === lease.waiting;
  if (current && lease.expiresAt - now > (leaseMs * 2) / 3) return { state: 'held' };
  return { state: 'renew', head: { ...head, lease: { ...lease, step, waiting, expiresAt: now + leaseMs } } };
}

/** The revision of this plan, whether its run recorded it or the run that took its lease did. */
export function revisionOf(head: Head | undefined, { claim, epoch }: Plan): KeptRevision | undefined {
  return head?.revisions.find((revision) => revision.runId === claim.runId && revision.epoch === epoch + 1);
}

/** Adds the revision, and gives the lease back. Undefined if the lease is lost. */
export function commit(
  head: Head | undefined,
  plan: Plan,
  ending: Pick<Head, 'inventory' | 'pending'> & {
    revision: RevisionIntent & Pick<KeptRevision, 'outcome' | 'snapshot'>;
  },
): Head | undefined {
  if (!holds(head, plan)) return undefined;
  const { id, runId } = plan.claim;
  const { targets, clerical, ruleChange } = plan;
  const revision = {
    ...ending.revision,
    id,
    runId,
    targets,
    clerical,
    verification:
      ending.revision.outcome === 'succeeded' ? verificationAfter(head.revisions, plan) : undefined,
    epoch: head.epoch,
    number: nextRevision(head),
  };
  // A run that writes nothing asks nobody, so it may not shorten the history either.
  const keep = Math.max(plan.options.keepRevisions, impactOf(plan).writes ? 0 : head.revisions.length);
  const earlier = plan.undoes ? disowned(head.revisions, runId) : head.revisions;
  const imports = plan.operation === 'import' && revision.outcome === 'succeeded';
  return {
    ...head,
    lease: undefined,
    inventory: ending.inventory,
    pending: dueBy(ending.pending, head.lease.expiresAt),
    revisions: imports ? imported(earlier, revision) : trimmed([...earlier, revision], keep),
    promotion:
      revision.outcome === 'succeeded' && plan.operation === 'deploy' && !plan.promoteFrom
        ? undefined
        : head.promotion,
    rules: revision.outcome === 'succeeded' && ruleChange ? ruleChange.after : head.rules,
  };
}

/**
 * The last head of a destroyed release: it names no shard, so that those can go first, and keeps the lease, so that
 * whoever comes before its deletion changes it and makes that fail. Undefined if the lease is lost.
 */
export function erase(head: Head | undefined, plan: Plan, empty: Head['inventory']): Head | undefined {
  if (!holds(head, plan)) return undefined;
  const lease = { ...head.lease, step: plan.steps.length, waiting: undefined };
  return { ...head, lease, inventory: empty, inputs: undefined, revisions: [] };
}

/** While an earlier run's creation may yet arrive, a destroy leaves this in place of no record, to name its object. */
export function remnant(
  { format, origin, epoch, landed, inventory, pending }: Head,
  plan: Plan,
): Head | undefined {
  const seen = seenBy(plan);
  const unseen = stillOpen(pending, plan).filter(({ ref }) => !seen.has(identity(ref)));
  return unseen.length > 0 && plan.operation !== 'forget'
    ? { format, origin, epoch, landed, inventory, pending: unseen, revisions: [] }
    : undefined;
}

export const isRemnant = ({ lease, revisions }: Head): boolean => !lease && revisions.length === 0;
