import type { WorkflowExecutionInfo } from '@temporalio/client';
import { quoted, RUN_TYPES } from '../model/run/messages.js';
import { type Release, releaseKey } from '../model/release/release.js';
import { type Outcome, isOver, outcome } from '../model/run/status.js';
import { GRPC, grpcCodeOf, translated } from './errors.js';
import type { Backend } from './backend.js';
import { finalStatus, releaseOf } from './status.js';

export interface ListOptions {
  release?: Release;
  /** Only runs that have not ended. */
  open?: boolean;
  /** Only runs of this task queue. */
  taskQueue?: string;
  /** Default: 20. */
  limit?: number;
}

export interface RunSummary {
  id: string;
  runId: string;
  type: string;
  release?: Release;
  /** Only an embedded run is ever `paused`. */
  outcome: Outcome | 'paused';
  startedAt: string;
  endedAt?: string;
}

async function outcomeOf(backend: Backend, run: WorkflowExecutionInfo): Promise<RunSummary['outcome']> {
  const phase = outcome.safeParse(
    run.typedSearchAttributes.get({ name: 'WindlassPhase', type: 'KEYWORD' }),
  ).data;
  if (run.status.name === 'RUNNING')
    return backend.embedded?.isPaused({ id: run.workflowId, taskQueue: run.taskQueue })
      ? 'paused'
      : (phase ?? 'running');
  if (run.status.name === 'COMPLETED' && phase && isOver({ outcome: phase })) return phase;
  return (await finalStatus(backend, { id: run.workflowId, runId: run.runId }, { strict: false })).outcome;
}

/** Open runs first, the newest first, then the others by their end. Temporal's index may lag a moment behind the runs. */
export async function* findRuns(
  { temporal, embedded }: Backend,
  { release, open, taskQueue, limit = 20 }: ListOptions,
  conditions: string[] = [],
): AsyncGenerator<WorkflowExecutionInfo> {
  const terms = [`WorkflowType IN (${RUN_TYPES.map(quoted).join(', ')})`, ...conditions];
  if (open) terms.push(`ExecutionStatus = 'Running'`);
  if (taskQueue) terms.push(`TaskQueue = ${quoted(taskQueue)}`);
  async function* search(all: string[]): AsyncGenerator<WorkflowExecutionInfo> {
    for await (const run of temporal.workflow.list({
      query: all.join(' AND '),
      pageSize: Math.min(limit, 1000),
    })) {
      if (embedded?.shows({ ...run, id: run.workflowId }) === false) continue;
      if (!release || run.memo?.release === releaseKey(release)) yield run;
    }
  }
  try {
    yield* search([...terms, ...(release ? [`WindlassRelease = ${quoted(releaseKey(release))}`] : [])]);
  } catch (error) {
    // A namespace without our search attributes refuses the query. The memo then does the filtering.
    if (grpcCodeOf(error) !== GRPC.invalidArgument) throw error;
    yield* search(terms);
  }
}

export function listRuns(backend: Backend, options: ListOptions = {}): Promise<RunSummary[]> {
  const list = async (): Promise<RunSummary[]> => {
    const found: WorkflowExecutionInfo[] = [];
    for await (const run of findRuns(backend, options)) if (found.push(run) >= (options.limit ?? 20)) break;
    return Promise.all(found.map((run) => summaryOf(backend, run)));
  };
  return translated(list());
}

export async function summaryOf(backend: Backend, run: WorkflowExecutionInfo): Promise<RunSummary> {
  return {
    id: run.workflowId,
    runId: run.runId,
    type: run.type,
    release: releaseOf(run),
    outcome: await outcomeOf(backend, run),
    startedAt: run.startTime.toISOString(),
    endedAt: run.closeTime?.toISOString(),
  };
}
