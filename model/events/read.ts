import { describeProblems } from '../controller/status.js';
import { invalidInput, WindlassError } from '../failure.js';
import type { Fields } from '../kubernetes/object.js';
import { LIMITS, nestsWithin } from '../limits.js';
import { isStreamRecord, itemEvent, readStreamRecord } from './dynamodb.js';
import { plainEvent, type TenantEvent } from './event.js';

/** As much as SQS carries. A stream record holds an item twice, each of up to 400 KB. */
export const LARGEST_EVENT = 1024 * 1024;

export type EventReading =
  { is: 'event'; event: TenantEvent } | { is: 'malformed' | 'elsewhere'; reason: string };

/** Reads the body of a message. A reason names fields and never quotes the body, since it is logged. */
export function readEvent(
  body: Uint8Array,
  ownCluster: string,
  seal = (event: TenantEvent): TenantEvent => event,
): EventReading {
  try {
    const fields = fieldsOf(body);
    const change = isStreamRecord(fields) ? readStreamRecord(fields) : undefined;
    const { cluster } = change?.after ?? change?.before ?? fields;
    // Asked first: another cluster may run a version that knows other fields.
    if (typeof cluster === 'string' && cluster !== '' && cluster !== ownCluster) {
      const reason = `cluster: is "${cluster.slice(0, 200)}", and this is "${ownCluster}"`;
      return { is: 'elsewhere', reason: printable(reason) };
    }
    if (cluster !== undefined && cluster !== ownCluster)
      throw invalidInput({ place: 'cluster', cause: "expected a cluster's name" });
    return { is: 'event', event: seal(change ? itemEvent(change) : plainEvent(fields)) };
  } catch (error) {
    if (!(error instanceof WindlassError)) throw error;
    return { is: 'malformed', reason: printable(describeProblems(error.problems)) };
  }
}

function fieldsOf(body: Uint8Array): Fields {
  const refusal = (cause: string): Error => invalidInput({ place: 'the message', cause });
  if (body.length > LARGEST_EVENT) throw refusal('is over the limit of 1 MiB');
  let value: unknown;
  try {
    value = JSON.parse(new TextDecoder('utf-8', { fatal: true }).decode(body));
  } catch {
    throw refusal('is not JSON in UTF-8');
  }
  if (typeof value !== 'object' || value === null || Array.isArray(value) || 'Records' in value)
    throw refusal('expected one event or one stream record, as an object');
  if ('TopicArn' in value) throw refusal('is wrapped by SNS: turn on raw message delivery');
  if (!nestsWithin(value, LIMITS.nesting))
    throw refusal(`is nested more than ${LIMITS.nesting} levels deep, which is the limit`);
  return value as Fields;
}

/** The name of an unknown field can hold what neither a message attribute nor a text column takes. */
function printable(reason: string): string {
  return reason.replace(/[\p{Cc}\p{Cs}\ufffe\uffff]/gu, '\ufffd');
}
