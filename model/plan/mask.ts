import { covered, MASK, Masker } from '../mask/masker.js';
import { nameOf } from '../mask/names.js';
import { Finder, formsOf } from '../mask/values.js';
import { type Fields, groupKind, isFields, leaves, type ObjectRef } from '../kubernetes/object.js';
import type { FieldChange } from '../run/status.js';
import { type Difference, pathText } from './diff.js';
import type { Segment } from './managed-fields.js';
import type { Plan } from './plan.js';

/** A line diff of two texts would otherwise pass over a line in which only the secret differs. */
const CHANGED = '(masked, changed)';
/** When more lines than this are gone, the text is a new one, and its lines have no counterparts. */
const MOST_REWRITTEN = 500;
/** A key is the user's own word, unless it is as unlikely as a password. */
const PLAIN_KEY = /^(.{0,7}|[A-Za-z_./-]+)$/;

export function maskerOf({
  writes,
  deferred = [],
  secretData,
  charts,
}: Pick<Plan, 'writes' | 'deferred' | 'secretData' | 'charts'>): Masker {
  return new Masker(
    [...writes, ...deferred].map(({ object }) => object),
    secretData,
    charts?.map(({ values }) => values),
  );
}

/** A diff as users may see it: it shows where a secret changes, and never the secret. */
export function maskDiff(
  object: ObjectRef,
  differences: readonly Difference[],
  masker = new Masker(),
): FieldChange[] {
  return differences.map(({ path, before, after, takenFrom }) => {
    if (groupKind(object) === 'Secret' && holdsData(path, [before, after]))
      return { path: pathText(path), before: masked(before), after: masked(after), takenFrom };
    const shown = path.map((key) =>
      typeof key === 'string' && !PLAIN_KEY.test(key)
        ? covered(key, masker.spansIn(key, 'prose'), () => MASK)
        : key,
    );
    return {
      path: pathText(shown),
      ...maskedSides(before, after, nameAt(path, !isFields(before ?? after)), masker),
      takenFrom,
    };
  });
}

/** Other tools keep a copy of the whole Secret in an annotation, which may be older than any value that we know. */
function holdsData([field]: Segment[], sides: unknown): boolean {
  return (
    field === 'data' ||
    field === 'stringData' ||
    leaves(sides).some((text) => /"(data|stringData)":/.test(text))
  );
}

function masked(value: unknown): Fields | string | undefined {
  if (value === undefined) return undefined;
  return isFields(value) ? Object.fromEntries(Object.keys(value).map((key) => [key, MASK])) : MASK;
}

function nameAt(path: readonly Segment[], isScalar: boolean): string {
  return path.reduce<string>((outer, segment, index) => {
    if (typeof segment !== 'string') return outer;
    const [holder, isLast] = [path[index - 1], index === path.length - 1];
    if (typeof holder === 'object') return nameOf(segment, holder.item, outer);
    return isLast && isScalar ? nameOf(segment, undefined, outer) : segment;
  }, '');
}

function maskedSides(
  before: unknown,
  after: unknown,
  name: string,
  masker: Masker,
): Pick<FieldChange, 'before' | 'after'> {
  const retired = new Finder(predecessors(before, after, masker).flatMap(formsOf));
  const [old, next]: [string[], string[]] = [[], []];
  const noting =
    (seen: string[]) =>
    (secret: string): string => (seen.push(secret), MASK);
  const sides = {
    before: masker.value(before, name, noting(old), retired),
    after: masker.value(after, name, noting(next), retired),
  };
  if (old.length === 0 || sides.after === MASK) return sides;
  const known = new Set(old);
  let index = 0;
  const marking = (secret: string): string =>
    (old.length === next.length ? old[index++] === secret : known.has(secret)) ? MASK : CHANGED;
  return { ...sides, after: masker.value(after, name, marking, retired) };
}

/** What stood where a secret stands now. It is that secret's old value, though the Secret was rotated in an earlier run. */
function predecessors(before: unknown, after: unknown, masker: Masker): string[] {
  const linesOf = (value: unknown): Set<string> => new Set(leaves(value).flatMap((text) => text.split('\n')));
  const [old, next] = [linesOf(before), linesOf(after)];
  const gone = [...old].filter((line) => !next.has(line) && masker.spansIn(line, 'config').length === 0);
  if (gone.length === 0 || gone.length > MOST_REWRITTEN) return [];
  return [...next].flatMap((line) => {
    const spans = old.has(line) ? [] : masker.spansIn(line, 'config');
    if (spans.length === 0) return [];
    const head = line.slice(
      0,
      spans.reduce((least, [start]) => Math.min(least, start), Infinity),
    );
    const tail = line.slice(spans.reduce((most, [, end]) => Math.max(most, end), 0));
    if ((head + tail).trim() === '' && gone.length > 1) return [];
    return gone
      .filter((one) => one.startsWith(head) && one.endsWith(tail))
      .map((one) => one.slice(head.length, one.length - tail.length));
  });
}
