import { jsonAsYaml } from '../../model/data/json.js';
import { FIELD_MANAGER } from '../../model/kubernetes/names.js';
import { at, display, leaves, type ObjectRef } from '../../model/kubernetes/object.js';
import { HIDDEN, Masker } from '../../model/mask/masker.js';
import { ApiError } from './api-error.js';
import type { Resource } from './discovery.js';
import type { ApiRequest, CallOptions } from './requester.js';

export interface LogOptions extends CallOptions {
  container?: string;
  /** The log of the container's run before the current one. */
  previous?: boolean;
  tailLines?: number;
  limitBytes?: number;
}

export function logRequest(resource: Resource, pod: ObjectRef, options: LogOptions): ApiRequest {
  const { container, previous, tailLines, limitBytes, ...call } = options;
  return {
    ...call,
    action: `${display(pod)}: reading the log`,
    path: withQuery(objectPath(resource, pod, 'log'), { container, previous, tailLines, limitBytes }),
    headers: { accept: '*/*' },
    plain: true,
  };
}

export function collectionRequest(
  verb: 'list' | 'watch',
  resource: Resource,
  { kind, namespace, labelSelector, fieldSelector, metadataOnly }: ListQuery,
  parameters: QueryParameters,
): ApiRequest {
  const as = verb === 'list' ? 'PartialObjectMetadataList' : 'PartialObjectMetadata';
  return {
    action: `${namespace ? `${kind}/${namespace}` : kind}: ${verb}`,
    path: withQuery(collectionPath(resource, namespace), { ...parameters, labelSelector, fieldSelector }),
    headers: metadataOnly
      ? { accept: `application/json;as=${as};g=meta.k8s.io;v=v1,application/json` }
      : undefined,
  };
}

export interface ListQuery {
  apiVersion: string;
  kind: string;
  /** Without it, every namespace. */
  namespace?: string;
  labelSelector?: string;
  fieldSelector?: string;
  /** Items carry only their metadata. */
  metadataOnly?: boolean;
  /** Objects in one page. */
  pageSize?: number;
}

type QueryParameters = Record<string, string | number | boolean | undefined>;

function collectionPath({ apiVersion, plural, namespaced }: Resource, namespace?: string): string {
  const root = apiVersion.includes('/') ? '/apis' : '/api';
  const scope = namespaced && namespace ? `/namespaces/${segment(namespace, plural)}` : '';
  return `${root}/${apiVersion}${scope}/${plural}`;
}

export function objectPath(resource: Resource, { metadata }: ObjectRef, subresource?: string): string {
  if (resource.namespaced) segment(metadata.namespace, resource.plural);
  const path = `${collectionPath(resource, metadata.namespace)}/${segment(metadata.name, resource.plural)}`;
  return subresource ? `${path}/${subresource}` : path;
}

function withQuery(path: string, parameters: QueryParameters): string {
  let query = '';
  for (const [key, value] of Object.entries(parameters)) {
    if (value) query += `${query ? '&' : '?'}${key}=${encodeURIComponent(value)}`;
  }
  return path + query;
}

/** An empty name, a dot or a slash would address something else: for a delete, the whole collection. */
function segment(name: string | undefined, plural: string): string {
  if (name && name !== '.' && name !== '..' && !/[/%]/.test(name)) return encodeURIComponent(name);
  const detail = name ? `"${name}" cannot be a name or a namespace` : 'the name or the namespace is missing';
  throw new ApiError(`${plural}: request`, { reason: 'invalid', status: 0, detail, causes: [] });
}

export interface WriteOptions extends CallOptions {
  dryRun?: boolean;
  fieldManager?: string;
  subresource?: string;
  /** Hears each warning that comes with the server's consent. */
  onWarning?: (text: string) => void;
}

export interface DeleteOptions extends CallOptions {
  uid?: string;
  resourceVersion?: string;
  gracePeriodSeconds?: number;
  dryRun?: boolean;
}

