import { invalidInput, WindlassError } from '../../model/failure.js';
import { HIDDEN, Masker } from '../../model/mask/masker.js';
import { isSecretName, mapScalars } from '../../model/mask/names.js';
import { formsOf } from '../../model/mask/values.js';
import { at, leaves, listAt } from '../../model/kubernetes/object.js';
import { withoutLogin } from '../../model/render/git-remote.js';
import { documentsIn } from '../../source/documents/read.js';
import { decodeLossy } from '../../source/text.js';
import type { RenderContext } from './renderer.js';

const SHORTEST_HIDDEN = 6;
const LONGEST_MESSAGE = 4000;
const TRANSIENT =
  /connection (refused|reset|timed out|closed)|(could not|couldn't|failed to) (resolve|connect)|no such host|(?<![\w/-])(timeout|unreachable)(?![\w/-])|timed out|temporary failure|empty reply|hung up|\bEOF\b|(error:?|status code|status| :) (429|50[0234])\b/i;
const NOT_ADMITTED =
  /could not read (username|password)|authentication failed|permission denied \(|host key verification|unauthorized|credential not found/i;

export function isTransient(stderr: string): boolean {
  return TRANSIENT.test(stderr);
}

/** A failure to fetch. One of the network is retried; a wrong name, version or credential is not. */
export function fetchError(place: string, stderr: string): WindlassError {
  const cause = new Masker().text(withoutLogin(stderr)).slice(0, LONGEST_MESSAGE);
  if (isTransient(cause)) return new WindlassError('Unreachable', `${place}: ${cause}`);
  const fix = 'set up access to this server for the user that runs the worker or, without one, the command';
  return invalidInput({ place, cause, ...(NOT_ADMITTED.test(cause) && { fix }) });
}

/** A renderer's own error, with its file and line, less the values and the Secrets' contents that it quotes. */
export function toolError(
  { tree, values, decryption }: RenderContext,
  place: string,
  stderr: string,
  moreValues?: unknown,
): WindlassError {
  const secrets = [
    ...leaves([values, moreValues]),
    ...decryption.data.map((data) => Buffer.from(data, 'base64').toString()),
    ...[...tree.files].flatMap(([key, bytes]) => secretsIn(key, bytes)),
  ];
  const forms = new Set(
    secrets
      .flatMap((secret) => [secret, Buffer.from(secret, 'base64').toString()])
      .flatMap(formsOf)
      .filter((form) => form.length >= SHORTEST_HIDDEN && stderr.includes(form)),
  );
  // YAML reads an unquoted password that starts with "*" as an alias, and the parser quotes the rest.
  let cause = stderr.replace(/(?<=unknown anchor ')[^']+/g, (name) =>
    secrets.some((secret) => secret.startsWith(`*${name}`)) ? HIDDEN : name,
  );
  // Of a long value that it cannot take, Go's YAML parser quotes the start.
  cause = cause.replace(/(?<=`)[^`]{7}(?=\.\.\.`)/g, (start) =>
    secrets.some((secret) => secret.startsWith(start)) ? HIDDEN : start,
  );
  for (const form of [...forms].sort((a, b) => b.length - a.length)) {
    // A value such as "deployment" must not spoil the name of templates/deployment.yaml.
    cause = /^[a-z-]+$/.test(form)
      ? cause.replace(new RegExp(`(?<!/)${form}(?!/|\\.\\w)`, 'g'), HIDDEN)
      : cause.replaceAll(form, HIDDEN);
  }
  const defaults = [...tree.files].flatMap(([key, bytes]) =>
    /(^|\/)values\.yaml$/.test(key) ? documentsIn(bytes) : [],
  );
  const masker = new Masker([], namedSecrets([values, moreValues, defaults]));
  return invalidInput({ place, cause: masker.text(cause).slice(0, LONGEST_MESSAGE) });
}

/** In base64. Under a name such as `password`, even a short value or a chart's own default is hidden. */
function namedSecrets(values: unknown): string[] {
  const found: string[] = [];
  mapScalars(values, '', (text, name) => {
    if (isSecretName(name)) found.push(Buffer.from(text).toString('base64'));
    return text;
  });
  return found;
}

function secretsIn(key: string, bytes: Uint8Array): string[] {
  const assigned = (line: string): string => line.slice(line.indexOf('=') + 1);
  if (/\.(env|properties)$/.test(key)) return decodeLossy(bytes).split('\n').map(assigned);
  if (!/secret/i.test(decodeLossy(bytes))) return [];
  return documentsIn(bytes).flatMap((value) => [
    ...[value, ...listAt(value, 'items')].flatMap((object) =>
      at(object, 'kind') === 'Secret' ? leaves([at(object, 'data'), at(object, 'stringData')]) : [],
    ),
    ...listAt(value, 'secretGenerator').flatMap(({ literals }) => leaves(literals).map(assigned)),
  ]);
}
