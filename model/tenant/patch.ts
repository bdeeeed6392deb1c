import { ownValue } from '../data/keyed.js';
import { type Fields, isFields } from '../kubernetes/object.js';

/** A JSON merge patch (RFC 7386), as `kubectl patch --type merge` takes it: maps merge, and a null removes its key. */
export function mergePatch(base: unknown, patch: Fields): Fields {
  const old = isFields(base) ? base : {};
  const merged = new Map(Object.entries(old));
  for (const [key, value] of Object.entries(patch)) {
    if (value === null) merged.delete(key);
    else if (value !== undefined)
      merged.set(key, isFields(value) ? mergePatch(ownValue(old, key), value) : value);
  }
  return Object.fromEntries(merged);
}
