import type { z } from 'zod';
import { fieldPath, invalidInput, type Problem } from '../../model/failure.js';
import { at } from '../../model/kubernetes/object.js';
import { decodeText } from '../text.js';
import { type EditedDocument, parseEdited } from './edited.js';
import { allowanceFor, expand } from './expand.js';
import { problemOf } from './read.js';
import { sections } from './split.js';

/**
 * Reads a file of one document, such as windlass.yaml, or throws InvalidInput with the line of every bad field.
 * An empty file is an empty map. Unlike in a manifest, a key that is given twice is a mistake.
 */
export function readSettings<S extends z.ZodType>(bytes: Uint8Array, file: string, schema: S): z.output<S> {
  const { value, lineOf, line } = onlyDocument(bytes, file);
  const result = schema.safeParse(value);
  if (result.success) return result.data;
  const problem = (path: PropertyKey[], cause: string, fix?: string): Problem => ({
    place: `${file}:${line + lineOf(path)}`,
    cause: path.length > 0 ? `${fieldPath(path)}: ${cause}` : cause,
    ...(fix && { fix }),
  });
  throw invalidInput(
    ...result.error.issues.flatMap(closest).flatMap((issue) => {
      if (issue.code === 'unrecognized_keys') {
        return issue.keys.map((key) =>
          problem([...issue.path, key], 'unknown field', 'check its spelling, or remove it'),
        );
      }
      if (issue.code === 'invalid_key') return problem(issue.path, issue.issues[0]?.message ?? issue.message);
      if (issue.code !== 'invalid_type') return problem(issue.path, issue.message);
      const found = at(value, ...(issue.path as string[]));
      if (found === undefined) return problem(issue.path, 'needs a value');
      const unquoted = issue.message.includes('expected string') && typeof found !== 'object';
      return problem(issue.path, issue.message, unquoted ? 'put it in quotes' : undefined);
    }),
  );
}

/** Of a union's complaints, those of the one alternative that has the right type say the most. */
function closest(issue: z.core.$ZodIssue): z.core.$ZodIssue[] {
  if (issue.code !== 'invalid_union') return [issue];
  const fitting = issue.errors.filter(
    (all) => !all.some(({ code, path }) => code === 'invalid_type' && !path.length),
  );
  if (fitting.length !== 1) return [issue];
  return fitting.flat().flatMap((inner) => closest({ ...inner, path: [...issue.path, ...inner.path] }));
}

function onlyDocument(bytes: Uint8Array, file: string): EditedDocument & { line: number } {
  let line = 1;
  try {
    const [first = { text: '', line }, second] = sections(decodeText(bytes));
    if (second)
      throw invalidInput({
        place: `${file}:${second.line}`,
        cause: 'a second document starts here',
        fix: 'keep only one',
      });
    line = first.line;
    const { value, lineOf } = parseEdited(first.text);
    return { line, lineOf, value: expand(value, allowanceFor(first.text)) ?? {} };
  } catch (error) {
    throw invalidInput(problemOf(error, file, line));
  }
}
