import { isFields } from './object.js';

/** JSON with sorted keys: equal values give equal text, to compare or to hash. */
export function canonical(value: unknown): string {
  return JSON.stringify(value ?? null, (_key, field: unknown) =>
    isFields(field) ? Object.fromEntries(Object.entries(field).sort(([a], [b]) => (a < b ? -1 : 1))) : field,
  );
}

export function sameValue(a: unknown, b: unknown): boolean {
  return canonical(a) === canonical(b);
}
