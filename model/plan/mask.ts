import { type Fields, groupKind, isFields, type ObjectRef } from '../object.js';
import type { FieldChange } from '../status.js';
import { type Difference, pathText } from './diff.js';

export const MASK = '(masked)';

/** A diff as users may see it: a Secret shows which keys change, and never a value. */
export function maskDiff(object: ObjectRef, differences: readonly Difference[]): FieldChange[] {
  return differences.map(({ path, before, after, takenFrom }) => {
    const secret = groupKind(object) === 'Secret' && (path[0] === 'data' || path[0] === 'stringData');
    const shown = (value: unknown): unknown => (secret ? masked(value) : value);
    return { path: pathText(path), before: shown(before), after: shown(after), takenFrom };
  });
}

function masked(value: unknown): Fields | string | undefined {
  if (value === undefined) return undefined;
  return isFields(value) ? Object.fromEntries(Object.keys(value).map((key) => [key, MASK])) : MASK;
}