export const PATCH_TYPES = {
  merge: 'application/merge-patch+json',
  json: 'application/json-patch+json',
  strategic: 'application/strategic-merge-patch+json',
};

const CONTENT_TYPES = {
  ...PATCH_TYPES,
  apply: 'application/apply-patch+yaml',
  create: 'application/json',
  replace: 'application/json',
};

export function writeRequest(
  verb: keyof typeof CONTENT_TYPES,
  resource: Resource,
  ref: ObjectRef,
  body: unknown,
  { dryRun, fieldManager = FIELD_MANAGER, subresource, signal, timeoutMs, retryMs }: WriteOptions,
): ApiRequest {
  const whole = verb === 'create' && !subresource;
  const path = whole
    ? collectionPath(resource, ref.metadata.namespace)
    : objectPath(resource, ref, subresource);
  const parameters = {
    fieldManager,
    // A CRD may be older than the worker, and must then take the fields of a status that it knows.
    fieldValidation: subresource === 'status' ? 'Ignore' : 'Strict',
    force: verb === 'apply',
    dryRun: dryRun && 'All',
  };
  const json = JSON.stringify(body);
  return {
    action: `${display(ref)}: ${dryRun ? 'dry run' : verb in PATCH_TYPES ? 'patch' : verb}`,
    method: verb === 'create' ? 'POST' : verb === 'replace' ? 'PUT' : 'PATCH',
    path: withQuery(path, parameters),
    headers: { 'content-type': CONTENT_TYPES[verb] },
    body: verb === 'apply' ? jsonAsYaml(json) : json,
    once:
      !dryRun && (verb === 'json' || (whole && !ref.metadata.name && !!at(body, 'metadata', 'generateName'))),
    redact: (text) => redacted(text, ref, body),
    signal,
    timeoutMs,
    retryMs,
  };
}

export function deleteRequest(resource: Resource, ref: ObjectRef, options: DeleteOptions): ApiRequest {
  const { uid, resourceVersion, gracePeriodSeconds, dryRun, ...call } = options;
  return {
    ...call,
    action: `${display(ref)}: delete`,
    method: 'DELETE',
    path: objectPath(resource, ref),
    headers: { 'content-type': 'application/json' },
    body: JSON.stringify({
      propagationPolicy: 'Background',
      preconditions: { uid, resourceVersion },
      gracePeriodSeconds,
      dryRun: dryRun ? ['All'] : undefined,
    }),
    redact: (text) => redacted(text, ref, undefined),
  };
}

export function redacted(text: string, { apiVersion, kind }: ObjectRef, body: unknown): string {
  return kind === 'Secret' && apiVersion === 'v1' ? redactSecret(text, body) : text;
}

/** The server quotes a whole object, stored values included, when a patch of it does not decode. */
const QUOTED_VALUE = /(Invalid value: )("(?:[^"\\]|\\.){64,}"|(?:\[\]\w+|map\[[^\]]*\][^{]*)\{[^}]*\})/g;
const GO_VALUE = /(got )&?(value\.\w+)?\{.*/g;

/** Takes a Secret's values, in every form that the server or a webhook is likely to quote, out of a text. */
function redactSecret(text: string, sent: unknown): string {
  // What is refused may have plain text where base64 belongs.
  const data = valuesOf(sent).flatMap((value) => [value, Buffer.from(value).toString('base64')]);
  return new Masker([], data).text(
    text.replace(QUOTED_VALUE, `$1${HIDDEN}`).replace(GO_VALUE, `$1${HIDDEN}`),
  );
}

/** `sent` is a Secret, a merge patch of one, or a JSON patch. */
function valuesOf(sent: unknown): string[] {
  if (!Array.isArray(sent)) return [...leaves(at(sent, 'data')), ...leaves(at(sent, 'stringData'))];
  return sent.flatMap((step) =>
    /^\/(data|stringData)/.test(at(step, 'path') ?? '') ? leaves(at(step, 'value')) : [],
  );
}
