import { setMaxListeners } from 'node:events';
import { setTimeout as sleep } from 'node:timers/promises';
import { openMessageSource } from '../../activities/events/open.js';
import { settingsOf } from '../../activities/tenant/settings.js';
import { tenantTaskQueue } from '../../model/tenant/kind.js';
import type { Host, Stop } from '../services.js';
import { sealedEvent } from '../tenants/sealed-spec.js';
import { EventConsumer } from './consumer.js';
import { eventMetrics } from './metrics.js';
import { tenantWorkflows } from './target.js';

/** A source that is down cannot take its messages back, and gets them when their leases end. */
const STOP_WITHIN_MS = 5000;

/** Turns the messages of queues and outbox tables into signals to tenants. Any number of workers may run it. */
export async function tenantEvents({
  deps,
  embedded,
  log,
  registry,
  taskQueue,
}: Host): Promise<Stop | undefined> {
  if (!deps.config.tenants?.events || embedded) return undefined;
  const { cluster, events = [] } = settingsOf(deps);
  const sources = await Promise.all(
    events.map(async (settings, index) => ({
      settings,
      source: await openMessageSource(settings, `tenants.events[${index}]`, cluster),
    })),
  );

  const stopping = new AbortController();
  const { signal } = stopping;
  setMaxListeners(0, signal);
  const target = tenantWorkflows(deps.temporal, tenantTaskQueue(taskQueue), signal);
  const consumers = new Map<string, EventConsumer>();
  const count = registry && (await eventMetrics(registry, consumers));
  const stops = sources.map(({ settings, source }) => {
    const consumer = new EventConsumer(source, {
      ...{ settings, cluster, target, log, signal },
      seal: (event) => sealedEvent(deps, event),
      count: (outcome) => count?.(settings.name, outcome),
    });
    consumers.set(settings.name, consumer);
    void consumer.run();
    return () => consumer.drained().then(() => source.close());
  });

  return async () => {
    stopping.abort();
    const stopped = Promise.allSettled(stops.map((stop) => stop()));
    await Promise.race([stopped, sleep(STOP_WITHIN_MS, undefined, { ref: false })]);
  };
}
