import * as z from 'zod';
import { ownValue } from '../data/keyed.js';
import { LIMITS } from '../limits.js';
import { at, type Fields, isFields } from '../kubernetes/object.js';

export const values = z.record(z.string(), z.unknown(), 'expected a map of values');

export type ValuePath = (string | number)[];

const LONGEST_LIST = 65_536;

export const assignment = z.object({
  path: z
    .array(z.union([z.string(), z.int().min(0).max(LONGEST_LIST)]))
    .min(1)
    .max(LIMITS.nesting),
  value: z.unknown(),
  merges: z.boolean().optional(),
});

export interface Assignment {
  path: ValuePath;
  value: unknown;
  /** From `--set`, which alone gives a chart integers. Any other number is a float to Helm. */
  typed?: boolean;
  /** A map leaves one that is there as it is. */
  merges?: boolean;
}

/** Later layers win. Maps merge and lists do not. A null stays, so that Helm can drop the chart's default for it. */
export function mergeValues(...layers: (Fields | undefined)[]): Fields {
  const merged = new Map<string, unknown>();
  for (const [key, value] of layers.flatMap((layer) => Object.entries(layer ?? {}))) {
    const earlier = merged.get(key);
    merged.set(key, isFields(earlier) && isFields(value) ? mergeValues(earlier, value) : value);
  }
  return Object.fromEntries(merged);
}

export function assign(base: Fields, assignments: readonly Assignment[]): Fields {
  return assignments.reduce((result, { path, value, merges }) => {
    const stays = merges && isFields(value) && isFields(at(result, ...path));
    return stays ? result : (withValue(result, path, value) as Fields);
  }, base);
}

function withValue(holder: unknown, [step, ...rest]: ValuePath, value: unknown): unknown {
  if (step === undefined) return value;
  if (typeof step === 'string') {
    const fields = isFields(holder) ? holder : {};
    return { ...fields, [step]: withValue(ownValue(fields, step), rest, value) };
  }
  const list: unknown[] = Array.isArray(holder) ? holder : [];
  return Array.from({ length: Math.max(list.length, step + 1) }, (_, index) =>
    index === step ? withValue(list[index], rest, value) : (list[index] ?? null),
  );
}
