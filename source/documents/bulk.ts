import { DEFAULT_SCHEMA, FAILSAFE_SCHEMA, Type, YAMLException, dump, load } from 'js-yaml';
import { LIMITS, TOO_DEEP } from '../../model/limits.js';
import { readScalar } from '../../model/render/scalar.js';
import { DocumentError } from '../text.js';
import { syntaxError, tagged, unquoted } from './dialect.js';
import { withSeparatorsEscaped } from './separators.js';

// Manifests come by the megabyte, and js-yaml reads them eleven times as fast as `yaml` does: 113 ms of CPU against
// 1,287 ms, as the median of five passes over 5.7 MiB of public manifests on Node 20. Like kubectl and Helm, it also
// takes a bracketed list or a quoted text whose later lines are not indented, so values files are read here too.
// Settings are read with `yaml`, which knows the place of every value.

const UNQUOTED = '!windlass/unquoted';

const reading = FAILSAFE_SCHEMA.extend({
  implicit: [new Type(UNQUOTED, { kind: 'scalar', construct: unquoted })],
  explicit: (['scalar', 'sequence', 'mapping'] as const).map(
    (kind) => new Type('', { kind, multi: true, construct: tagged }),
  ),
});

/** Makes the writer quote the strings that only kubectl would take for something else, such as `1_000`. */
const writing = DEFAULT_SCHEMA.extend({
  implicit: [new Type(UNQUOTED, { kind: 'scalar', resolve: (text: string) => readScalar(text) !== text })],
});

/** Parses one document. Aliases still share their values, and merges are not yet made: pass it to `expand`. */
export function parseManifest(text: string): unknown {
  // The parser counts a level or two more than the value has. `expand` applies the exact limit.
  const options = { schema: reading, json: true, maxDepth: LIMITS.nesting + 10 };
  try {
    return load(withSeparatorsEscaped(text), options);
  } catch (error) {
    if (!(error instanceof YAMLException)) throw error;
    const { reason, mark } = error;
    if (reason.startsWith('nesting exceeded')) throw new DocumentError(TOO_DEEP, undefined, mark?.line);
    // Some of the parser's reasons end with a piece of the input.
    throw syntaxError(
      reason.replace(/( ".*| !<.*|(?<=characters|malformed): .*)$/s, ''),
      text,
      mark?.line ?? 0,
    );
  }
}

/** One document, which every common dialect of YAML reads back as the same value. */
export function writeYaml(value: unknown): string {
  return dump(value, { schema: writing, lineWidth: -1, noRefs: true });
}
