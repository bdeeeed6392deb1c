import { afterAll, beforeAll, beforeEach, describe, expect, test } from 'vitest';
import { connect as connectMySql } from '../../activities/events/outbox/mysql.js';
import { openRocketMq } from '../../activities/events/rocketmq/rocketmq.js';
import type { MessageSource } from '../../activities/events/source.js';
import { LOOPBACK } from '../../embedded/process/ports.js';
import { remotingEndpointOf, type RocketMqSettings } from '../../model/events/settings.js';
import { SEALED_VALUES } from '../../model/tenant/sealed-values.js';
import { eventually } from '../support/eventually.js';
import { foundIn, historiesOf } from '../support/leaks.js';
import { preparePostgres } from '../support/postgres.js';
import { sandbox } from '../support/sandbox.js';
import { streamRecord } from '../support/stream-records.js';
import { type Platform, startPlatform } from '../support/tenants.js';
import { logged, type TestWorker } from '../support/worker.js';
import { AWS_KEYS, type Feed } from './feeds.js';
import { tlsFile } from './servers/brokers.js';
import { type Relay, startRelay } from './servers/relay.js';
import { hasEventServers, startFeeds } from './start-feeds.js';
import { garbled, specAt, thousandEvents } from './stories.js';

const missing = !hasEventServers('The tests of event sources are skipped');

const NAMES = ['sqs', 'rocketmq', 'mysql', 'postgres'] as const;
type Name = (typeof NAMES)[number];
const LEASE_SECONDS = 15;
const LONG_MS = 300_000;

const cleanUps: (() => Promise<unknown>)[] = [];
let feeds: Awaited<ReturnType<typeof startFeeds>>;
let platform: Platform;
let temporalRelay: Relay;
const workers: TestWorker[] = [];

const forEachSource = <T>(check: (name: Name, feed: Feed) => T) =>
  Promise.all(NAMES.map((name) => check(name, feeds[name])));

/** Waits until one scrape shows such a value for each of these sources. */
const untilMetric = (
  worker: TestWorker,
  name: string,
  labels: string,
  holds: (value: number) => boolean,
  sources: readonly Name[] = NAMES,
) =>
  eventually(async () => {
    const { address } = logged(worker, 'serving health and metrics')[0]!;
    const page = await (await fetch(`http://${address}/metrics`)).text();
    for (const source of sources) {
      const line = new RegExp(`^windlass_${name}\\{source="${source}"${labels}\\} (.*)$`, 'm');
      expect(Number(line.exec(page)?.[1]), `${name} of ${source}`).toSatisfy(holds);
    }
  }, LONG_MS);

const untilUp = (worker: TestWorker, up: 0 | 1) =>
  untilMetric(worker, 'event_source_up', '', (value) => value === up);

const event = (name: string, fields: object = {}): string =>
  JSON.stringify({
    type: 'apply',
    ...platform.named(name),
    uid: 'one',
    generation: 1,
    spec: specAt(1),
    ...fields,
  });

const running = (name: string) => platform.until(name, { phase: 'Running' });

/** The client opens the values, except while a busy worker leaves it with a stale status. */
const hasSpec = (name: string, spec: object) =>
  eventually(async () => expect((await platform.tenants.get(platform.named(name))).spec).toEqual(spec));

/** Each message that any run of a tenant's workflow has in its history. */
async function signalsTo(name: string): Promise<string[]> {
  const { workflow } = platform.temporal;
  const found: string[] = [];
  const query = `WorkflowId = '${platform.handle(name).workflowId}'`;
  for await (const { history } of workflow.list({ query }).intoHistories()) {
    for (const { workflowExecutionSignaledEventAttributes: signal } of history!.events!) {
      const data = signal?.input?.payloads?.[0]?.data;
      const { uid, generation } = data ? JSON.parse(Buffer.from(data).toString()) : ({} as any);
      if (uid) found.push(`${uid}/${generation}`);
    }
  }
  return found;
}

