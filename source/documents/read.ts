import { jsonIn } from '../../model/data/json.js';
import type { Problem } from '../../model/failure.js';
import { decodeText, DocumentError } from '../text.js';
import { parseManifest } from './bulk.js';
import { allowanceFor, expand } from './expand.js';
import { sections } from './split.js';

const MOST_PROBLEMS = 100;

export interface Document {
  value: unknown;
  line: number;
}

/** Reads a stream of YAML or JSON documents as kubectl does. A broken document does not hide the next one's faults. */
export function* eachDocument(
  bytes: Uint8Array,
  file: string,
  numbers?: { floats: boolean },
): Generator<Document | Problem> {
  let whole: string;
  try {
    whole = decodeText(bytes);
  } catch (error) {
    return yield problemOf(error, file, 1);
  }
  const allowance = allowanceFor(whole);
  let problems = 0;
  for (const { text, line } of sections(whole)) {
    try {
      const value = expand(parseJson(text) ?? parseManifest(text), allowance, numbers);
      if (value !== null) yield { value, line };
    } catch (error) {
      yield problemOf(error, file, line);
      if (++problems === MOST_PROBLEMS || allowance.left < 0) return;
    }
  }
}

export function readDocuments(
  bytes: Uint8Array,
  file: string,
): { documents: Document[]; problems: Problem[] } {
  const all = [...eachDocument(bytes, file)];
  return {
    documents: all.filter((found) => 'value' in found),
    problems: all.filter((found) => 'cause' in found),
  };
}

/** For reading ahead in a file whose errors the render reports. A missing file has no documents. */
export function documentsIn(bytes: Uint8Array | undefined): unknown[] {
  const all = bytes ? [...eachDocument(bytes, '', { floats: true })] : [];
  return all.flatMap((found) => ('value' in found ? [found.value] : []));
}

export function problemOf(error: unknown, file: string, firstLine: number): Problem {
  if (!(error instanceof DocumentError)) throw error;
  const place = `${file}:${firstLine + (error.line ?? 0)}`;
  return { place, cause: error.message, ...(error.fix && { fix: error.fix }) };
}

/** The fast path. Long integers take the slow one, which notices when they would lose digits. */
function parseJson(text: string): unknown {
  return /^\s*[{[]/.test(text) && !/[:,[]\s*-?\d{16}/.test(text) ? jsonIn(text) : undefined;
}
