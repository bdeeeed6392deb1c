// A follower's runs are children that it does not await: one may wait for days, while the follower continues as new.
import {
  CancellationScope,
  type ExternalWorkflowHandle,
  getExternalWorkflowHandle,
  ParentClosePolicy,
  startChild,
  TemporalFailure,
  uuid4,
  workflowInfo,
} from '@temporalio/workflow';
import { WORKFLOW_TASK_TIMEOUT } from '../../model/controller/kind.js';
import type { Effect } from '../../model/controller/messages.js';
import type { RunProgress } from '../../model/follow/messages.js';
import { type Follower, type FollowerRun, withProgress } from '../../model/follow/state.js';
import { shortCommit } from '../../model/follow/status.js';
import { RUN_MESSAGES } from '../../model/run/messages.js';
import { activities } from '../profiles.js';
import type { FollowerContext } from './context.js';

export async function startRun(
  { name, reports }: FollowerContext,
  follower: Follower,
  request: { follower?: { since: number } },
  purpose: Pick<FollowerRun, 'commit' | 'drift'>,
): Promise<void> {
  const { commit } = purpose;
  const run: FollowerRun = {
    id: `follow-${name.name.slice(0, 100)}-${commit ? shortCommit(commit) : 'repair'}-${uuid4().slice(0, 8)}`,
    ...{ ...purpose, since: request.follower?.since ?? 0 },
    ...{ sequence: 0, state: 'working', outcome: 'running', message: 'Deploying' },
  };
  for (const older of follower.open) older.replacedBy = run.id;
  follower.open.push(run);
  if (commit) follower.latest = run;
  reports.ofRun(follower, run);
  await CancellationScope.nonCancellable(() =>
    startChild(commit ? 'deploy' : 'rollback', {
      workflowId: run.id,
      args: [{ ...request, requestedBy: workflowInfo().workflowId.slice(0, 200) }],
      workflowTaskTimeout: WORKFLOW_TASK_TIMEOUT,
      staticSummary: commit ? `Deploy commit ${shortCommit(commit)}` : 'Repair drift',
      parentClosePolicy: ParentClosePolicy.ABANDON,
    }),
  );
}

export function takeProgress(
  { controller, reports }: FollowerContext,
  follower: Follower,
  progress: RunProgress,
): Effect {
  const before = follower.open.find(({ id }) => id === progress.id);
  const repeats = follower.outage?.cause.reason;
  const run = withProgress(follower, progress, { now: Date.now(), retry: controller.settings.retry });
  if (!run) return { do: 'nothing' };
  const isRepeat = run.failure?.next === 'retry' && run.failure.reason === repeats;
  if (run.outcome !== before?.outcome && !isRepeat) reports.ofRun(follower, run);
  return { do: run.failure?.next === 'pause' ? 'interrupt' : 'requeue' };
}

export async function cancelRuns(follower: Follower): Promise<void> {
  const runs = follower.open.filter(({ cancelled }) => !cancelled);
  for (const run of runs) run.cancelled = true;
  if (follower.latest && follower.latest.state !== 'ended') follower.latest.cancelled = true;
  await toEach(runs, (handle) => handle.cancel());
}

/**
 * An older run that is held gives way at once. One that watches what it wrote goes on until the newer run takes its
 * lease, as the pipeline has it: the newer commit may be blocked or unapproved, and the older may yet need its rollback.
 */
export async function supersedeHeldRuns({ open }: Follower): Promise<void> {
  const held = open.filter(({ state, replacedBy }) => state === 'held' && replacedBy);
  await toEach(held, (handle, run) => handle.signal(RUN_MESSAGES.giveWay, run.replacedBy));
}

export async function dropLostRuns(context: FollowerContext, follower: Follower): Promise<void> {
  if (follower.open.length === 0) return;
  const { findLostRuns } = activities('read', 'Check on the runs', { quick: true });
  const message = 'Ended in Temporal, perhaps halfway';
  for (const id of await findLostRuns(follower.open.map((run) => run.id))) {
    const failure = { reason: 'Terminated', message };
    const sequence = Number.MAX_SAFE_INTEGER;
    takeProgress(context, follower, {
      id,
      sequence,
      state: 'ended',
      outcome: 'cancelled',
      message,
      failure,
      releases: [],
    });
  }
}

/** A run that has just ended refuses, and its last word is then on its way. */
async function toEach(
  runs: FollowerRun[],
  send: (handle: ExternalWorkflowHandle, run: FollowerRun) => Promise<void>,
): Promise<void> {
  const sent = runs.map((run) =>
    CancellationScope.nonCancellable(() => send(getExternalWorkflowHandle(run.id), run)).catch(
      (error: unknown) => {
        if (!(error instanceof TemporalFailure)) throw error;
      },
    ),
  );
  await Promise.all(sent);
}
