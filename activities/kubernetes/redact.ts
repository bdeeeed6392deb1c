import { at, leaves } from '../../model/object.js';

const MASK = '(hidden)';

/** The server quotes a whole object, stored values included, when a patch of it does not decode. */
const QUOTED_VALUE = /(Invalid value: )("(?:[^"\\]|\\.){64,}"|(?:\[\]\w+|map\[[^\]]*\][^{]*)\{[^}]*\})/g;
const GO_VALUE = /(got )&?(value\.\w+)?\{.*/g;

/** Takes a Secret's values, in every form that the server or a webhook is likely to quote, out of a text. */
export function redactSecret(text: string, sent: unknown): string {
  return maskValues(text.replace(QUOTED_VALUE, `$1${MASK}`).replace(GO_VALUE, `$1${MASK}`), [sent]);
}

/** Hides the values of these Secrets in any text: plain, in base64, JSON-escaped, or line by line. */
export function maskValues(text: string, secrets: readonly unknown[]): string {
  return maskerOf(secrets)(text);
}

/** The same for many texts, with the values' forms worked out once. */
export function maskerOf(secrets: readonly unknown[]): (text: string) => string {
  const forms = [...new Set(secrets.flatMap(valuesOf).flatMap(formsOf))].sort((a, b) => b.length - a.length);
  return (text) => {
    let clean = text;
    for (const form of forms) {
      // A value such as "1" occurs inside many words, and masking it there would reveal it.
      clean = form.length > 3 ? clean.replaceAll(form, MASK) : clean.replace(asWord(form), MASK);
    }
    return clean;
  };
}

function asWord(form: string): RegExp {
  return new RegExp(`(?<!\\w)${form.replace(/[.*+?^${}()|[\]\\]/g, '\\$&')}(?!\\w)`, 'g');
}

/** `sent` is a Secret, a merge patch of one, or a JSON patch. */
function valuesOf(sent: unknown): string[] {
  if (!Array.isArray(sent)) return [...leaves(at(sent, 'data')), ...leaves(at(sent, 'stringData'))];
  return sent.flatMap((step) =>
    /^\/(data|stringData)/.test(at(step, 'path') ?? '') ? leaves(at(step, 'value')) : [],
  );
}

function formsOf(value: string): string[] {
  const decoded = Buffer.from(value, 'base64').toString();
  const lines = [value, decoded].flatMap((whole) =>
    whole.split('\n').filter((line) => line.trim().length >= 8),
  );
  return [value, decoded, Buffer.from(value).toString('base64'), ...lines]
    .flatMap((form) => [form.trim(), JSON.stringify(form).slice(1, -1)])
    .filter(Boolean);
}
