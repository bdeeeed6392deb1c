import pLimit from 'p-limit';

/** Enough to keep an API server busy, and few enough that one run does not crowd out the others. */
const WIDTH = 16;

/** After the first error nothing more is begun, and what had begun has ended before the error is thrown. */
export async function inParallel<T>(items: readonly T[], work: (item: T) => Promise<void>): Promise<void> {
  const errors: unknown[] = [];
  await pLimit(WIDTH).map(items, async (item) => {
    if (errors.length === 0) await work(item).catch((error: unknown) => errors.push(error));
  });
  if (errors.length > 0) throw errors[0];
}
