import type { Registry } from 'prom-client';
import type { EventConsumer, EventOutcome } from './consumer.js';

/** Reads the consumers, by the names of their sources, at each scrape. Gives what counts a settled message. */
export async function eventMetrics(
  registry: Registry,
  consumers: ReadonlyMap<string, EventConsumer>,
): Promise<(source: string, outcome: EventOutcome) => void> {
  const { Counter, Gauge } = await import('prom-client');
  const gauge = (name: string, help: string, read: (consumer: EventConsumer) => number) =>
    new Gauge({
      ...{ name, help, labelNames: ['source'], registers: [registry] },
      collect() {
        for (const [source, consumer] of consumers) this.set({ source }, read(consumer));
      },
    });
  gauge('windlass_event_lag_seconds', 'The age of the oldest event in hand.', ({ lagMs }) => lagMs / 1000);
  gauge('windlass_event_source_up', 'Whether the source answered when last asked.', ({ up }) => Number(up));
  const settled = new Counter({
    name: 'windlass_events_total',
    help: 'Messages taken out of event sources.',
    labelNames: ['source', 'outcome'],
    registers: [registry],
  });
  return (source, outcome) => settled.inc({ source, outcome });
}
