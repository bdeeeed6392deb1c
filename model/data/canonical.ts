import { sha256 } from '@noble/hashes/sha2';
import { bytesToHex } from '@noble/hashes/utils';
import { at, isFields } from '../kubernetes/object.js';

/** JSON with sorted keys: equal values give equal text, to compare or to hash. */
export function canonical(value: unknown): string {
  return JSON.stringify(value ?? null, (_key, field: unknown) =>
    isFields(field) ? Object.fromEntries(Object.entries(field).sort(([a], [b]) => (a < b ? -1 : 1))) : field,
  );
}

export function sameValue(a: unknown, b: unknown): boolean {
  return canonical(a) === canonical(b);
}

export function distinct<T>(values: readonly T[]): T[] {
  return [...new Map(values.map((value) => [canonical(value), value])).values()];
}

/** SHA-256 in hex, for code that runs inside workflows, where Node's own is out of reach. */
export function sha256Hex(text: string): string {
  return bytesToHex(sha256(new TextEncoder().encode(text)));
}

/** Whether `old` equals two new samples wherever those agree with each other. */
export function sameButForChance(old: unknown, one: unknown, other: unknown): boolean {
  if (sameValue(one, other)) return sameValue(old, one);
  const all = [old, one, other];
  if (all.every((value) => typeof value === 'string')) return true;
  if (!all.every((value) => typeof value === 'object' && value !== null)) return false;
  const keys = new Set(all.flatMap((value) => Object.keys(value)));
  return [...keys].every((key) => sameButForChance(at(old, key), at(one, key), at(other, key)));
}
