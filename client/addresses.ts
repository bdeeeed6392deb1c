import {
  type Client,
  type WorkflowExecutionDescription,
  WorkflowExecutionAlreadyStartedError,
  type WorkflowHandle,
  WorkflowNotFoundError,
  type WorkflowStartOptions,
} from '@temporalio/client';
import {
  qualifiedIdOf,
  type ResourceKind,
  type ResourceName,
  WORKFLOW_TASK_TIMEOUT,
  workflowIdOf,
} from '../model/controller/kind.js';

/** A resource, and the task queue that serves its cluster. */
export interface Address extends ResourceName {
  kind: ResourceKind;
  taskQueue: string;
}

export interface Located {
  /** The id that the resource's workflow has, or is to be started under. */
  workflowId: string;
  /** Its latest run, and no other: the id may pass to a namesake in another cluster once that has closed. */
  run?: WorkflowHandle;
  /**
   * That run, or whichever continues it. It is for updates, which Temporal goes on refusing as "closing" if they name a
   * run that has continued as new. A signal takes no notice of a first run's id, and could reach a namesake.
   */
  chain?: WorkflowHandle;
  running: boolean;
  memo?: Record<string, unknown>;
  /** The task queue of a namesake. */
  elsewhere?: string;
}

const MOST_ATTEMPTS = 10;

function unlessMissing(error: unknown): undefined {
  if (!(error instanceof WorkflowNotFoundError)) throw error;
}

const isRunning = (run?: WorkflowExecutionDescription): boolean => run?.status.name === 'RUNNING';

/** The first resource of a name has the plain id. A namesake on another task queue has the qualified one. */
export async function locate({ workflow }: Client, address: Address): Promise<Located> {
  const { kind, taskQueue } = address;
  const ids = [workflowIdOf(kind, address), qualifiedIdOf(kind, address, taskQueue)] as const;
  const [plain, qualified] = await Promise.all(
    ids.map((id) => workflow.getHandle(id).describe().catch(unlessMissing)),
  );
  // A tenant may be started on its worker's main queue, from which it moves.
  const isOurs =
    plain && [plain.taskQueue, `${plain.taskQueue}${kind.queueSuffix ?? ''}`].includes(taskQueue);
  const own = [isOurs ? plain : undefined, qualified].flatMap((run) => run ?? []);
  const latest = own.find(isRunning) ?? own.sort((a, b) => +b.startTime - +a.startTime)[0];
  const firstExecutionRunId = latest?.raw.workflowExecutionInfo?.firstRunId || latest?.runId;
  return {
    workflowId: latest?.workflowId ?? ids[isRunning(plain) ? 1 : 0],
    run: latest && workflow.getHandle(latest.workflowId, latest.runId),
    chain: latest && workflow.getHandle(latest.workflowId, undefined, { firstExecutionRunId }),
    running: isRunning(latest),
    memo: latest?.memo,
    elsewhere: isOurs ? undefined : plain?.taskQueue,
  };
}

export type ControllerStart = Pick<
  WorkflowStartOptions,
  'workflowId' | 'taskQueue' | 'workflowTaskTimeout'
> & {
  args: [ResourceName];
};

/**
 * Sends to the resource's open run, or else calls `start`, which must fail if the id is taken. If the run has closed or
 * the id has been taken meanwhile, it looks again. So no message reaches a namesake.
 */
export async function sendTo<T>(
  temporal: Client,
  address: Address,
  send: (run: WorkflowHandle, chain: WorkflowHandle) => Promise<T>,
  start: (options: ControllerStart) => Promise<T>,
): Promise<T> {
  const { kind: _, taskQueue, ...name } = address;
  for (let attempt = 1; ; attempt++) {
    const { workflowId, run, chain, running } = await locate(temporal, address);
    const options = { workflowId, taskQueue, workflowTaskTimeout: WORKFLOW_TASK_TIMEOUT } as const;
    try {
      return await (run && chain && running ? send(run, chain) : start({ ...options, args: [name] }));
    } catch (error) {
      const raced =
        error instanceof WorkflowNotFoundError || error instanceof WorkflowExecutionAlreadyStartedError;
      if (!raced || attempt === MOST_ATTEMPTS) throw error;
    }
  }
}

/**
 * Gives the run that took the signal. Signal-with-start would signal whichever workflow has the id. A new workflow waits
 * a moment for its first message.
 */
export function signalOrStart(
  temporal: Client,
  address: Address,
  signal: [name: string, payload: unknown],
  memo?: Record<string, unknown>,
): Promise<WorkflowHandle> {
  const { workflow } = temporal;
  const send = (run: WorkflowHandle): Promise<WorkflowHandle> => run.signal(...signal).then(() => run);
  return sendTo(temporal, address, send, async (options) => {
    const { firstExecutionRunId } = await workflow.start(address.kind.workflowType, { ...options, memo });
    return send(workflow.getHandle(options.workflowId, firstExecutionRunId));
  });
}

/** A workflow that has closed has nothing to learn. */
export function signalIfRunning(
  temporal: Client,
  address: Address,
  name: string,
  ...payload: unknown[]
): Promise<void> {
  return sendTo(
    temporal,
    address,
    (run) => run.signal(name, ...payload),
    async () => undefined,
  );
}