describe.skipIf(missing)('event sources', () => {
  beforeAll(async () => {
    const postgres = await preparePostgres();
    cleanUps.push(postgres.remove);
    feeds = await startFeeds(postgres, (stop) => cleanUps.push(stop));
    temporalRelay = await startRelay(Number(sandbox().temporalAddress.split(':')[1]));
    for (const name of NAMES) feeds[name].relay.cut();
    const events = NAMES.map((name) => ({ name, lease: `${LEASE_SECONDS}s`, ...feeds[name].settings }));
    platform = await startPlatform({
      keyspaces: 90,
      settings: { events, quietPeriod: '2s' },
      config: { http: { listen: `${LOOPBACK}:0` } },
      env: {
        ...AWS_KEYS,
        GRPC_DEFAULT_SSL_ROOTS_FILE_PATH: tlsFile('ca.crt'),
        TEMPORAL_ADDRESS: `${LOOPBACK}:${temporalRelay.port}`,
      },
    });
    cleanUps.push(platform.stop);
    workers.push(platform.worker);
  });

  beforeEach(({ onTestFailed }) =>
    onTestFailed(() => console.error(workers.map((worker) => worker.logs().slice(-4000)).join('\n'))),
  );

  afterAll(async () => {
    for (const cleanUp of cleanUps.toReversed()) await cleanUp().catch(() => undefined);
  });

  test('a worker starts while its sources are down', async () => {
    await eventually(() => {
      const failures = logged(platform.worker, 'an event source could not be read');
      expect(new Set(failures.map(({ source }) => source))).toEqual(new Set(NAMES));
    });
    await untilUp(platform.worker, 0);
  });

  test('while Temporal is down, events stay in their sources, none is set aside, and the lag grows', async () => {
    temporalRelay.cut();
    await forEachSource((name, feed) => feed.publish([event(`${name}-first`)]));
    for (const name of NAMES) feeds[name].relay.mend();
    await untilUp(platform.worker, 1);
    await untilMetric(platform.worker, 'event_lag_seconds', '', (lag) => lag > LEASE_SECONDS / 2);
    await forEachSource(async (_, { backlog }) => backlog && expect(await backlog()).toBe(1));
    temporalRelay.mend();
    await forEachSource((name) => running(`${name}-first`));
    for (const trouble of ['an event was set aside', 'a lease was not renewed'])
      expect(logged(platform.worker, trouble)).toEqual([]);
    await untilMetric(platform.worker, 'event_lag_seconds', '', (lag) => lag === 0);
  });

  test('1,000 events from each, out of order, with duplicates, a killed worker and an outage, end in exactly the right tenants', async () => {
    const tenantsOf = (name: Name) => thousandEvents(platform.namespace, name, name === 'sqs');
    const bodiesOf = (name: Name) => garbled(tenantsOf(name).flatMap(({ bodies }) => bodies));
    expect(NAMES.map((name) => new Set(bodiesOf(name)).size)).toEqual([1000, 1000, 1000, 1000]);
    const ofOne = (body: string) => body.includes('-restored-a"');
    const isEarly = (body: string) => ofOne(body) && body.includes('"restore"');
    const publish = (which: (body: string) => boolean) =>
      forEachSource((name, feed) => feed.publish(bodiesOf(name).filter(which)));

    // The rest of one tenant's events come after the kill, so the worker dies with that restore of each source in hand.
    await publish(isEarly);
    await untilMetric(platform.worker, 'event_lag_seconds', '', (lag) => lag > 1);
    workers.push(await platform.startWorker());
    const published = publish((body) => !ofOne(body));
    await untilMetric(platform.worker, 'events_total', ',outcome="delivered"', (count) => count > 1);
    await platform.worker.kill();
    await published;
    for (const name of NAMES) feeds[name].relay.cut();
    await untilUp(workers[1]!, 0);
    for (const name of NAMES) feeds[name].relay.mend();
    await publish((body) => ofOne(body) && !isEarly(body));

    const tenants = NAMES.flatMap(tenantsOf);
    await forEachSource(
      (_, { backlog }) => backlog && eventually(async () => expect(await backlog()).toBe(0), LONG_MS),
    );
    for (const { name, events } of tenants) {
      const written = events.map(({ uid, generation }) => `${uid}/${generation}`);
      await eventually(async () => {
        const had = new Set(await signalsTo(name));
        expect(
          written.filter((each) => !had.has(each)),
          name,
        ).toEqual([]);
      }, LONG_MS);
    }
    for (const { name, phase, events } of tenants) {
      const { uid, generation } = events.at(-1)!;
      await platform.until(name, {
        phase,
        uid,
        ...(phase === 'Running' && { observedGeneration: generation }),
      });
      if (phase === 'Running') await hasSpec(name, specAt(generation));
    }
    // A tenant in its grace has objects only if it was deployed before its delete came.
    const inService = tenants.filter(({ phase }) => phase === 'Running');
    await eventually(async () => {
      const objects = await platform.list('v1', 'ConfigMap', platform.pools.light);
      const found = objects
        .filter(({ metadata }) => /^[a-z]+-(?!leaving)[a-z]+-[ab]$/.test(metadata.name))
        .map(({ metadata, data }: any) => [metadata.name, Number(data.replicas)]);
      const wanted = inService.map(({ name, events }) => [name, specAt(events.at(-1)!.generation).replicas]);
      expect(Object.fromEntries(found)).toEqual(Object.fromEntries(wanted));
    });
    await forEachSource(async (_, feed) => expect(await feed.deadLetters()).toEqual([]));
    expect(workers.flatMap((worker) => logged(worker, 'an event was set aside'))).toEqual([]);
  });

  test.concurrent.for(NAMES)(
    '%s sets aside what is malformed, with its reason, and goes on',
    async (name) => {
      const letters = [
        { body: '{"type":', reason: 'the message: is not JSON in UTF-8' },
        { body: event('bad', { 'dry\u0000Run': true }), reason: 'dry\ufffdRun: unknown field' },
        {
          body: event('bad', { spec: { replicas: -1 } }),
          reason: expect.stringMatching(/^spec\.replicas: /),
        },
        {
          body: event('bad', { cluster: 'eu' }),
          reason: expect.stringMatching(/^cluster: is "eu", and this is /),
        },
      ];
      await feeds[name].publish([...letters.map(({ body }) => body), event(`${name}-sound`)]);
      await running(`${name}-sound`);
      await eventually(async () =>
        expect(await feeds[name].deadLetters()).toEqual(expect.arrayContaining(letters)),
      );
      await untilMetric(workers[1]!, 'events_total', ',outcome="set_aside"', (count) => count >= 4, [name]);
      await expect(platform.handle('bad').describe()).rejects.toThrow(/not found/);
    },
  );

  test.concurrent.for(NAMES)('%s has values sealed, and a secret elsewhere set aside', async (source) => {
    const [name, licence, password] = [`${source}-sealed`, `xyzzy-plugh-${source}`, `hunter-two-${source}`];
    const spec = { poolSelector: 'light', values: { licence } };
    // As a worker of an earlier release has sent it.
    const old = `${source}-clear`;
    await platform.signal(old, 'apply', { uid: 'one', generation: 1, spec });
    await running(old);

    const storage = { type: 's3', role: 'audit', uri: `s3://audit:${password}@logs` };
    const item = { ...platform.named(name), uid: 'one', generation: 2, spec };
    await feeds[source].publish([
      ...[name, name, old].map((each) => event(each, { spec })),
      event(old, { spec, generation: 2 }),
      JSON.stringify(streamRecord({ ...item, generation: 1 }, item)),
      event(name, { generation: 3, spec: { auditLog: { storage } } }),
      event(name, { generation: 4, spec: { values: { large: 'x'.repeat(50_000) } } }),
    ]);
    await eventually(async () =>
      expect((await feeds[source].deadLetters()).map(({ reason }) => reason)).toEqual(
        expect.arrayContaining([
          expect.stringMatching(/^spec.auditLog.storage.uri: looks like a secret.*secretRef names$/),
          'spec: is over the limit of 64 KiB',
        ]),
      ),
    );
    for (const each of [name, old]) {
      await platform.until(each, { phase: 'Running', observedGeneration: 2, settled: true });
      await hasSpec(each, spec);
      expect(await platform.deploys(each)).toEqual(['Bring the tenant up']);
    }
    const history = await historiesOf(platform.handle(name).workflowId, platform.temporal);
    expect(history).toContain(SEALED_VALUES);
    const logs = workers.map((worker) => worker.logs()).join('');
    expect(foundIn(history + logs, [licence, password])).toEqual([]);
  });

  test.concurrent.for(['rocketmq', 'mysql', 'postgres'] as const)(
    '%s sets aside a message of 2 MiB',
    async (name) => {
      await feeds[name].publish([event('large', { spec: { values: { text: 'x'.repeat(2 ** 21) } } })]);
      await eventually(async () => {
        const reasons = (await feeds[name].deadLetters()).map(({ reason }) => reason);
        expect(reasons).toContain('the message: is over the limit of 1 MiB');
      });
    },
  );

  test.concurrent.for(['mysql', 'postgres'] as const)(
    '%s does not skip a row that commits late',
    async (name) => {
      const slow = await feeds[name].openSession();
      await slow.query('BEGIN');
      await slow.insert([event(`${name}-late`)]);
      await feeds[name].publish([event(`${name}-prompt`)]);
      await running(`${name}-prompt`);
      await slow.query('COMMIT');
      await slow.close();
      await running(`${name}-late`);
    },
  );

  test.concurrent.for(['mysql', 'postgres'] as const)(
    "%s leaves another cluster's rows as they are",
    async (name) => {
      await feeds[name].publish([event(`${name}-theirs`)], 'eu');
      await feeds[name].publish([event(`${name}-ours`)], sandbox().contexts[0]);
      await running(`${name}-ours`);
      const untouched = await feeds[name].where("cluster = 'eu' AND leased_until IS NULL");
      expect(untouched).toEqual([{ body: event(`${name}-theirs`), reason: null }]);
    },
  );

  test.concurrent("rocketmq leaves another cluster's messages to its group", async () => {
    await feeds.rocketmq.publish([event('rocketmq-theirs')], 'eu');
    await feeds.rocketmq.publish([event('rocketmq-ours')]);
    await running('rocketmq-ours');
    const receive = await feeds.rocketmq.subscribe('windlass-eu', 'tenants', 'eu');
    await eventually(async () => {
      expect((await receive()).map(({ body }) => body.toString())).toEqual([event('rocketmq-theirs')]);
    });
    await expect(platform.handle('rocketmq-theirs').describe()).rejects.toThrow(/not found/);
  });

  describe.concurrent('a new group of rocketmq', () => {
    const settingsWith = (given: Partial<RocketMqSettings>): RocketMqSettings => ({
      ...(feeds.rocketmq.settings as { rocketmq: RocketMqSettings }).rocketmq,
      ...{ tls: false, endpoint: `${LOOPBACK}:${feeds.rocketmq.remotingPort}`, remotingEndpoint: undefined },
      ...given,
    });
    async function open(cluster: string, given: Partial<RocketMqSettings> = {}) {
      const source = await openRocketMq(settingsWith(given), { place: 'events', cluster, leaseMs: LONG_MS });
      cleanUps.push(source.close);
      return source;
    }
    /** Several for each of the topic's queues. */
    async function publish(cluster: string, prefix: string): Promise<string[]> {
      const bodies = Array.from({ length: 12 }, (_, n) => `${prefix}-${n}`).sort();
      await feeds.rocketmq.publish(bodies, cluster);
      return bodies;
    }
    async function expectToGet(bodies: string[], ...sources: MessageSource[]): Promise<void> {
      const got: string[] = [];
      const take = async (source: MessageSource) => {
        for (const delivery of await source.receive(new AbortController().signal)) {
          await delivery.acknowledge();
          got.push(Buffer.from(delivery.body).toString());
        }
      };
      await eventually(async () => {
        await Promise.all(sources.map(take));
        expect(got.toSorted()).toEqual(bodies);
      }, LONG_MS);
    }

    test('gets what was sent before it connected, and is not rewound by a later worker', async () => {
      await expectToGet(await publish('new', 'early'), await open('new'), await open('new'));
      await expectToGet(await publish('new', 'late'), await open('new'));
    });

    test('reads nothing, and so skips nothing, until its start is confirmed', async () => {
      const bodies = await publish('unsure', 'early');
      const source = await open('unsure', { endpoint: `${LOOPBACK}:${feeds.rocketmq.port}` });
      await expect(source.receive(new AbortController().signal)).rejects.toThrow(
        /events\.remotingEndpoint: nothing is read until .* where group windlass-unsure starts/,
      );
      await expectToGet(bodies, await open('unsure'));
    });

    test('starts where the broker likes, without a remoting address', async () => {
      const bodies = await publish('unset', 'early');
      const source = await open('unset', { remotingEndpoint: false });
      await eventually(async () => {
        await feeds.rocketmq.publish(['late'], 'unset');
        const got = await source.receive(new AbortController().signal);
        expect(got.length).toBeGreaterThan(0);
        expect(got.length).toBeLessThan(bodies.length);
      }, LONG_MS);
    });

    test("finds the remoting address beside a proxy's usual gRPC port", () => {
      expect(remotingEndpointOf(settingsWith({ endpoint: 'proxy:8081' }))).toBe('proxy:8080');
    });
  });

  test.concurrent('a restore and a delete that overtake the first apply wait for it', async () => {
    const feed = feeds.postgres;
    const [remove, restore] = [
      event('overtaken', { type: 'delete', generation: 2, spec: undefined }),
      event('overtaken', { type: 'restore', generation: 3, spec: undefined }),
    ];
    await feed.publish([restore, remove, event('bystander')]);
    await running('bystander');
    await expect(platform.handle('overtaken').describe()).rejects.toThrow(/not found/);
    await feed.publish([event('overtaken')]);
    await eventually(async () => expect(await feed.where(`event LIKE '%"overtaken"%'`)).toEqual([]));
    await platform.until('overtaken', { phase: 'Running', observedGeneration: 3 });
  });

  test.concurrent(
    'a DynamoDB item that is removed and put back restores its tenant, with the new spec',
    async () => {
      const item = (generation: number) => ({
        ...platform.named('item'),
        uid: 'one',
        generation,
        spec: specAt(generation),
      });
      const write = (before?: object, after?: object) =>
        feeds.sqs.publish([JSON.stringify(streamRecord(before, after))]);
      await write(undefined, item(1));
      await running('item');
      await write(item(1), undefined);
      await platform.until('item', { phase: 'PendingDelete' });
      await write(undefined, item(2));
      await platform.until('item', { phase: 'Running', specGeneration: 2 });
      await hasSpec('item', specAt(2));
    },
  );

  test.concurrent('a late apply does not revive a deleted UID', async () => {
    await feeds.mysql.publish([
      event('buried', { type: 'delete', generation: 2, spec: undefined, force: true }),
    ]);
    await eventually(() => platform.handle('buried').result());
    await feeds.mysql.publish([event('buried', { generation: 3 })]);
    await platform.until('buried', { phase: 'Deleted', generation: 3 });
  });

  test.concurrent("a MySQL URL's ssl-mode means what it does to MySQL's own client", async () => {
    async function cipherWith(parameters: string): Promise<string> {
      const db = await connectMySql(`mysql://root@${LOOPBACK}:${feeds.mysql.relay.port}/shop?${parameters}`);
      const [row] = await db.query<{ Value: string }>("SHOW STATUS LIKE 'Ssl_cipher'").finally(db.close);
      return row!.Value;
    }
    expect(await cipherWith('')).not.toBe('');
    expect(await cipherWith('ssl-mode=DISABLED')).toBe('');
    expect(await cipherWith(`ssl-mode=VERIFY_IDENTITY&ssl-ca=${tlsFile('ca.crt')}`)).not.toBe('');
    await expect(cipherWith('ssl-mode=VERIFY_CA')).rejects.toThrow(/certificate/);
    await expect(cipherWith('tls=true')).rejects.toThrow('takes only ssl-mode and ssl-ca');
  });

  test('a worker that is stopped gives back what it holds, and has logged no credential', async () => {
    await feeds.postgres.publish([event('unknown', { type: 'restore', spec: undefined })]);
    const leased = () => feeds.postgres.where(`event LIKE '%"unknown"%' AND leased_until > now()`);
    await eventually(async () => expect(await leased()).toHaveLength(1));
    expect(await workers[1]!.stop()).toBe(0);
    expect(await leased()).toEqual([]);
    expect(await feeds.postgres.where(`event LIKE '%"unknown"%' AND error IS NULL`)).toHaveLength(1);
    for (const worker of workers) expect(worker.logs()).not.toContain('secret-of-');
  });
});
