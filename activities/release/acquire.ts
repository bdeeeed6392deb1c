import { setTimeout as sleep } from 'node:timers/promises';
import type { Grant } from '../../model/approval/tally.js';
import { intendedInventory, refreshedInventory } from '../../model/release/inventory.js';
import { covers, isOlder, overlaps } from '../../model/release/order.js';
import { isFenced, seenBy, withPending } from '../../model/release/pending.js';
import { acquire, type Acquisition, fenced } from '../../model/release/protocol.js';
import type { Claim, Head, KeptRevision, Snapshot } from '../../model/release/record.js';
import { intentOf, nextRevision } from '../../model/release/revisions.js';
import type { Dependencies } from '../dependencies.js';
import { type Begun, heldUntil, isExempt } from '../gates/windows.js';
import { tellFollowerOfRollback } from '../follow/record.js';
import { abortSignal } from '../lifecycle.js';
import { type ApprovedPlan, authorize } from './authorize.js';
import { clockOf, type Execution } from './lease.js';
import { awaitingApproval, stateOf, supersede, type WaitingClaim } from './peers.js';
import {
  createNamespace,
  readInventory,
  readRecord,
  type ReleaseRecord,
  storeInputs,
  storeInventory,
  storeSnapshot,
  swapHead,
} from './record.js';
import { load, sweepReplaced } from './shards.js';
import { leaveTombstone, tombstoneFor } from './tombstone.js';
import { touchAll } from './touch.js';
import { withTakenOver } from '../../model/plan/handover.js';

export type LeaseAnswer =
  | Extract<Acquisition, { state: 'held' | 'stale' | 'queued' | 'superseded' }>
  | { state: 'closed'; until: string };

/**
 * Takes the lease if this run is next, and writes the inventory before anything is applied. Every other write needs the
 * lease, so windows are enforced here, and one that closes later cuts no revision short.
 */
export async function acquireLease(deps: Dependencies, input: ApprovedPlan & Begun): Promise<LeaseAnswer> {
  const execution = await authorize(deps, input);
  const { plan, cluster } = execution;
  for (;;) {
    const { record, waiting, next } = await decide(execution, input.grant);
    const until = ['revoke', 'fence', 'acquire'].includes(next.state) && (await heldUntil(deps, plan, input));
    // The next plan is blocked, and says why.
    if (until === 'never') return { state: 'stale' };
    if (until) {
      // Or the older run would be deployed too when the window opens, only to be replaced.
      for (const other of waiting)
        if (isOlder(other, plan.claim) && covers(plan.claim, other)) await supersede(deps, other, plan);
      return { state: 'closed', until };
    }
    switch (next.state) {
      case 'revoke': {
        const revoked = record && (await swapHead(cluster, record, next.head));
        if (revoked) return fencePending(execution, revoked);
        break;
      }
      case 'gone':
        await leaveTombstone(execution);
        return { state: plan.verdict === 'unchanged' ? 'held' : 'stale' };
      case 'fence':
        return record ? fencePending(execution, record) : { state: 'stale' };
      case 'acquire':
      case 'held': {
        const head = next.state === 'held' ? record?.head : await storeHead(execution, record, next.head);
        if (!head) break;
        const displaced = waiting.filter(
          (other) => isOlder(other, plan.claim) && overlaps(other, plan.claim),
        );
        const last = head.revisions.at(-1);
        for (const older of [...displaced, ...(last && isCutShort(last, plan.claim) ? [last] : [])])
          if (older.runId !== plan.claim.runId) await supersede(deps, older, plan);
        await tellFollowerOfRollback(deps, plan, head);
        return { state: 'held' };
      }
      default:
        return next;
    }
  }
}

/** Whether the revision's run may still be at work on it, in a wait or in its checks, and must now stop. */
function isCutShort(last: KeptRevision, claim: Claim): boolean {
  return (
    last.unfinished ??
    (last.verification === 'pending' && overlaps(claim, { ...claim, targets: last.targets }))
  );
}

