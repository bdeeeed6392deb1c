import { type DiffLine, valueDiff } from '../../model/plan/value-diff.js';
import type { FieldChange } from '../../model/run/status.js';

export function diffLines(field: FieldChange): DiffLine[] {
  const { path, before, after, takenFrom } = field;
  const sign = before === undefined ? '+' : after === undefined ? '-' : '~';
  const name = path.replaceAll('\n', '\\n');
  const taken = takenFrom ? `  (taken from ${takenFrom.replaceAll('\n', '\\n')})` : '';
  const lines = valueDiff(field)?.map((line) => ({ ...line, text: `    ${line.text}` }));
  if (lines) return [{ sign, text: `${name}:${taken}` }, ...lines];
  const values = [before, after].filter((value) => value !== undefined).map((value) => JSON.stringify(value));
  return [{ sign, text: `${name}: ${values.join(' → ')}${taken}` }];
}
