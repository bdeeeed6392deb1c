import * as z from 'zod';

export const MOST_PER_PAGE = 500;

export const paging = z.strictObject({
  limit: z.coerce.number().int().min(1).max(MOST_PER_PAGE).default(50),
  cursor: z.string().max(4000).optional().describe('The "next" of the page before.'),
});
export type Paging = z.infer<typeof paging>;

export interface PageOf<Item> {
  items: Item[];
  next?: string;
}

export function pageOf<Item extends z.ZodType>(
  item: Item,
): z.ZodObject<{ items: z.ZodArray<Item>; next: z.ZodOptional<z.ZodString> }> {
  const next = z
    .string()
    .optional()
    .describe('Set unless this is the last page, which a short one need not be.');
  return z.object({ items: z.array(item), next });
}

/** One page of a whole list. The cursor is the last key, so an item that comes or goes meanwhile moves no other. */
export function pageFrom<Item>(
  all: readonly Item[],
  keyOf: (item: Item) => string,
  { limit, cursor = '' }: Paging,
): PageOf<Item> {
  const rest = all.filter((item) => keyOf(item) > cursor).sort((a, b) => (keyOf(a) < keyOf(b) ? -1 : 1));
  const last = rest.length > limit ? rest[limit - 1] : undefined;
  return { items: rest.slice(0, limit), next: last && keyOf(last) };
}
