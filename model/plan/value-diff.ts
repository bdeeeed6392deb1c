import { structuredPatch } from 'diff';
import type { FieldChange } from '../run/status.js';

/** One line of a diff. The sign is `+`, `-`, `~`, or a space for context. */
export interface DiffLine {
  sign: '+' | '-' | '~' | ' ';
  text: string;
}

const ONE_LINE = 100;
const isLongText = (value: unknown): value is string => typeof value === 'string' && value.includes('\n');

/** A file inside a ConfigMap reads best as a diff of its lines. */
function textDiff(before: string, after: string): DiffLine[] | undefined {
  const patch = structuredPatch('', '', before, after, '', '', { context: 2, maxEditLength: 2000 });
  return patch?.hunks.flatMap((hunk): DiffLine[] => [
    { sign: ' ', text: `@@ line ${hunk.newStart}` },
    ...hunk.lines.map((line): DiffLine => {
      const sign = line[0] === '+' || line[0] === '-' ? line[0] : ' ';
      return { sign, text: line.slice(1) };
    }),
  ]);
}

function block(sign: '+' | '-', value: unknown): DiffLine[] {
  if (value === undefined) return [];
  const text = isLongText(value) ? value.replace(/\n$/, '') : JSON.stringify(value, null, 2);
  return text.split('\n').map((line) => ({ sign, text: line }));
}

/** How a field's value changes, line by line. Undefined where both values fit on the line of its path. */
export function valueDiff({ before, after }: FieldChange): DiffLine[] | undefined {
  const isShort = (value: unknown): boolean =>
    typeof value === 'object' ? JSON.stringify(value).length <= ONE_LINE : !isLongText(value);
  if (isShort(before) && isShort(after)) return undefined;
  const lines = typeof before === 'string' && typeof after === 'string' ? textDiff(before, after) : undefined;
  return lines ?? [...block('-', before), ...block('+', after)];
}
