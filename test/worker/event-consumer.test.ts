import { once, setMaxListeners } from 'node:events';
import { expect, test } from 'vitest';
import type { Delivery } from '../../activities/events/source.js';
import { type ConsumerContext, EventConsumer } from '../../worker/events/consumer.js';
import type { EventTarget } from '../../worker/events/target.js';
import { eventually } from '../support/eventually.js';

const event = (type: string, more: object = {}) => ({
  ...{ type, namespace: 'tenants', name: 'acme', uid: 'one', generation: 1 },
  ...(type === 'apply' && { spec: {} }),
  ...more,
});

interface Changes extends Partial<EventTarget> {
  settings?: Partial<ConsumerContext['settings']>;
  delivery?: Partial<Delivery>;
}

/** What no real server does on demand. The source hands out one message at a time, and all that follows is noted. */
function consume(bodies: object[], { settings, delivery, ...target }: Changes = {}) {
  const noted: string[] = [];
  const note = async (what: string) => void noted.push(what);
  const backlog = bodies.map((body, id): Delivery => ({
    ...{ id: `${id}`, body: Buffer.from(JSON.stringify(body)), sentAt: Date.now() - 60_000 },
    lease: (ms) => note(`lease ${id} for ${ms}`),
    acknowledge: () => note(`acknowledge ${id}`),
    setAside: (reason) => note(`set aside ${id}: ${reason}`),
    ...delivery,
  }));
  const stopping = new AbortController();
  setMaxListeners(0, stopping.signal);
  const consumer = new EventConsumer(
    {
      receive: async (signal) =>
        backlog.length > 0 ? backlog.splice(0, 1) : once(signal, 'abort').then(() => []),
      close: async () => {},
    },
    {
      settings: { name: 'orders', lease: '1h', reorderWindow: '2h', otherClusters: 'setAside', ...settings },
      target: {
        knows: async () => false,
        send: ({ signals }) => note(`send ${signals[0]!.type}`),
        ...target,
      },
      seal: (event) => event,
      ...{ cluster: 'eu', signal: stopping.signal, log: { warn() {} }, count() {} },
    },
  );
  const running = consumer.run();
  const stop = () => (stopping.abort(), running.then(() => consumer.drained()));
  const until = (wanted: string[]) => eventually(() => expect(noted).toEqual(wanted)).finally(stop);
  return { noted, backlog, consumer, stop, until };
}

const down = () => Promise.reject(new Error('unavailable'));

test('a message is acknowledged after it is sent, and not before', async () => {
  await consume([event('apply')]).until(['send apply', 'acknowledge 0']);
});

test('while Temporal is down, a few messages are held with their leases renewed, and then given back', async () => {
  const bodies = Array.from({ length: 40 }, () => event('apply'));
  const { noted, backlog, consumer, stop } = consume(bodies, { send: down, settings: { lease: '90ms' } });
  await eventually(() =>
    expect(noted.filter((each) => each === 'lease 31 for 90').length).toBeGreaterThan(2),
  );
  expect(backlog).toHaveLength(8);
  expect(consumer.lagMs).toBeGreaterThanOrEqual(60_000);
  await stop();
  expect(noted.filter((each) => !each.startsWith('lease'))).toEqual([]);
  expect(noted.filter((each) => each.endsWith(' for 0'))).toHaveLength(32);
});

test('messages that wait for their tenants hold up no other', async () => {
  const early = Array.from({ length: 40 }, () => event('restore'));
  await consume([...early, event('apply')]).until(['send apply', 'acknowledge 40']);
});

test('after the window a delete is sent, and a restore is set aside', async () => {
  const settings = { reorderWindow: '20ms' };
  await consume([event('delete')], { settings }).until(['send delete', 'acknowledge 0']);
  await consume([event('restore')], { settings }).until(['set aside 0: uid: no tenant had it within 20ms']);
});

test('an outage of Temporal does not use up the window', async () => {
  const answers = [down, down, async () => false, async () => true];
  const changes = { knows: () => answers.shift()!(), settings: { reorderWindow: '20ms' } };
  await consume([event('restore')], changes).until(['send restore', 'acknowledge 0']);
});

test("another cluster's event is set aside, or dropped where the settings say so", async () => {
  const bodies = [event('apply', { cluster: 'us' })];
  await consume(bodies).until(['set aside 0: cluster: is "us", and this is "eu"']);
  await consume(bodies, { settings: { otherClusters: 'ignore' } }).until(['acknowledge 0']);
});

test('messages that cannot be set aside stay in the source, and hold up no other', async () => {
  const malformed = Array.from({ length: 40 }, () => ({}));
  const { until } = consume([...malformed, event('apply')], { delivery: { setAside: down } });
  await until(['send apply', 'acknowledge 40']);
});