/** Queues until no run is ahead. The plan is stale by then, so this takes nothing. */
export async function awaitLease(deps: Dependencies, input: ApprovedPlan): Promise<LeaseAnswer> {
  const execution = await authorize(deps, input);
  for (let pause = 100; ; pause = Math.min(pause * 1.3, 3000)) {
    await sleep(pause, undefined, { signal: abortSignal() });
    const { next } = await decide(execution, input.grant);
    if (next.state !== 'queued') return next.state === 'superseded' ? next : { state: 'stale' };
  }
}

async function decide(
  { deps, plan, cluster }: Execution,
  grant: Grant | undefined,
): Promise<{ record?: ReleaseRecord; waiting: WaitingClaim[]; next: Acquisition }> {
  const [record, waiting] = await Promise.all([
    readRecord(cluster, plan.release),
    awaitingApproval(deps, plan),
  ]);
  const { lease } = record?.head ?? {};
  // A paused run will not end by itself, so to queue behind it would be to wait for ever.
  const states = await Promise.all(waiting.map((claim) => stateOf(deps, claim)));
  const peers = {
    holder: lease ? await stateOf(deps, lease) : 'unknown',
    // Nor may a rollback wait for a window by queueing behind a run that does.
    awaitingApproval: waiting.filter(
      ({ held }, index) => states[index] === 'running' && !(held && isExempt(plan)),
    ),
    tombstone: await tombstoneFor({ deps, plan, cluster }, record),
  } as const;
  const intent = intentOf(plan, grant, 0);
  return { record, waiting, next: acquire(record, plan, intent, peers, clockOf(deps)) };
}

async function storeHead(
  { plan, cluster }: Execution,
  record: ReleaseRecord | undefined,
  next: Omit<Head, 'inventory'>,
): Promise<Head | undefined> {
  const { release } = plan;
  const stored = await readInventory(cluster, record);
  const seen = seenBy(plan);
  const before = withPending(withTakenOver(stored, plan.handover), record?.head.pending, (key) =>
    seen.has(key),
  );
  const entries = next.lease
    ? intendedInventory(before, plan, nextRevision(next))
    : refreshedInventory(before, plan);
  if (plan.createsNamespace) await createNamespace(cluster, release);
  for (const namespace of plan.chartNamespaces ?? [])
    await createNamespace(cluster, { ...release, namespace });
  const same = record && JSON.stringify(entries) === JSON.stringify(stored);
  const inputs = plan.operation === 'deploy' && plan.inputs;
  const head: Head = {
    ...next,
    revisions: await storeBroughtIn(cluster, plan, next),
    lease: next.lease?.intent && { ...next.lease, intent: { ...next.lease.intent, objects: entries.length } },
    inventory: same ? record.head.inventory : await storeInventory(cluster, release, next.epoch, entries),
    inputs: inputs ? await storeInputs(cluster, release, next.epoch, inputs) : next.inputs,
  };
  const written = await swapHead(cluster, record ?? { release }, head, entries);
  if (written) await sweepReplaced(cluster, record?.head, written);
  return written?.head;
}

/** The revisions that come from Helm have their objects inline, however large, for as long as a plan carries them. */
async function storeBroughtIn(
  cluster: Execution['cluster'],
  { release, handover }: Execution['plan'],
  { revisions, epoch }: Pick<Head, 'revisions' | 'epoch'>,
): Promise<KeptRevision[]> {
  const stored: KeptRevision[] = [];
  for (const revision of revisions) {
    const carried = handover?.revisions?.includes(revision) && revision.snapshot;
    const objects = carried && (await load<Snapshot>(cluster, release, carried));
    stored.push(
      objects ? { ...revision, snapshot: await storeSnapshot(cluster, release, epoch, objects) } : revision,
    );
  }
  return stored;
}

/** If another run swaps the head first, that one has done the same. */
async function fencePending(execution: Execution, record: ReleaseRecord): Promise<LeaseAnswer> {
  const pending = (record.head.pending ?? []).filter((write) => !isFenced(write)).map(({ ref }) => ref);
  await swapHead(execution.cluster, record, fenced(record.head, await touchAll(execution, pending)));
  return { state: 'stale' };
}
