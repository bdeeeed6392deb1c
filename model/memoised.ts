/** Calls `compute` once per key. A promise is shared while it is pending, and also if it fails. */
export function memoised<Args extends unknown[], Result>(
  compute: (...args: Args) => Result,
  keyOf: (...args: Args) => unknown = (...args) => JSON.stringify(args),
): (...args: Args) => Result {
  const known = new Map<unknown, Result>();
  return (...args) => {
    const key = keyOf(...args);
    if (!known.has(key)) known.set(key, compute(...args));
    return known.get(key) as Result;
  };
}
