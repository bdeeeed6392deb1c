import { EventEmitter, once } from 'node:events';
import { setTimeout as sleep } from 'node:timers/promises';
import type { Logger } from '@temporalio/worker';
import type { Delivery, MessageSource } from '../../activities/events/source.js';
import { retryDelay } from '../../model/controller/settings.js';
import { needsTenant, type TenantEvent } from '../../model/events/event.js';
import { readEvent } from '../../model/events/read.js';
import type { EventSourceSettings } from '../../model/events/settings.js';
import { messageOf } from '../../model/failure.js';
import { milliseconds } from '../../model/text/duration.js';
import type { EventTarget } from './target.js';

/** With this many on their way to Temporal, no more are taken. So an outage leaves the backlog in the source. */
const MOST_SENDING = 32;
/** Those that wait for their tenant count only here, since what they wait for is still in the source. */
const MOST_HELD = 1000;
const RETRY = { initial: '250ms', maximum: '15s' };

export type EventOutcome = 'delivered' | 'set_aside' | 'ignored';
type Verdict = { outcome: 'delivered' | 'ignored' } | { outcome: 'set_aside'; reason: string };

export interface ConsumerContext {
  settings: Pick<EventSourceSettings, 'name' | 'lease' | 'reorderWindow' | 'otherClusters'>;
  cluster: string;
  target: EventTarget;
  /** Gives the event as history may have it, or throws InvalidInput. */
  seal(event: TenantEvent): TenantEvent;
  log: Pick<Logger, 'warn'>;
  signal: AbortSignal;
  count(outcome: EventOutcome): void;
}

/** Takes one source's messages to their tenants. Each goes its own way, so none holds up another. */
export class EventConsumer {
  /** Whether the source answered when it was last asked. */
  up = false;
  private readonly held = new Map<Delivery, Promise<void>>();
  private early = 0;
  private lagOfLastBatch = 0;
  private readonly room = new EventEmitter();

  constructor(
    private readonly source: MessageSource,
    private readonly context: ConsumerContext,
  ) {}

  /** Between two batches of a backlog nothing may be held, so the last batch counts until the next answer. */
  get lagMs(): number {
    return Math.max(this.lagOfLastBatch, oldestAge([...this.held.keys()]));
  }

  /** Receives until the signal fires. */
  async run(): Promise<void> {
    const { signal } = this.context;
    for (let failures = 0; !signal.aborted;) {
      try {
        while (this.held.size - this.early >= MOST_SENDING || this.held.size >= MOST_HELD)
          await once(this.room, 'made', { signal });
        const batch = await this.source.receive(signal);
        [this.up, this.lagOfLastBatch, failures] = [true, oldestAge(batch), 0];
        for (const delivery of batch) this.held.set(delivery, this.settle(delivery));
      } catch (error) {
        this.up = false;
        this.warn('an event source could not be read', { error: messageOf(error) });
        await sleep(retryDelay(RETRY, ++failures), undefined, { signal }).catch(() => undefined);
      }
    }
  }

  /** Once the signal has fired, resolves when each message that is held is settled or given back. */
  async drained(): Promise<void> {
    await Promise.all(this.held.values());
  }

  private async settle(delivery: Delivery): Promise<void> {
    const { id } = delivery;
    try {
      const verdict = await this.whileLeased(delivery, this.handOver(delivery));
      if (verdict.outcome === 'set_aside') {
        await delivery.setAside(verdict.reason);
        this.warn('an event was set aside', { id, reason: verdict.reason });
      } else await delivery.acknowledge();
      this.context.count(verdict.outcome);
    } catch (error) {
      this.warn('an event stays in its source, and will come again', { id, error: messageOf(error) });
      if (this.context.signal.aborted) await delivery.lease(0).catch(() => undefined);
    }
    this.held.delete(delivery);
    this.room.emit('made');
  }

  private async handOver({ id, body }: Delivery): Promise<Verdict> {
    const { cluster, settings, target, seal } = this.context;
    const reading = readEvent(body, cluster, seal);
    if (reading.is === 'elsewhere' && settings.otherClusters === 'ignore') return { outcome: 'ignored' };
    if (reading.is !== 'event') return { outcome: 'set_aside', reason: reading.reason };
    const { event } = reading;
    // A delete whose tenant never came is still sent: it keeps a later apply from creating that UID.
    if (needsTenant(event) && !(await this.tenantArrives(id, event)) && event.signals[0]?.type === 'restore')
      return { outcome: 'set_aside', reason: `uid: no tenant had it within ${settings.reorderWindow}` };
    await this.persist(id, () => target.send(event));
    return { outcome: 'delivered' };
  }

  /** Only the pauses count towards the window: while Temporal is down, the apply cannot arrive either. */
  private async tenantArrives(id: string, event: TenantEvent): Promise<boolean> {
    const { settings, target, signal } = this.context;
    for (let looks = 1, left = milliseconds(settings.reorderWindow); ; looks++) {
      if (await this.persist(id, () => target.knows(event))) return true;
      if (left <= 0) return false;
      const pause = Math.min(retryDelay(RETRY, looks), left);
      left -= pause;
      this.early++;
      this.room.emit('made');
      await sleep(pause, undefined, { signal }).finally(() => this.early--);
    }
  }

  /** The event is sound, so no failure of Temporal is a reason to give it up. */
  private async persist<T>(id: string, request: () => Promise<T>): Promise<T> {
    const { signal } = this.context;
    for (let failures = 1; ; failures++) {
      signal.throwIfAborted();
      try {
        return await request();
      } catch (error) {
        this.warn('an event could not be passed on yet', { id, error: messageOf(error) });
        await sleep(retryDelay(RETRY, failures), undefined, { signal });
      }
    }
  }

  /** A lease that ran out would count as a failed delivery, and a broker dead-letters a message after a few of those. */
  private async whileLeased<T>(delivery: Delivery, work: Promise<T>): Promise<T> {
    const leaseMs = milliseconds(this.context.settings.lease);
    let renewal: Promise<unknown> | undefined;
    const renew = () =>
      delivery
        .lease(leaseMs)
        .catch((error) => this.warn('a lease was not renewed', { id: delivery.id, error: messageOf(error) }))
        .finally(() => (renewal = undefined));
    const timer = setInterval(() => (renewal ??= renew()), leaseMs / 3);
    try {
      return await work;
    } finally {
      clearInterval(timer);
      await renewal;
    }
  }

  private warn(message: string, fields: Record<string, string>): void {
    const { log, settings, signal } = this.context;
    if (!signal.aborted) log.warn(message, { source: settings.name, ...fields });
  }
}

function oldestAge(deliveries: Delivery[]): number {
  return Math.max(0, ...deliveries.map(({ sentAt }) => Date.now() - sentAt));
}
