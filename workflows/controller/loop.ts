import {
  allHandlersFinished,
  CancellationScope,
  condition,
  isCancellation,
  makeContinueAsNewFunc,
  patched,
  workflowInfo,
} from '@temporalio/workflow';
import { WORKFLOW_TASK_TIMEOUT } from '../../model/controller/kind.js';
import type { StatusCause } from '../../model/controller/status.js';
import { milliseconds } from '../../model/text/duration.js';
import { causeOf } from '../boundary.js';
import type { Controller, ControllerState } from './controller.js';

/** What is particular to one kind of resource. */
export interface Reconciler<Resource> {
  /** The resource that has the name now. Without one, the workflow ends once its writes have landed. */
  current(): Resource | undefined;
  /** Brings the cluster closer to the spec. Gives the milliseconds until the next reconcile: from 0 to Infinity. */
  reconcile(resource: Resource): Promise<number>;
  /** Shows in the status that `reconcile` has thrown. The loop then backs off. */
  showFailure(resource: Resource, cause: StatusCause): void;
  /** Called however a reconcile has ended. */
  afterReconcile?(): void;
  /** Whether, after an interruption, the next reconcile waits for the messages to pause. */
  debounces?(resource: Resource): boolean;
  /** Milliseconds for background writes to land before it continues as new. The next run repeats those under way. */
  flushWithin?: number;
  /** Told that the workflow was asked to cancel. It goes on in a new run, since nothing else manages the resource. */
  onCancel?(): void;
  /** The input of the next run, which must hand `state` back to its controller. */
  nextInput(state: ControllerState): unknown;
}

/** Reconciles one name until its resource is gone, over any number of runs. */
export async function runController<Resource>(
  controller: Controller,
  reconciler: Reconciler<Resource>,
): Promise<void> {
  const done = (): boolean => !reconciler.current() && controller.flushed && allHandlersFinished();
  const historyIsLong = (): boolean =>
    workflowInfo().continueAsNewSuggested ||
    workflowInfo().historyLength >= controller.settings.historyEvents;

  await controller.started;
  try {
    await loop();
  } catch (error) {
    if (!isCancellation(error) || !patched('continue-on-cancel')) throw error;
    reconciler.onCancel?.();
    await CancellationScope.nonCancellable(() => continueAsNew());
  }

  async function loop(): Promise<void> {
    const { retry, moveTo } = controller.settings;
    // A caller who starts the workflow first, and signals it next, gets a moment to do so.
    if (!controller.continued)
      await controller.idle(milliseconds(retry.initial), () => !!reconciler.current());
    if (moveTo && !done()) await continueAsNew(moveTo);

    while (!done()) {
      const resource = reconciler.current();
      const requeueAfter = await controller.attempt(() => reconcile(resource));
      reconciler.afterReconcile?.();
      if (requeueAfter === 'interrupted') {
        await controller.debounce(() => historyIsLong() || !resource || !reconciler.debounces?.(resource));
      } else if (requeueAfter > 0) {
        await controller.idle(requeueAfter, () => historyIsLong() || done());
      }
      if (historyIsLong() && !done()) await continueAsNew();
    }
  }

  async function reconcile(resource: Resource | undefined): Promise<number> {
    if (!resource) return Infinity;
    try {
      return await reconciler.reconcile(resource);
    } catch (error) {
      if (isCancellation(error)) throw error;
      reconciler.showFailure(resource, causeOf(error));
      return controller.backOff();
    }
  }

  async function continueAsNew(taskQueue?: string): Promise<never> {
    if (reconciler.flushWithin && !controller.flushed)
      await condition(() => controller.flushed, reconciler.flushWithin);
    await condition(allHandlersFinished);
    const input = reconciler.nextInput(controller.close());
    return makeContinueAsNewFunc({ taskQueue, workflowTaskTimeout: WORKFLOW_TASK_TIMEOUT })(input);
  }
}
