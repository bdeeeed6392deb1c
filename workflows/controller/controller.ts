import {
  CancellationScope,
  CancelledFailure,
  condition,
  isCancellation,
  workflowInfo,
} from '@temporalio/workflow';
import { type ResourceKind, type ResourceName, workflowIdOf } from '../../model/controller/kind.js';
import { runsUnder } from '../../model/controller/messages.js';
import { type ControllerSettings, retryDelay } from '../../model/controller/settings.js';
import { mergeWriteBacks, type WriteBack } from '../../model/controller/status.js';
import { milliseconds } from '../../model/text/duration.js';
import { validated } from '../boundary.js';
import { activities } from '../profiles.js';
import { type PendingWrites, WriteQueue, type QueueWriter } from './write-queue.js';

/** What a controller hands to its next run. */
export interface ControllerState {
  writeBacks?: PendingWrites<WriteBack>;
  failures?: number;
}

/**
 * What the loop, the message handlers and a reconciler share. Messages only change state and call `requeue` or
 * `interrupt`, so any number of them collapse into one reconcile.
 */
export class Controller<Settings extends ControllerSettings = ControllerSettings> {
  /** Unset until `started`. A reconciler may replace them: a worker may have been restarted with others. */
  settings!: Settings;
  readonly started: Promise<void>;
  readonly continued: boolean;
  private readonly queues: Pick<WriteQueue<unknown>, 'start' | 'empty'>[] = [];
  private readonly writeBacks: WriteQueue<WriteBack>;
  private scope?: CancellationScope;
  private requeued = false;
  private waiting = false;
  private interruptions = 0;
  /** Of the reconciles in a row that have backed off. */
  private failures: number;

  constructor(
    private readonly kind: ResourceKind,
    private readonly name: ResourceName,
    readSettings: () => Promise<Settings>,
    carried?: ControllerState,
  ) {
    validated(runsUnder(workflowIdOf(kind, name)), workflowInfo());
    this.continued = carried !== undefined;
    this.failures = carried?.failures ?? 0;
    const write = (item: WriteBack): Promise<void> => {
      const { writeBack } = activities(
        'persistent',
        item.release ? 'Release the finalizer' : 'Write the status',
      );
      return writeBack({ cluster: this.settings.cluster, ...item });
    };
    this.writeBacks = this.writeQueue({ write, merge: mergeWriteBacks }, carried?.writeBacks);
    this.started = CancellationScope.nonCancellable(readSettings).then((settings) => {
      this.settings = settings;
      for (const queue of this.queues) queue.start();
    });
  }

  /** No reconcile is under way, and none has been asked for. */
  get settled(): boolean {
    return this.waiting && !this.requeued;
  }

  /** A message has come since this reconcile began, so another follows at once. */
  get isRequeued(): boolean {
    return this.requeued;
  }

  /** Every write in the background has landed. */
  get flushed(): boolean {
    return this.queues.every((queue) => queue.empty);
  }

  /** Asks for another reconcile once this one is over. */
  requeue(): void {
    this.requeued = true;
  }

  /** Stops this reconcile at its next safe point, and asks for another. */
  interrupt(): void {
    this.requeued = true;
    this.interruptions++;
    this.failures = 0;
    this.scope?.cancel();
  }

  /** A result can arrive together with the message that made it obsolete. Call this before reporting one. */
  checkpoint(): void {
    if (this.scope?.consideredCancelled)
      throw new CancelledFailure('A message has interrupted this reconcile');
  }

  /** The delay to requeue after. It doubles for as long as each reconcile asks for it. */
  backOff(): number {
    return retryDelay(this.settings.retry, ++this.failures);
  }

  /** Sends a status, events or the finalizer's release to the custom resource, in the background. */
  writeBack(uid: string, update: Omit<WriteBack, 'kind' | 'resource'>): void {
    this.writeBacks.put(uid, { kind: this.kind, resource: { ...this.name, uid }, ...update });
  }

  /** For further writes that hold up no reconcile, but must land before the workflow ends. Call before `started`. */
  writeQueue<T>(writer: QueueWriter<T>, carried?: PendingWrites<T>): WriteQueue<T> {
    const queue = new WriteQueue(writer, (failures) => retryDelay(this.settings.retry, failures), carried);
    this.queues.push(queue);
    return queue;
  }

  // The rest is for the loop.

  async attempt(reconcile: () => Promise<number>): Promise<number | 'interrupted'> {
    const { failures } = this;
    this.requeued = false;
    this.scope = new CancellationScope();
    try {
      const requeueAfter = await this.scope.run(reconcile);
      if (this.failures === failures) this.failures = 0;
      return requeueAfter;
    } catch (error) {
      if (isCancellation(error) && !CancellationScope.current().consideredCancelled) return 'interrupted';
      throw error;
    } finally {
      this.scope = undefined;
    }
  }

  /** Waits until a requeue, until `done`, or for `ms`, which may be Infinity. */
  async idle(ms: number, done: () => boolean): Promise<void> {
    const over = (): boolean => this.requeued || done();
    if (over()) return;
    this.waiting = true;
    await (ms === Infinity ? condition(over) : condition(over, Math.max(1, Math.ceil(ms))));
    this.waiting = false;
  }

  /** Waits until the quiet period has passed without an interruption, or until `done`. */
  async debounce(done: () => boolean): Promise<void> {
    const ms = Math.max(1, milliseconds(this.settings.quietPeriod));
    for (let seen = -1; seen !== this.interruptions && !done();) {
      seen = this.interruptions;
      await condition(done, ms);
    }
  }

  close(): ControllerState {
    return { writeBacks: this.writeBacks.close(), failures: this.failures };
  }
}
