import { streamRecord } from '../support/stream-records.js';

const EVENTS_EACH = 100;

export interface Written {
  type: 'apply' | 'delete' | 'restore';
  uid: string;
  generation: number;
  spec?: object;
  force?: true;
}

export const specAt = (generation: number) => ({
  poolSelector: 'light',
  replicas: 1 + (generation % 3),
  values: { generation },
});

type Step = (uid: string, generation: number) => Written;
const apply: Step = (uid, generation) => ({ type: 'apply', uid, generation, spec: specAt(generation) });
const remove: Step = (uid, generation) => ({ type: 'delete', uid, generation });
const force: Step = (uid, generation) => ({ ...remove(uid, generation), force: true });
const restore: Step = (uid, generation) => ({ type: 'restore', uid, generation });

/** The life of one UID: applies, except at the generations that `steps` names. */
const life = (uid: string, length: number, steps: Record<number, Step> = {}): Written[] =>
  Array.from({ length }, (_, n) => (steps[n + 1] ?? apply)(uid, n + 1));

/** What a service does to a tenant in 100 events, and the phase that must come of it. */
const STORIES = {
  resized: { phase: 'Running', events: life('one', EVENTS_EACH) },
  restored: { phase: 'Running', events: life('one', EVENTS_EACH, { 98: remove, 99: restore }) },
  leaving: {
    phase: 'PendingDelete',
    events: life('one', EVENTS_EACH, { 40: remove, 41: restore, 100: remove }),
  },
  gone: { phase: 'Deleted', events: life('one', EVENTS_EACH, { 100: force }) },
  reborn: { phase: 'Running', events: [...life('one', 50, { 50: force }), ...life('two', 50)] },
};

/** As the writes to an item of a DynamoDB table. */
function asStreamRecords(address: object, events: Written[]): object[] {
  let item: Record<string, unknown> | undefined;
  return events.map(({ type, ...fields }) => {
    const before = item;
    const kept = before?.uid === fields.uid && before;
    item = { ...kept, ...address, ...fields, deleted: type === 'delete', owner: 'sales' };
    return streamRecord(before, item);
  });
}

/** Ten tenants and their 1,000 events. With `streams`, half of them are items of a table. */
export function thousandEvents(namespace: string, prefix: string, streams: boolean) {
  return ['a', 'b'].flatMap((half) =>
    Object.entries(STORIES).map(([story, { phase, events }]) => {
      const name = `${prefix}-${story}-${half}`;
      const messages =
        streams && half === 'b'
          ? asStreamRecords({ namespace, name }, events)
          : events.map((event) => ({ namespace, name, ...event }));
      return { name, phase, events, bodies: messages.map((message) => JSON.stringify(message)) };
    }),
  );
}

/** Every tenth twice, and all in an order that has nothing to do with the true one, but is the same on each run. */
export function garbled(bodies: string[]): string[] {
  let seed = 1;
  return [...bodies, ...bodies.filter((_, n) => n % 10 === 9)]
    .map((body) => ({ body, rank: (seed = (seed * 48_271) % 2_147_483_647) }))
    .sort((a, b) => a.rank - b.rank)
    .map(({ body }) => body);
}
