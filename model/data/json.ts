/** Parses valid JSON, and gives each integer that would lose digits as text. */
export function withLongIntegersAsText<T = unknown>(json: string): T {
  const isLong = (token: string): boolean => /^-?\d+$/.test(token) && !Number.isSafeInteger(Number(token));
  const stringOrNumber = /"[^"\\]*(?:\\.[^"\\]*)*"|-?\d[\d.eE+-]*/g;
  return JSON.parse(json.replace(stringOrNumber, (token) => (isLong(token) ? `"${token}"` : token))) as T;
}

/** Undefined in place of the parser's error, which quotes the text, and so perhaps a secret. */
export function jsonIn<T = unknown>(text: string): T | undefined {
  try {
    return JSON.parse(text) as T;
  } catch {
    return undefined;
  }
}

/** For a reader of YAML, which refuses, or folds as line breaks, characters that JSON leaves bare. */
export function jsonAsYaml(json: string): string {
  return json.replace(
    /[\u007f-\u009f\u2028\u2029\ufeff\ufffe\uffff]/g,
    (character) => `\\u${character.charCodeAt(0).toString(16).padStart(4, '0')}`,
  );
}
