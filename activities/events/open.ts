import type { EventSourceSettings } from '../../model/events/settings.js';
import { milliseconds } from '../../model/text/duration.js';
import type { MessageSource } from './source.js';

/** Loads one adapter with its client, and reads its credentials. It connects to nothing, so a source may be down. */
export async function openMessageSource(
  { sqs, rocketmq, outbox, lease }: EventSourceSettings,
  place: string,
  cluster: string,
): Promise<MessageSource> {
  const context = (key: string) => ({ place: `${place}.${key}`, cluster, leaseMs: milliseconds(lease) });
  if (sqs) return (await import('./sqs.js')).openSqs(sqs, context('sqs'));
  if (rocketmq) return (await import('./rocketmq/rocketmq.js')).openRocketMq(rocketmq, context('rocketmq'));
  if (outbox) return (await import('./outbox/outbox.js')).openOutbox(outbox, context('outbox'));
  throw new Error(`${place} names no source`);
}
