import { sameValue } from '../data/canonical.js';
import { groupKind, isFields, type KubeObject, leaves } from '../kubernetes/object.js';
import { givesNothingAway, isSecretName, mapScalars } from './names.js';
import { secretSpans, type Span, type TextStyle } from './patterns.js';
import { Finder, formsOf } from './values.js';

/** In place of a value in a diff, and in a message. */
export const MASK = '(masked)';
export const HIDDEN = '(hidden)';

const MASKED_LABEL = 'windlass.dev/masked';

/** Gives what stands in place of one secret. */
export type Cover = (secret: string) => string;

/** The values of the Secrets among these objects, in base64 as `data` has them. */
export function secretData(objects: Iterable<KubeObject | undefined>): string[] {
  return [...objects].flatMap((object) =>
    object && groupKind(object) === 'Secret'
      ? [
          ...leaves(object.data),
          ...leaves(object.stringData).map((text) => Buffer.from(text).toString('base64')),
        ]
      : [],
  );
}

/** Hides a release's secrets in whatever users will read. It does no work until it is first used. */
export class Masker {
  private finder?: Finder;
  private names?: Set<string>;

  /** `moreData` holds the values, in base64, of Secrets that are not among the objects. `inputs` were rendered to them. */
  constructor(
    private readonly objects: readonly KubeObject[] = [],
    private readonly moreData: readonly string[] = [],
    private readonly inputs: readonly unknown[] = [],
  ) {}

  /** A message, an event or a log. */
  text(text: string): string {
    return covered(text, this.spansIn(text, 'prose'), () => HIDDEN);
  }

  /** A part of an object, which stands under the key or the variable `name`. `also` finds further secrets. */
  value(value: unknown, name: string, cover: Cover, also?: Finder): unknown {
    return mapScalars(value, name, (text, under) => {
      if (this.isSecretByName(text, under)) return cover(text);
      return covered(text, [...this.spansIn(text, 'config'), ...(also?.spansIn(text) ?? [])], cover);
    });
  }

  spansIn(text: string, register: TextStyle): Span[] {
    this.finder ??= new Finder(this.forms());
    return [...this.finder.spansIn(text), ...secretSpans(text, register)];
  }

  private isSecretByName(text: string, name: string): boolean {
    return isSecretName(name) && !givesNothingAway(text) && !(/secrets?$/i.test(name) && this.isPublic(text));
  }

  /** Every report lists the objects, so to hide their names elsewhere would only show that a Secret repeats one. */
  private isPublic(text: string): boolean {
    this.names ??= new Set(this.objects.flatMap(({ metadata }) => [metadata.name, metadata.namespace ?? '']));
    return this.names.has(text);
  }

  private forms(): string[] {
    const secrets = new Set<string>();
    const noteInside = (text: string): void => {
      for (const span of secretSpans(text, 'config')) note(text.slice(...span));
    };
    // A name is only a hint. With POSTGRES_PASSWORD=postgres, the image should still be readable.
    const note = (text: string): unknown =>
      text.length >= 6 && !/^[a-z]{1,8}$|^[a-z]+([.-][a-z]+)+$/.test(text) && secrets.add(text);
    const binary: string[] = [];
    for (const data of new Set([...secretData(this.objects), ...this.moreData])) {
      const text = Buffer.from(data, 'base64').toString();
      if (text.includes('\ufffd')) binary.push(data);
      else if (secrets.add(text)) noteInside(text);
    }
    const others = this.objects.filter(({ kind }) => !['Secret', 'CustomResourceDefinition'].includes(kind));
    mapScalars([...others, ...this.inputs], '', (text, name) => {
      if (this.isSecretByName(text, name)) note(text);
      else noteInside(text);
      return text;
    });
    return [...binary, ...[...secrets].filter((text) => !this.isPublic(text.trim())).flatMap(formsOf)];
  }
}

/** Spans that overlap are covered as one, so that no end of either is left. */
export function covered(text: string, spans: readonly Span[], cover: Cover): string {
  const merged: Span[] = [];
  for (const [start, end] of spans.toSorted(([a], [b]) => a - b)) {
    const last = merged.at(-1);
    if (last && start <= last[1]) last[1] = Math.max(last[1], end);
    else merged.push([start, end]);
  }
  const parts = merged.map(
    (span, index) => text.slice(merged[index - 1]?.[1] ?? 0, span[0]) + cover(text.slice(...span)),
  );
  return parts.join('') + text.slice(merged.at(-1)?.[1] ?? 0);
}

/** Objects as `render` prints them. */
export function maskedObjects(
  objects: readonly KubeObject[],
  moreData: readonly string[] = [],
): KubeObject[] {
  const masker = new Masker(objects, moreData);
  return objects.map((object) => maskedManifest(object, masker));
}

/** For output that may be piped to kubectl. The API server refuses a masked Secret, and this label on anything else. */
export function maskedManifest(object: KubeObject, masker: Masker): KubeObject {
  const masked = maskedObject(object, masker);
  if (groupKind(object) === 'Secret' || sameValue(masked, object)) return masked;
  const labels = { ...masked.metadata.labels, [MASKED_LABEL]: 'to apply this, pass --show-secrets' };
  return { ...masked, metadata: { ...masked.metadata, labels } };
}

export const hasMask = ({ metadata }: KubeObject): boolean => MASKED_LABEL in (metadata.labels ?? {});

export function maskedObject(object: KubeObject, masker: Masker): KubeObject {
  const { apiVersion, kind } = object;
  const masked: KubeObject = { ...(masker.value(object, '', () => MASK) as KubeObject), apiVersion, kind };
  for (const field of groupKind(object) === 'Secret' ? ['data', 'stringData'] : []) {
    const values = object[field];
    if (isFields(values)) masked[field] = Object.fromEntries(Object.keys(values).map((key) => [key, MASK]));
  }
  return masked;
}
