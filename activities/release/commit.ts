import type { Grant } from '../../model/approval/tally.js';
import { WindlassError } from '../../model/failure.js';
import { identity, type KubeObject } from '../../model/kubernetes/object.js';
import { endOf } from '../../model/plan/jobs.js';
import type { Receipt, StepResult } from '../../model/plan/plan.js';
import { mayYetArrive, notRestored, notTakenBack } from '../../model/plan/release-findings.js';
import { isHome, reachOf } from '../../model/plan/removals.js';
import { finalInventory, inDoubt } from '../../model/release/inventory.js';
import { pendingAfterRun } from '../../model/release/pending.js';
import type { Promotable } from '../../model/release/promotable.js';
import { commit, erase, holds, isRemnant, remnant, revisionOf } from '../../model/release/protocol.js';
import type { RecordedOutcome, Stored } from '../../model/release/record.js';
import { goodBefore, intentOf, lastGood, nextRevision } from '../../model/release/revisions.js';
import { type Bundle, erases } from '../../model/render/bundle.js';
import { chartsAfter } from '../../model/render/charts.js';
import { heldBy } from '../../model/render/ciphertext.js';
import type { ArtifactRef } from '../../model/run/artifact.js';
import type { Failure } from '../../model/run/status.js';
import { resultOf, type Writer } from '../apply/writer.js';
import type { Dependencies } from '../dependencies.js';
import { isApiError } from '../kubernetes/api-error.js';
import { scopeItems } from '../plan/scope.js';
import { type ApprovedPlan, authorize, ownPlan } from './authorize.js';
import { cleanUpJobs } from './clean-up.js';
import { Fence } from './fence.js';
import { confirmLease, type Execution, leaseLost } from './lease.js';
import {
  deleteHead,
  readInventory,
  readRecord,
  readSnapshot,
  type ReleaseRecord,
  storeInventory,
  storeSnapshot,
  swapHead,
} from './record.js';
import { sweepReplaced, sweepShards } from './shards.js';
import { leaveTombstone } from './tombstone.js';
import { touchAgain } from './touch.js';

export interface CommitInput extends ApprovedPlan {
  outcome: RecordedOutcome;
  receipts: ArtifactRef[];
  /** The steps in which some request got no answer. */
  unanswered?: number[];
}

export interface Committed {
  /** The record's word, which counts: a wait may have ended well on the rollout of the run that took the lease. */
  outcome: RecordedOutcome;
  supersededBy?: string;
  /** Left out after a destroy, which leaves no record. */
  revision?: number;
  /** The revision to which this one can be rolled back. */
  goodBefore?: number;
  /** What the run has had to leave as it is. */
  remains?: StepResult;
}

type Ended = Committed & Partial<Pick<Writer, 'failures' | 'warnings'>>;

interface RunResult extends Pick<CommitInput, 'outcome' | 'unanswered'> {
  grant?: Grant;
  receipt: Receipt;
}

/** Records how a run ended and what the release now owns, and gives the lease back, all in one swap. */
export async function commitRevision(deps: Dependencies, input: CommitInput): Promise<Committed> {
  const execution = await authorize(deps, input);
  const { plan } = execution;
  const receipts = await Promise.all(
    input.receipts.map((ref) => deps.artifacts.get<Receipt>('receipt', ref)),
  );
  const {
    failures = [],
    warnings = [],
    ...committed
  } = await endLease(execution, {
    ...input,
    receipt: Object.assign({}, ...receipts) as Receipt,
  });
  if (plan.undoes && committed.outcome === 'succeeded')
    warnings.push(...notTakenBack(await ownPlan(deps, plan.undoes), plan), ...notRestored(plan));
  else if (failures.length + warnings.length === 0) return committed;
  return { ...committed, remains: await resultOf(deps, { plan, warnings, failures, receipt: {} }) };
}

async function endLease(execution: Execution, result: RunResult): Promise<Ended> {
  const { plan, cluster } = execution;
  const live = await cluster.getMany(inDoubt(plan, result.receipt));
  const isErased = erases(plan.operation) && result.outcome === 'succeeded';
  const committed = await (isErased ? eraseRecord(execution) : appendRevision(execution, result, live));
  await cleanUpJobs(execution, live, committed.outcome === 'succeeded');
  return committed;
}

