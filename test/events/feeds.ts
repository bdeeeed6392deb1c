import { readFileSync } from 'node:fs';
import { join } from 'node:path';
import { SQS } from '@aws-sdk/client-sqs';
import { createConnection } from 'mysql2/promise';
import pLimit from 'p-limit';
import pg from 'pg';
import { Producer, SimpleConsumer } from 'rocketmq-client-nodejs';
import { startAtOldest } from '../../activities/events/rocketmq/offsets.js';
import { LOOPBACK } from '../../embedded/process/ports.js';
import { sandbox, scratchFolder } from '../support/sandbox.js';
import { KEYS, TOPICS } from './servers/brokers.js';
import { type Relay, startRelay } from './servers/relay.js';

export interface DeadLetter {
  body: string;
  reason: string;
}

/** A source, from the side of the service that writes to it. */
export interface Feed {
  /** For the worker's file. They lead through the relay. */
  settings: object;
  relay: Relay;
  /** `cluster` is the tag or the column, for a source that has one. */
  publish(bodies: string[], cluster?: string): Promise<unknown>;
  /** All that has been set aside so far. */
  deadLetters(): Promise<DeadLetter[]>;
  /** How many messages are not acknowledged, for a source that can tell. */
  backlog?(): Promise<number>;
  close(): Promise<unknown>;
}

export const AWS_KEYS = { AWS_ACCESS_KEY_ID: 'windlass', AWS_SECRET_ACCESS_KEY: 'secret-of-aws' };
export const DATABASE_PASSWORD = 'secret-of-database';

const fileWith = (content: string): string => join(scratchFolder({ content: `${content}\n` }), 'content');

function inBatches<T>(items: T[], size: number): T[][] {
  return Array.from({ length: Math.ceil(items.length / size) }, (_, n) =>
    items.slice(n * size, (n + 1) * size),
  );
}

export async function sqsFeed(port: number): Promise<Feed> {
  const credentials = { accessKeyId: 'service', secretAccessKey: 'service' };
  const sqs = new SQS({ endpoint: `http://${LOOPBACK}:${port}`, region: 'us-east-1', credentials });
  await sqs.createQueue({ QueueName: 'tenants' });
  await sqs.createQueue({ QueueName: 'dead.fifo', Attributes: { FifoQueue: 'true' } });
  const relay = await startRelay(port);
  const url = (name: string, at = port) => `http://${LOOPBACK}:${at}/000000000000/${name}`;
  const letters: DeadLetter[] = [];
  return {
    relay,
    settings: {
      sqs: {
        queueUrl: url('tenants', relay.port),
        deadLetterQueueUrl: url('dead.fifo', relay.port),
        region: 'us-east-1',
      },
    },
    async publish(bodies) {
      for (const batch of inBatches(bodies, 10)) {
        const Entries = batch.map((MessageBody, n) => ({ Id: `${n}`, MessageBody }));
        await sqs.sendMessageBatch({ QueueUrl: url('tenants'), Entries });
      }
    },
    async deadLetters() {
      const { Messages = [] } = await sqs.receiveMessage({
        ...{ QueueUrl: url('dead.fifo'), MaxNumberOfMessages: 10, VisibilityTimeout: 3600 },
        MessageAttributeNames: ['All'],
      });
      for (const { Body, MessageAttributes } of Messages)
        letters.push({ body: Body!, reason: MessageAttributes!['windlass-reason']!.StringValue! });
      return letters;
    },
    async backlog() {
      const { Attributes } = await sqs.getQueueAttributes({
        QueueUrl: url('tenants'),
        AttributeNames: ['ApproximateNumberOfMessages', 'ApproximateNumberOfMessagesNotVisible'],
      });
      return Object.values(Attributes!).reduce((sum, count) => sum + Number(count), 0);
    },
    close: async () => sqs.destroy(),
  };
}

