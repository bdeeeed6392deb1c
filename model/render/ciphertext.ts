// SOPS encrypts a document's values and leaves its keys. So values are merged and shared out as ciphertext, and a
// render decrypts only the files whose values have reached it.
import { mapValues } from '../data/keyed.js';
import { at, type Fields, isFields, leaves } from '../kubernetes/object.js';
import { secretData } from '../mask/masker.js';
import { formsOf } from '../mask/values.js';
import type { Bundle } from './bundle.js';

export const isCiphertext = (value: unknown): value is string =>
  typeof value === 'string' && value.startsWith('ENC[AES256_GCM,');

/** A document in the shape that it has when decrypted. In a list, SOPS stores a comment as one more entry. */
export function withoutMetadata({ sops: _, ...document }: Fields): Fields {
  const isComment = (entry: unknown): boolean => isCiphertext(entry) && entry.endsWith(',type:comment]');
  const tidy = (value: unknown): unknown => {
    if (Array.isArray(value)) return value.filter((entry) => !isComment(entry)).map(tidy);
    return isFields(value) ? mapValues(value, tidy) : value;
  };
  return mapValues(document, tidy);
}

/** What each ciphertext in a document stands for. */
export function plaintexts(encrypted: unknown, decrypted: unknown): [string, unknown][] {
  if (isCiphertext(encrypted)) return [[encrypted, decrypted]];
  if (!isFields(encrypted) && !Array.isArray(encrypted)) return [];
  return Object.entries(encrypted).flatMap(([key, inner]) =>
    plaintexts(inner, at(decrypted, Array.isArray(encrypted) ? Number(key) : key)),
  );
}

export function withPlaintext(values: Fields, known: ReadonlyMap<string, unknown>): Fields {
  const replace = (value: unknown): unknown => {
    if (Array.isArray(value)) return value.map(replace);
    if (isFields(value)) return mapValues(value, replace);
    return isCiphertext(value) ? (known.get(value) ?? value) : value;
  };
  return mapValues(values, replace);
}

/** An object less what every plan says of it, which is no secret even if the whole file is encrypted. */
export function withoutIdentity(document: unknown): unknown {
  if (!isFields(document) || !isFields(document.metadata) || !('kind' in document)) return document;
  const { apiVersion: _, kind: __, ...rest } = document;
  return { ...rest, metadata: { ...document.metadata, name: null, namespace: null } };
}

/** Of the decrypted values, in base64, those that a bundle holds. Its record must not learn another cluster's. */
export function heldBy(
  { items, charts = [] }: Pick<Bundle, 'items' | 'charts'>,
  data: readonly string[],
): string[] | undefined {
  if (data.length === 0) return undefined;
  const objects = items.map(({ object }) => object);
  const text = [...leaves([objects, charts]), ...secretData(objects).map(decoded)].join('\n');
  const held = [...new Set(data)].filter((one) =>
    [decoded(one), ...formsOf(decoded(one))].some((form) => text.includes(form)),
  );
  return held.length > 0 ? held : undefined;
}

const decoded = (data: string): string => Buffer.from(data, 'base64').toString();
