import * as z from 'zod';
import { sameValue } from '../data/canonical.js';
import { type Fields, at, isFields } from '../kubernetes/object.js';
import { deployRequest } from './request.js';
import type { RunStatus } from './status.js';

/** The input of the `compareInput` workflow. */
export const comparison = z.strictObject({
  request: deployRequest,
  /** The request that holds the id, and its fingerprint if its run has noted one. */
  earlier: deployRequest,
  fingerprint: z.string().optional(),
});
export type Comparison = z.infer<typeof comparison>;

/** Who asks and why, how patiently, and from what kind of terminal: none of it changes what a run writes. */
const INCIDENTAL = [
  'version',
  'requestedBy',
  'caller',
  'message',
  'timeout',
  'failureGrace',
  'settle',
  'confirmDeletions',
  'reviewedPlan',
];
/** Sealed anew for each start, so only a worker can compare them. */
const SEALED = ['source', 'sealedValues'];
/** For these, false overrides a project file. For any other option it is the same as saying nothing. */
const NEGATABLE = ['prune', 'rollbackOnFailure'];
const UNORDERED = ['targets', 'deleteProtected'];

function settled(request: Fields, key: string): unknown {
  const value = key === 'git' ? at(request, 'source', 'git') : request[key];
  if (value === false && !NEGATABLE.includes(key)) return undefined;
  if (!UNORDERED.includes(key) || !Array.isArray(value)) return value;
  return value.length > 0 ? [...new Set(value)].sort() : undefined;
}

/** The fields in which two requests ask for different things, leaving aside their sealed files and values. */
export function differingFields(first: unknown, second: unknown): string[] {
  const [a, b] = [first, second].map((request) => (isFields(request) ? request : {})) as [Fields, Fields];
  return [...new Set([...Object.keys(a), ...Object.keys(b), 'git'])].filter(
    (key) =>
      !INCIDENTAL.includes(key) && !SEALED.includes(key) && !sameValue(settled(a, key), settled(b, key)),
  );
}

/** A run that stopped short of its goal before its first write leaves its id to the next attempt. */
export function freesItsId({ outcome, wrote }: Pick<RunStatus, 'outcome' | 'wrote'>): boolean {
  if (outcome === 'planned' || outcome === 'unchanged') return false;
  // The results of 0.1.0 do not say whether they wrote.
  return wrote === undefined ? outcome === 'blocked' : !wrote;
}
