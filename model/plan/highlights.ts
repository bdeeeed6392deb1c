import type { Action, Change, FieldChange } from '../run/status.js';
import { listed } from '../text/words.js';

const MOST_OBJECTS = 10;
const MOST_FIELDS = 3;
const LONGEST_LINE = 400;

/** The order in which a plan is read: what loses most comes first. */
export const GRAVEST_FIRST: readonly Action[] = [
  ...(['delete', 'replace', 'update', 'create'] as const),
  ...(['leftover', 'keep', 'unchanged'] as const),
];

const WRITES: readonly Action[] = ['delete', 'replace', 'update', 'create'];

/** Masking cannot recognise every password, so of all texts only an image is let into history, which has those anyway. */
function showsValues({ path, before, after }: FieldChange): boolean {
  const isPlain = (value: unknown): boolean =>
    ['undefined', 'number', 'boolean'].includes(typeof value) ||
    (typeof value === 'string' && /[cC]ontainers\[[^\]]+\]\.image$/.test(path));
  return isPlain(before) && isPlain(after);
}

function fieldText(field: FieldChange): string {
  const { path, before = 'none', after = 'none' } = field;
  return showsValues(field) ? `${path}: ${String(before)} → ${String(after)}` : path;
}

/** A masked plan in a few lines, such as `update Deployment/shop/api (spec.replicas: 3 → 0)`. They reach history. */
export function highlightsOf(changes: readonly Change[]): string[] {
  const rank = ({ action, diff = [] }: Change): number =>
    2 * GRAVEST_FIRST.indexOf(action) + Number(!diff.some(showsValues));
  const writes = changes.filter(({ action }) => WRITES.includes(action)).sort((a, b) => rank(a) - rank(b));
  const lines = writes.slice(0, MOST_OBJECTS).map(({ action, object, diff = [] }) => {
    const fields = diff.toSorted((a, b) => Number(showsValues(b)) - Number(showsValues(a))).map(fieldText);
    const line = `${action} ${object}${fields.length > 0 ? ` (${listed(fields, MOST_FIELDS)})` : ''}`;
    return line.length > LONGEST_LINE ? `${line.slice(0, LONGEST_LINE - 1)}…` : line;
  });
  return writes.length > lines.length ? [...lines, `and ${writes.length - lines.length} more`] : lines;
}
