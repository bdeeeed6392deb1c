// In YAML 1.1, U+2028 and U+2029 are line breaks, so Helm, kustomize and KCL indent what follows one. Our parsers follow
// YAML 1.2, and would take that indentation for text.
import { CST, parseDocument, visit } from 'yaml';
import { jsonAsYaml, jsonIn } from '../../model/data/json.js';

const SEPARATOR = /[\u2028\u2029]/;
const BREAK = /[\n\u2028\u2029]/g;
const RUN_OF_BREAKS = /(?<![ \t])[ \t]*(?:[\n\u2028\u2029][ \t]*)+/g;
const FOLDED_BREAK = /\n(?<=^\S.*\n)([\n\u2028\u2029]*)(?=\S)/gm;
const GAP = `gap${Math.random()}`;

/** Rewrites each scalar that has a separator in double quotes. In a document that is not YAML 1.1, they stay text. */
export function withSeparatorsEscaped(document: string): string {
  if (!SEPARATOR.test(document) || jsonIn(document) !== undefined) return document;
  const text = document.replaceAll('\r\n', '\n');
  const lines = text.replace(BREAK, '\n');
  const parsed = parseDocument(lines, { schema: 'failsafe', uniqueKeys: false, keepSourceTokens: true });
  if (parsed.errors.length > 0) return document;
  let [result, done] = ['', 0];
  visit(parsed, {
    Scalar(_, { range, srcToken: token }) {
      const [from, to] = range ?? [0, 0];
      const source = text.slice(from, to);
      if (!CST.isScalar(token) || !SEPARATOR.test(source)) return;
      const isBlock = token.type === 'block-scalar';
      const value = isBlock ? blockValue(token, source) : flowValue(token, source);
      result += lines.slice(done, from) + jsonAsYaml(JSON.stringify(value)) + (isBlock ? '\n' : '');
      done = to;
    },
  });
  return result + lines.slice(done);
}

/** Read as a literal scalar, it has a line feed for each break below its header. Only true line feeds fold. */
function blockValue(token: CST.BlockScalar, source: string): string {
  const props = token.props.map((prop) =>
    prop.type === 'block-scalar-header' ? { ...prop, source: `|${prop.source.slice(1)}` } : prop,
  );
  const breaks = (source.match(BREAK) ?? []).values();
  breaks.next();
  const literal = CST.resolveAsScalar({ ...token, props }).value.replace(
    /\n/g,
    () => breaks.next().value ?? '\n',
  );
  return source.startsWith('|') ? literal : literal.replace(FOLDED_BREAK, (_, rest: string) => rest || ' ');
}

/** Space around breaks is dropped, and so is the first of them if that is a line feed. */
function flowValue(token: CST.FlowScalar, source: string): string {
  const gaps: string[] = [];
  const joined = source.replace(RUN_OF_BREAKS, (run) => {
    if (!SEPARATOR.test(run)) return run;
    gaps.push(run.replace(/[ \t]/g, '').replace(/^\n/, ''));
    return GAP;
  });
  const next = gaps.values();
  return CST.resolveAsScalar({ ...token, source: joined }, false, () => undefined).value.replaceAll(
    GAP,
    () => next.next().value ?? '',
  );
}
