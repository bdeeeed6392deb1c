const MiB = 1024 * 1024;

/** Past each of these, input is refused at once, with the limit named. */
export const LIMITS = {
  objects: 20_000,
  renderBytes: 128 * MiB,
  packedBytes: 64 * MiB,
  nesting: 200,
} as const;

/** Looks no further than the limit, so it is safe on a value that would overflow the stack of `JSON.stringify`. */
export function nestsWithin(value: unknown, levels: number): boolean {
  if (typeof value !== 'object' || value === null) return true;
  return levels > 0 && Object.values(value).every((inner) => nestsWithin(inner, levels - 1));
}
