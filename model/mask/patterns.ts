import { givesNothingAway, isSecretName, MAY_NAME_A_SECRET } from './names.js';

/** A part of a text, from its start up to its end. */
export type Span = [start: number, end: number];

/** In `config`, a setting's value runs to the end of its line. In `prose`, "secret: not found" is no setting. */
export type TextStyle = 'config' | 'prose';

/** The group that takes part in a match is the secret. */
const SHAPES = [
  /:\/\/[^\s:/@"']*:(?!\d+[/?#])((?:(?!:\/\/)[^\s"]){1,512})@/dg,
  // Hosting services take a token in place of the user's name.
  /https?:\/\/([\w.~%-]{16,512})(?::x-oauth-basic|:)?@/dg,
  /(?<![\w.-])[\w.-]+:([^\s@"]{1,512})@(?:tcp|unix)\(/dg,
  /\bjdbc:oracle:\w+:[\w$#]+\/([^\s@]{1,512})@/dg,
  /\b(?:PASSWORD|IDENTIFIED (?:WITH \w+ )?BY) +'((?:[^'\n]|''){1,512})'/dgi,
  /\b(?:Bearer|Basic) +(?![A-Z]?[a-z]+[.,]?(?:\s|$))([\w.~+/=-]{8,})/dg,
  /-----BEGIN [A-Z ]*PRIVATE KEY-----\s?([\w+/=\s\\]*[\w=])/dg,
];

/** A name with what ties a value to it: `a=`, `"a": `, `--a `, `<a>`, or an entry of `env` as YAML or JSON. */
const NAMED =
  /\bname\\?["']?: *\\?["']?(?<entry>[\w.-]+)\\?["']?,?\s+\\?"?value\\?"?: *|\bname\\?":\\?"(?<json>[\w.-]+)\\?",\\?"value\\?":|<(?<tag>[\w.-]+)>|(?<![\w.-])(?:(?<flag>--[\w.-]+) +(?!-)|(?<key>[\w.-]+)(?<quote>\\?["'])?[ \t]*(?<tie>=>|=(?!=)|:)(?<gap>[ \t]*)|(?<directive>[\w.-]+)[ \t]+(?=\S*[^\s.]$))/gm;
/** A name and its value side by side: `name="a" value=` in XML, or `("a", ` in a call. */
const PAIRED =
  /\b(?:name|key)=["']([\w.-]+)["']\s+value=(?=["'])|\b(?:define|set\w*|put\w*)\( *["']([\w.-]+)["'], *(?=["'])/gi;
const QUOTED = /"{3}([^]*?)"{3}|'{3}([^]*?)'{3}|\\"(.*?)\\"|"((?:[^"\\\n]|\\.)*)"|'((?:[^'\n]|'')*)'/dy;
const BLOCK = /[|>][+-]?\n( +)(.*(?:\n+\1.*)*)/dy;
/** In YAML: a list of scalars, or one scalar, on the lines after its key. */
const BELOW = /\r?\n(?: *- +(?![{[]|\S+:(?:\s|$))(.+(?:\n *- .+)*)| +(?![-#{[]|\S+:(?:\s|$))(\S.*))/dy;
const REST_OF_LINE = /(?![{[]\s*$|[{[]["\w]+:)(.*\S)/dy;
const WORD = /(?![{[])([^\s"',;&<}]+)/dy;
const VARIABLE = /(\$[A-Z_]+|\$\{\w+\}|\$\((?:\w+|cat [\w/.$-]+)\))(?=[\s;]|$)/dy;
const ELEMENT = /([^<]+)<\//dy;

/** Where a text holds what is a secret by its shape or by its name, whatever the value. */
export function secretSpans(text: string, register: TextStyle): Span[] {
  const spans = SHAPES.flatMap((shape) => [...text.matchAll(shape)].map(lastGroup));
  let reached = 0;
  for (const match of MAY_NAME_A_SECRET.test(text) ? text.matchAll(NAMED) : []) {
    // A name inside a value is hidden already, and to read on from each would take quadratic time.
    const span = match.index < reached ? undefined : valueAfter(match, text, register);
    if (span) reached = span[1];
    spans.push(span);
  }
  for (const match of text.matchAll(PAIRED))
    if (isSecretName(match[1] ?? match[2] ?? '')) spans.push(readAfter(match, text, QUOTED));
  return spans.filter((span): span is Span => span !== undefined && !givesNothingAway(text.slice(...span)));
}

export const LOOKS_SECRET = "looks like a secret, which would reach Temporal's history";

/** Whether a diff would mask any of a value that stands under this name. */
export function looksSecret(text: string, name: string): boolean {
  return (isSecretName(name) && !givesNothingAway(text)) || secretSpans(text, 'config').length > 0;
}

function lastGroup(match: RegExpExecArray | null): Span | undefined {
  return match?.indices?.slice(1).findLast(Boolean);
}

function readAfter(match: RegExpExecArray, text: string, pattern: RegExp): Span | undefined {
  pattern.lastIndex = match.index + match[0].length;
  return lastGroup(pattern.exec(text));
}

function valueAfter(match: RegExpExecArray, text: string, register: TextStyle): Span | undefined {
  const { entry, json, tag, flag, key, quote, tie, gap, directive } = match.groups ?? {};
  if (!isSecretName(entry ?? json ?? tag ?? flag ?? key ?? directive ?? '')) return undefined;
  const read = (pattern: RegExp): Span | undefined => readAfter(match, text, pattern);
  if (tag) return read(ELEMENT);
  const lead = text.slice(Math.max(0, match.index - 100), match.index);
  const isSetting = register === 'config' && /(^|\n)[ \t]*(- +|# *|export +)?["']?$/.test(lead);
  if (directive)
    return isSetting && !/^secrets?$/i.test(directive) ? (read(QUOTED) ?? read(WORD)) : undefined;
  // A list of `secrets` holds their names.
  const below = isSetting && tie === ':' && !/secrets$/i.test(key ?? '') && read(BELOW);
  if (below) return below;
  // As in an image's tag, a host's port, a file's line or an object's name.
  if (tie === ':' && !quote && (!gap || lead.endsWith('/'))) return undefined;
  const delimited = read(QUOTED) ?? read(BLOCK);
  if (delimited) return delimited;
  // In a script, what follows the reference is a command, which an approver has to see.
  if (tie === '=' && !gap && read(VARIABLE)) return undefined;
  if (entry || (isSetting && !flag && !/^-.* -/.test(text.slice(match.index, match.index + 1000))))
    return read(REST_OF_LINE);
  const word = read(WORD);
  if (!word || (tie !== ':' && !(flag && register === 'prose'))) return word;
  const isSentence =
    /^[A-Za-z][a-z]*[.:]?$/.test(text.slice(...word)) &&
    (text[word[1]] === ' ' || !/pass/i.test(key ?? flag ?? ''));
  return isSentence && register === 'prose' ? undefined : word;
}