export async function rocketMqFeed(port: number, remotingPort: number) {
  const logger = { info() {}, warn() {}, error() {} };
  const options = {
    ...{ endpoints: `${LOOPBACK}:${port}`, namespace: '', sessionCredentials: KEYS },
    ...{ logger, requestTimeout: 60_000 },
  };
  const producer = new Producer({ ...options, topic: TOPICS.events });
  await producer.startup();
  async function subscribe(consumerGroup: string, topic: string, tag: string) {
    const plain = { endpoint: `${LOOPBACK}:${remotingPort}`, topic, deadLetterTopic: '', tls: false };
    await startAtOldest(plain, { group: consumerGroup, place: 'feed', keys: KEYS });
    const subscriptions = new Map([[topic, tag]]);
    const consumer = new SimpleConsumer({ ...options, consumerGroup, subscriptions, awaitDuration: 5000 });
    await consumer.startup();
    return () => consumer.receive(32, 3_600_000);
  }
  const [relay, receiveDead] = await Promise.all([startRelay(port), subscribe('people', TOPICS.dead, '*')]);
  const letters: DeadLetter[] = [];
  // A receive waits for five seconds, which a test that expects no more letters should not have to.
  let receiving: Promise<unknown> | undefined;
  const feed: Feed = {
    relay,
    settings: {
      rocketmq: {
        ...{ endpoint: `localhost:${relay.port}`, topic: TOPICS.events, deadLetterTopic: TOPICS.dead },
        remotingEndpoint: `localhost:${remotingPort}`,
        credentials: { accessKeyFile: fileWith(KEYS.accessKey), secretKeyFile: fileWith(KEYS.accessSecret) },
      },
    },
    publish: (bodies, tag = sandbox().contexts[0]) =>
      pLimit(8).map(bodies, (body) => producer.send({ topic: TOPICS.events, tag, body: Buffer.from(body) })),
    async deadLetters() {
      receiving ??= receiveDead()
        .catch(() => [])
        .then((messages) => {
          for (const { body, properties } of messages)
            letters.push({ body: body.toString(), reason: properties.get('windlass-reason')! });
          receiving = undefined;
        });
      return letters;
    },
    // The clients end with this process: one that has been shut down throws when its server goes.
    close: async () => {},
  };
  return { ...feed, subscribe, port, remotingPort };
}

/** The statement that the manual gives for this database. */
function documentedTable(database: string): string {
  const manual = readFileSync(new URL('../../docs/reference/events.md', import.meta.url), 'utf8');
  return new RegExp(`-- ${database}.*\\n([^;]+);`).exec(manual)![1]!;
}

interface Session {
  query(sql: string): Promise<any[]>;
  insert(bodies: string[], cluster?: string): Promise<unknown>;
  close(): Promise<unknown>;
}

async function outboxFeed(url: string, port: number, openSession: () => Promise<Session>, setUp: string[]) {
  const [relay, session] = await Promise.all([startRelay(port), openSession()]);
  for (const statement of setUp) await session.query(statement);
  const where = (condition: string) =>
    session.query(`SELECT event AS body, error AS reason FROM windlass_outbox WHERE ${condition}`);
  const feed: Feed = {
    relay,
    settings: { outbox: { urlFile: fileWith(url.replace('PORT', `${relay.port}`)), pollEvery: '200ms' } },
    publish: session.insert,
    deadLetters: () => where('error IS NOT NULL'),
    backlog: async () => (await where('error IS NULL AND cluster IS NULL')).length,
    close: session.close,
  };
  return { ...feed, openSession, where };
}

export function mySqlFeed(port: number) {
  async function openSession(): Promise<Session> {
    const connection = await createConnection({ host: LOOPBACK, port, user: 'root' });
    for (const sql of ['CREATE DATABASE IF NOT EXISTS shop', 'USE shop']) await connection.query(sql);
    return {
      query: async (sql) => (await connection.query(sql))[0] as any[],
      insert: (bodies, cluster) =>
        connection.query('INSERT INTO windlass_outbox (event, cluster) VALUES ?', [
          bodies.map((body) => [body, cluster ?? null]),
        ]),
      close: () => connection.end(),
    };
  }
  return outboxFeed(`mysql://windlass:${DATABASE_PASSWORD}@${LOOPBACK}:PORT/shop`, port, openSession, [
    documentedTable('MySQL'),
    `CREATE USER windlass IDENTIFIED BY '${DATABASE_PASSWORD}'`,
    'GRANT SELECT, UPDATE, DELETE ON windlass_outbox TO windlass',
  ]);
}

export function postgresFeed(url: string) {
  async function openSession(): Promise<Session> {
    const client = new pg.Client(url);
    await client.connect();
    return {
      query: async (sql) => (await client.query(sql)).rows,
      insert: (bodies, cluster) =>
        client.query('INSERT INTO windlass_outbox (event, cluster) SELECT unnest($1::text[]), $2', [
          bodies,
          cluster,
        ]),
      close: () => client.end(),
    };
  }
  const forWorker = `postgresql://worker:${DATABASE_PASSWORD}@${LOOPBACK}:PORT/postgres`;
  return outboxFeed(forWorker, Number(new URL(url).port), openSession, [
    documentedTable('PostgreSQL'),
    `CREATE USER worker PASSWORD '${DATABASE_PASSWORD}'`,
    'GRANT SELECT, UPDATE, DELETE ON windlass_outbox TO worker',
  ]);
}
