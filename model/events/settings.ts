import * as z from 'zod';
import { namespaceName } from '../release/release.js';
import { duration, milliseconds } from '../text/duration.js';

const text = z.string().min(1);

const queueUrl = z
  .string()
  .regex(
    /^https?:\/\/[\w.-]+(:\d{1,5})?\/[\w./-]+$/,
    'expected a URL such as https://sqs.REGION.amazonaws.com/ACCOUNT/NAME',
  );

const sqs = z
  .strictObject({
    queueUrl,
    deadLetterQueueUrl: queueUrl.describe('Takes the messages that are set aside.'),
    region: text.optional().describe("Default: the one in the queue's URL, else the AWS SDK's."),
  })
  .refine(({ queueUrl, deadLetterQueueUrl }) => queueUrl !== deadLetterQueueUrl, {
    path: ['deadLetterQueueUrl'],
    error: 'expected another queue than the one that is read',
  });
export type SqsSettings = z.infer<typeof sqs>;

const rocketMqName = z.string().regex(/^[\w%|-]{1,255}$/, 'expected letters, digits, "_" and "-"');

const hostAndPort = z.string().regex(/^[\w.-]+:\d{1,5}$/, 'expected HOST:PORT');

const rocketmq = z
  .strictObject({
    endpoint: hostAndPort.describe("The proxy's gRPC address."),
    remotingEndpoint: z
      .union([hostAndPort, z.literal(false)])
      .optional()
      .describe(
        "The proxy's remoting address, which starts a new group at the oldest message. Default: endpoint, with 8080 for 8081.",
      ),
    topic: rocketMqName,
    deadLetterTopic: rocketMqName.describe('Takes the messages that are set aside.'),
    group: rocketMqName.optional().describe('One for each cluster. Default: windlass-CLUSTER.'),
    namespace: text.optional().describe('For a hosted instance that asks for one.'),
    tls: z.boolean().default(true),
    credentials: z.strictObject({ accessKeyFile: text, secretKeyFile: text }).optional(),
  })
  .refine(({ topic, deadLetterTopic }) => topic !== deadLetterTopic, {
    path: ['deadLetterTopic'],
    error: 'expected another topic than the one that is read',
  });
export type RocketMqSettings = z.infer<typeof rocketmq>;

/** As it comes, a proxy has gRPC on 8081, and both protocols on 8080. */
export function remotingEndpointOf({ endpoint, remotingEndpoint }: RocketMqSettings): string | false {
  return remotingEndpoint ?? endpoint.replace(/:8081$/, ':8080');
}

const outbox = z.strictObject({
  urlFile: text.describe('Holds a mysql:// or a postgres:// connection URL.'),
  table: z
    .string()
    .regex(/^(\w{1,63}\.)?\w{1,63}$/, 'expected table or schema.table')
    .default('windlass_outbox'),
  pollEvery: duration
    .refine((given) => milliseconds(given) >= 10, 'expected at least 10ms')
    .default('1s')
    .describe('The pause after a look that found no row.'),
});
export type OutboxSettings = z.infer<typeof outbox>;

const eventSource = z
  .strictObject({
    name: namespaceName.describe('Names the source in logs and metrics.'),
    sqs: sqs.optional(),
    rocketmq: rocketmq.optional(),
    outbox: outbox.optional(),
    lease: duration
      .refine((given) => milliseconds(given) >= 1000, 'expected at least 1s')
      .refine((given) => milliseconds(given) <= 3_600_000, 'expected at most 1h')
      .default('1m')
      .describe('How long the messages of a worker that has died stay hidden from the others.'),
    reorderWindow: duration
      .default('10m')
      .describe(
        "How long a delete or a restore waits for its tenant's first apply. It must be longer than the lease.",
      ),
    otherClusters: z
      .enum(['setAside', 'ignore'])
      .default('setAside')
      .describe('What becomes of an event for another cluster. Ignore them where each cluster gets a copy.'),
  })
  .refine(
    ({ sqs, rocketmq, outbox }) => [sqs, rocketmq, outbox].filter(Boolean).length === 1,
    'expected exactly one of sqs, rocketmq and outbox',
  )
  .refine(({ lease, reorderWindow }) => milliseconds(reorderWindow) > milliseconds(lease), {
    path: ['reorderWindow'],
    error: 'expected more than the lease, for which a worker that has died can hide the apply',
  });
export type EventSourceSettings = z.infer<typeof eventSource>;

/** The key `events` of the worker's `tenants` section. */
export const eventSources = z
  .array(eventSource)
  .refine((all) => new Set(all.map(({ name }) => name)).size === all.length, 'two sources have one name')
  .describe('The queues and outbox tables whose events create, change and delete tenants.');
