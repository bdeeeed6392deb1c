import { parentPort, workerData } from 'node:worker_threads';
import { type BaseClient, type MessageView, Producer, SimpleConsumer } from 'rocketmq-client-nodejs';
import type { RocketMqSettings } from '../../../model/events/settings.js';
import { messageOf } from '../../../model/failure.js';
import { deadLetterBody, type MessageSourceContext, REQUEST_TIMEOUT_MS } from '../source.js';
import { readKeys } from './keys.js';
import { startAtOldest } from './offsets.js';

export interface RocketMqThreadData extends MessageSourceContext {
  settings: RocketMqSettings;
}
export type RocketMqCalls = typeof calls;
export type RocketMqAnswer = { call: number; result?: unknown; error?: string };

const BATCH = 32;
/** A proxy refuses less of either. */
const WAIT_MS = 5000;
const SHORTEST_LEASE_MS = 10_000;

const { settings, place, cluster, leaseMs } = workerData as RocketMqThreadData;
const { topic, deadLetterTopic, namespace = '' } = settings;
const group = settings.group ?? `windlass-${cluster.replace(/[^\w-]/g, '_')}`;
const sessionCredentials = await readKeys(settings, place);
const options = {
  ...{ endpoints: settings.endpoint, namespace, sslEnabled: settings.tls, sessionCredentials },
  requestTimeout: REQUEST_TIMEOUT_MS,
  // The default writes a file in the user's home. What fails reaches the caller, which logs it.
  logger: { info() {}, warn() {}, error() {} },
};

/** The broker leaves the messages with other tags to the groups of other clusters. */
const consumer = onDemand(
  () =>
    new SimpleConsumer({
      ...options,
      consumerGroup: group,
      subscriptions: new Map([[topic, cluster]]),
      awaitDuration: WAIT_MS,
    }),
);
const producer = onDemand(() => new Producer({ ...options, topic: deadLetterTopic }));

/** By the receipt that each came with. A message that is delivered twice has two. */
const held = new Map<string, MessageView>();

function find(receipt: string, { last }: { last: boolean }): MessageView {
  const message = held.get(receipt);
  if (!message) throw new Error('the message is no longer held');
  if (last) held.delete(receipt);
  return message;
}

/** Checked again after a failure, since the topic may have got queues during an outage. */
let hasOffsets = false;

const calls = {
  async receive() {
    // The clients sign each request with what this object holds, so keys can be rotated in place.
    if (sessionCredentials) Object.assign(sessionCredentials, await readKeys(settings, place));
    if (!hasOffsets) await startAtOldest(settings, { group, place, keys: sessionCredentials });
    hasOffsets = false;
    const messages = await (await consumer()).receive(BATCH, Math.max(leaseMs, SHORTEST_LEASE_MS));
    hasOffsets = true;
    return messages.map((message) => {
      const { receiptHandle: receipt, messageId: id, body, bornTimestamp } = message;
      held.set(receipt, message);
      return { receipt, id, body: body as Uint8Array, sentAt: bornTimestamp?.getTime() ?? Date.now() };
    });
  },
  async lease(receipt: string, ms: number) {
    await (await consumer()).changeInvisibleDuration(find(receipt, { last: false }), ms);
  },
  async acknowledge(receipt: string) {
    await (await consumer()).ack(find(receipt, { last: true }));
  },
  async setAside(receipt: string, reason: string) {
    const message = find(receipt, { last: true });
    const { messageId, body, tag, keys } = message;
    const properties = new Map([
      ['windlass-reason', reason],
      ['windlass-message-id', messageId],
    ]);
    await (
      await producer()
    ).send({ topic: deadLetterTopic, body: deadLetterBody(body), tag, keys, properties });
    await (await consumer()).ack(message);
  },
};

/** A client that has started reconnects by itself. One that has failed to start is replaced. */
function onDemand<Client extends BaseClient>(create: () => Client): () => Promise<Client> {
  let starting: Promise<Client> | undefined;
  async function start(): Promise<Client> {
    const client = create();
    await client.startup().catch(async (error: unknown) => {
      starting = undefined;
      await client.shutdown().catch(() => undefined);
      throw error;
    });
    return client;
  }
  return () => (starting ??= start());
}

function rootCause(error: unknown): unknown {
  return error instanceof Error && error.cause ? rootCause(error.cause) : error;
}

parentPort?.on('message', ([call, name, args]: [number, keyof RocketMqCalls, never[]]) => {
  const answer = (outcome: Omit<RocketMqAnswer, 'call'>): void =>
    parentPort?.postMessage({ call, ...outcome });
  (calls[name] as (...args: never[]) => Promise<unknown>)(...args).then(
    (result) => answer({ result }),
    (error: unknown) => answer({ error: messageOf(rootCause(error)) }),
  );
});
