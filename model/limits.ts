const MiB = 1024 * 1024;

/** Past each of these, input is refused at once, with the limit named. */
export const LIMITS = {
  objects: 20_000,
  renderBytes: 128 * MiB,
  packedBytes: 64 * MiB,
  nesting: 200,
} as const;