async function appendRevision(
  execution: Execution,
  { outcome: reached, grant, receipt, unanswered = [] }: RunResult,
  live: Map<string, KubeObject>,
): Promise<Ended> {
  const { plan, cluster } = execution;
  for (let failures: Failure[] = []; ;) {
    let record = await readRecord(cluster, plan.release);
    if (record && holds(record.head, plan)) {
      const before = record.head;
      const revision = nextRevision(before);
      const exposed = (before.pending ?? []).filter(({ refused }) => refused).map(({ ref }) => ref);
      const { refused, ...touched } = await touchAgain(execution, exposed);
      if (reached === 'succeeded') failures = touched.failures;
      const outcome = failures.length > 0 ? 'failed' : reached;
      const entries = finalInventory(await readInventory(cluster, record), plan, {
        ...{ receipt, live, revision, succeeded: outcome === 'succeeded' },
        finished: (job) => endOf(job) === 'succeeded',
      });
      const [inventory, snapshot] = await Promise.all([
        storeInventory(cluster, plan.release, before.epoch, entries),
        snapshotOf(execution, record, outcome).catch((error: unknown) => {
          // What failed the run, such as a quota on Secrets, must not keep it from being recorded and rolled back.
          if (outcome === 'failed' && lastGood(before) && error instanceof WindlassError) return undefined;
          throw error;
        }),
      ]);
      const head = commit(before, plan, {
        inventory,
        pending: pendingAfterRun(before.pending ?? [], plan, { receipt, unanswered, revision, refused }),
        revision: { ...intentOf(plan, grant, entries.length), outcome, snapshot },
      });
      record = head && (await swapHead(cluster, record, head, entries));
      if (!record) continue;
      await sweepReplaced(cluster, before, record);
    }
    // An earlier attempt may have recorded it, or the run that took the lease.
    const ours = revisionOf(record?.head, plan);
    // An import that has succeeded goes by Helm's last revision, however that ended.
    if (ours && plan.operation === 'import' && ours.operation !== 'import')
      return { outcome: 'succeeded', revision: ours.number };
    if (!record || !ours || ours.outcome === 'interrupted') throw leaseLost(plan, record?.head);
    return {
      outcome: ours.outcome,
      failures,
      supersededBy: ours.unfinished ? record.head.landed.at(-1)?.id : undefined,
      revision: ours.number,
      goodBefore: goodBefore(record.head, plan.claim.runId)?.number,
    };
  }
}

/** Nothing is deleted after the head, since the lease goes with it. */
async function eraseRecord(execution: Execution): Promise<Ended> {
  const { plan, cluster } = execution;
  const home = plan.removals.find(({ ref, action }) => action === 'delete' && isHome(ref, plan.release));
  for (let record; (record = await readRecord(cluster, plan.release));) {
    if (isRemnant(record.head) && record.head.epoch === plan.epoch + 1)
      return { outcome: 'succeeded', warnings: [mayYetArrive(plan, record.head)] };
    const head = erase(record.head, plan, await storeInventory(cluster, plan.release, record.head.epoch, []));
    if (!head) throw leaseLost(plan, record.head);
    await leaveTombstone(execution);
    const emptied = await swapHead(cluster, record, head);
    if (!emptied) continue;
    await sweepShards(cluster, emptied, head.epoch);
    const goes = home && (await new Fence(cluster, confirmLease(execution, plan.steps.length)).delete(home));
    const left = goes ? undefined : remnant(head, plan);
    if (left) {
      await swapHead(cluster, emptied, left, []);
      continue;
    }
    const deleted = await deleteHead(cluster, emptied).catch((error: unknown) => {
      // The namespace takes the record with it, and may have taken the worker's role first.
      if (goes && isApiError(error, 'forbidden')) return true;
      throw error;
    });
    if (deleted) break;
  }
  return { outcome: 'succeeded' };
}

/**
 * A good revision keeps its objects. So does a failed one, to be compared, and any first install, whose delete hooks
 * a destroy will need.
 */
async function snapshotOf(
  { deps, plan, cluster }: Execution,
  record: ReleaseRecord,
  outcome: RecordedOutcome,
): Promise<Stored | undefined> {
  const good = lastGood(record.head);
  const wasStopped = outcome === 'cancelled' || outcome === 'superseded';
  if (!['deploy', 'rollback', 'repair'].includes(plan.operation) || (wasStopped && good)) return undefined;
  const restored = record.head.revisions.find(({ number }) => number === plan.restores)?.snapshot;
  if (restored && (!plan.targets || restored === good?.snapshot)) return restored;

  const bundle = await deps.artifacts.get<Bundle>('bundle', plan.bundle);
  const { items } = await scopeItems(cluster, bundle.items);
  const written = new Set(items.map(({ object }) => identity(object)));
  const earlier = plan.targets && good ? await readSnapshot(cluster, record, good) : undefined;
  const reaches = reachOf(bundle);
  const untouched = (earlier?.items ?? []).filter(
    ({ object, group }) => !reaches(object, group) && !written.has(identity(object)),
  );
  const contents = { items: [...untouched, ...items], charts: chartsAfter(earlier?.charts, bundle) };
  return storeSnapshot(cluster, plan.release, record.head.epoch, {
    ...contents,
    decrypted: heldBy(contents, [...(earlier?.decrypted ?? []), ...(bundle.decrypted ?? [])]),
    declarations: plan.declarations,
    inputs: plan.inputs,
    promotable: bundle.keeps && (await deps.artifacts.get<Promotable>('promotable', bundle.keeps.source)),
  });
}
