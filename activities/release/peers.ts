// What Temporal knows of a release's other runs, and how they are told.
import { Readable } from 'node:stream';
import type { WorkflowExecutionInfo } from '@temporalio/client';
import { WorkflowNotFoundError } from '@temporalio/common';
import type { Plan } from '../../model/plan/plan.js';
import { SUPERSEDED_BY, waitingMemo } from '../../model/release/order.js';
import type { Peers } from '../../model/release/protocol.js';
import type { Claim } from '../../model/release/record.js';
import { releaseKey } from '../../model/release/release.js';
import { quoted, RUN_MESSAGES, RUN_TYPES } from '../../model/run/messages.js';
import type { Dependencies } from '../dependencies.js';

export type WaitingClaim = Claim & { held?: boolean };

export function unlessMissing(error: unknown): undefined {
  if (error instanceof WorkflowNotFoundError) return undefined;
  throw error;
}

export async function stateOf(
  { temporal, isPaused }: Dependencies,
  { id, runId }: Pick<Claim, 'id' | 'runId'>,
): Promise<Peers['holder']> {
  const run = await temporal.workflow.getHandle(id, runId).describe().catch(unlessMissing);
  if (run?.status.name !== 'RUNNING') return run ? 'closed' : 'unknown';
  return isPaused?.({ id, taskQueue: run.taskQueue }) ? 'paused' : 'running';
}

/**
 * The other runs that wait for approval, or for a window, to write this release in this cluster. Temporal's list lags, so it is only a
 * courtesy: a run that it misses finds out from the record, once it is approved, that it is superseded.
 */
export async function awaitingApproval(deps: Dependencies, plan: Plan): Promise<WaitingClaim[]> {
  // The workflow of a tenant or a registry runs one deploy at a time.
  if (plan.origin !== 'request') return [];
  const release = releaseKey(plan.stack?.release ?? plan.release);
  const narrowed = deps.searchAttributes
    ? `WindlassPhase IN ('awaiting-approval', 'running') AND WindlassRelease = ${quoted(release)}`
    : `WorkflowType IN (${RUN_TYPES.map(quoted).join()})`;
  const claims: WaitingClaim[] = [];
  const query = `ExecutionStatus = 'Running' AND ${narrowed}`;
  for (const { workflowId: id, runId, memo } of await listOnce(deps, query)) {
    const { data } = waitingMemo.safeParse(memo?.waiting);
    const isOurs =
      memo?.release === release && (data?.releases ?? [release]).includes(releaseKey(plan.release));
    if (isOurs && runId !== plan.claim.runId && data?.clusterIds.includes(plan.clusterId))
      claims.push({ id, runId, startedAt: data.startedAt, targets: data.targets, held: data.held });
  }
  return claims;
}

const listings = new WeakMap<Dependencies['temporal'], Map<string, Promise<WorkflowExecutionInfo[]>>>();

/** The releases of a stack ask the same at the same moment, and share one answer. */
function listOnce({ temporal }: Dependencies, query: string): Promise<WorkflowExecutionInfo[]> {
  const open = listings.get(temporal) ?? new Map<string, Promise<WorkflowExecutionInfo[]>>();
  const listing =
    open.get(query) ??
    Readable.from(temporal.workflow.list({ query }))
      .toArray()
      .finally(() => open.delete(query));
  listings.set(temporal, open.set(query, listing));
  return listing;
}

/** Tells a run that this one has taken its place. A paused one cannot listen, and is terminated. */
export async function supersede(
  deps: Dependencies,
  older: Pick<Claim, 'id' | 'runId'>,
  { claim, clusterId, release }: Plan,
): Promise<void> {
  const handle = deps.temporal.workflow.getHandle(older.id, older.runId);
  const told =
    deps.isPaused && (await stateOf(deps, older)) === 'paused'
      ? handle.terminate(SUPERSEDED_BY + claim.id)
      : handle.signal(RUN_MESSAGES.supersede, { by: claim.id, clusterId, release: releaseKey(release) });
  await told.catch(unlessMissing);
}
