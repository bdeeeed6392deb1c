import { at, leaves } from '../../model/object.js';

export const HIDDEN = '(hidden)';
/** A shorter line of a value is too likely to occur by chance. */
const SHORTEST_LINE = 8;

/** The server quotes a whole object, stored values included, when a patch of it does not decode. */
const QUOTED_VALUE = /(Invalid value: )("(?:[^"\\]|\\.){64,}"|(?:\[\]\w+|map\[[^\]]*\][^{]*)\{[^}]*\})/g;
const GO_VALUE = /(got )&?(value\.\w+)?\{.*/g;

/** Takes a Secret's values, in every form that the server or a webhook is likely to quote, out of a text. */
export function redactSecret(text: string, sent: unknown): string {
  return maskerOf([sent])(text.replace(QUOTED_VALUE, `$1${HIDDEN}`).replace(GO_VALUE, `$1${HIDDEN}`));
}

/** Hides the values of these Secrets in any text. */
export function maskerOf(secrets: readonly unknown[]): (text: string) => string {
  const all = secrets.flatMap(valuesOf).flatMap((value) => formsOf(value, SHORTEST_LINE));
  const forms = [...new Set(all)].sort((a, b) => b.length - a.length);
  return (text) => {
    let clean = text;
    for (const form of forms) {
      // A value such as "1" occurs inside many words, and masking it there would reveal it.
      clean = form.length > 3 ? clean.replaceAll(form, HIDDEN) : clean.replace(asWord(form), HIDDEN);
    }
    return clean;
  };
}

function asWord(form: string): RegExp {
  return new RegExp(`(?<!\\w)${literally(form)}(?!\\w)`, 'g');
}

/** The regular expression that matches just this text. */
export function literally(text: string): string {
  return text.replace(/[.*+?^${}()|[\]\\]/g, '\\$&');
}

/** `sent` is a Secret, a merge patch of one, or a JSON patch. */
function valuesOf(sent: unknown): string[] {
  if (!Array.isArray(sent)) return [...leaves(at(sent, 'data')), ...leaves(at(sent, 'stringData'))];
  return sent.flatMap((step) =>
    /^\/(data|stringData)/.test(at(step, 'path') ?? '') ? leaves(at(step, 'value')) : [],
  );
}

/** How a text may quote a value: plain, into or out of base64, JSON-escaped, or line by line. */
export function formsOf(value: string, shortestLine: number): string[] {
  const decoded = Buffer.from(value, 'base64').toString();
  const lines = [value, decoded].flatMap((whole) =>
    whole.split('\n').filter((line) => line.trim().length >= shortestLine),
  );
  return [value, decoded, Buffer.from(value).toString('base64'), ...lines]
    .flatMap((form) => [form.trim(), JSON.stringify(form).slice(1, -1)])
    .filter(Boolean);
}
