import * as z from 'zod';
import { sameValue } from '../data/canonical.js';
import { invalidInput, parseInput } from '../failure.js';
import type { Fields } from '../kubernetes/object.js';
import { plainEvent, type TenantEvent } from './event.js';

/** DynamoDB's typed notation, read as the JSON that it stands for. Binary values have none. */
const attribute: z.ZodType<unknown> = z.lazy(() =>
  z.union(
    [
      z.strictObject({ S: z.string() }).transform(({ S }) => S),
      z.strictObject({ N: z.string() }).transform(({ N }) => Number(N)),
      z.strictObject({ BOOL: z.boolean() }).transform(({ BOOL }) => BOOL),
      z.strictObject({ NULL: z.literal(true) }).transform(() => null),
      z.strictObject({ SS: z.array(z.string()) }).transform(({ SS }) => SS),
      z.strictObject({ NS: z.array(z.string()) }).transform(({ NS }) => NS.map(Number)),
      z.strictObject({ L: z.array(attribute) }).transform(({ L }) => L),
      z.strictObject({ M: z.record(z.string(), attribute) }).transform(({ M }) => M),
    ],
    'expected values of the types S, N, BOOL, NULL, SS, NS, L and M',
  ),
);

const ADDRESS = ['namespace', 'name', 'uid', 'generation'];
const OF_APPLY = ['spec', 'labels', 'allowMove'];
const OF_DELETE = ['force', 'skipCleanup'];

/** An item's other attributes are the service's own. A NULL is how many mappers write a field that is not set. */
const item = z.object(
  Object.fromEntries(
    [...ADDRESS, ...OF_APPLY, ...OF_DELETE, 'cluster', 'deleted'].map((key) => [
      key,
      attribute.transform((value) => value ?? undefined).optional(),
    ]),
  ),
  "is missing: set the stream's view type to NEW_AND_OLD_IMAGES",
);

const streamRecord = z.discriminatedUnion('eventName', [
  z.object({ eventName: z.literal('INSERT'), dynamodb: z.object({ NewImage: item }) }),
  z.object({ eventName: z.literal('MODIFY'), dynamodb: z.object({ NewImage: item, OldImage: item }) }),
  z.object({ eventName: z.literal('REMOVE'), dynamodb: z.object({ OldImage: item }) }),
]);

/** The item before and after one write. */
export interface ItemChange {
  before?: Fields;
  after?: Fields;
}

export function isStreamRecord(fields: Fields): boolean {
  return 'dynamodb' in fields;
}

export function readStreamRecord(fields: Fields): ItemChange {
  const images: Record<string, Fields> = parseInput(streamRecord, fields).dynamodb;
  return { before: images.OldImage, after: images.NewImage };
}

function only(keys: string[], from: Fields): Fields {
  return Object.fromEntries(keys.flatMap((key) => (from[key] === undefined ? [] : [[key, from[key]]])));
}

const deletion = z.object({ deleted: z.boolean().optional() });

/** A tenant is in service while its item exists and is not marked `deleted`. */
export function itemEvent({ before = {}, after }: ItemChange): TenantEvent {
  if (!after) return plainEvent({ type: 'delete', ...only(ADDRESS, before) });
  if (parseInput(deletion, after).deleted)
    return plainEvent({ type: 'delete', ...only([...ADDRESS, ...OF_DELETE], after) });

  const event = plainEvent({ type: 'apply', ...only([...ADDRESS, ...OF_APPLY], after) });
  const generation = Number(after.generation);
  const existed = before.uid === after.uid;
  const compared = [before, after].map((each) => [each.spec, each.labels, each.deleted === true]);
  if (existed && generation <= Number(before.generation) && !sameValue(compared[0], compared[1]))
    throw invalidInput({ place: 'generation', cause: 'has not grown, so the change would be ignored' });

  // Any deletion that this item undoes has a lower generation, and any that follows has at least the same.
  if (generation > 1 && (!existed || before.deleted === true))
    event.signals.push({ type: 'restore', payload: { uid: event.uid, generation: generation - 1 } });
  return event;
}
