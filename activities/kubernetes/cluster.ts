import {
  at,
  display,
  type KubeObject,
  type ObjectMeta,
  type ObjectRef,
  refTo,
} from '../../model/kubernetes/object.js';
import { withoutRefusedBlanks } from './blank-keys.js';
import { type Access, impersonating, impersonationHeaders, kubeconfigOf } from './access.js';
import { isApiError } from './api-error.js';
import { Discovery } from './discovery.js';
import { getMany } from './bulk.js';
import { KindRequests } from './kind-requests.js';
import { isOwnCreation, isOwnReplacement } from './lost-reply.js';
import {
  type DeleteOptions,
  deleteRequest,
  type ListQuery,
  type LogOptions,
  logRequest,
  objectPath,
  PATCH_TYPES,
  redacted,
  type WriteOptions,
  writeRequest,
} from './requests.js';
import {
  type ApiRequest,
  type ApiResponse,
  type CallOptions,
  type Requester,
  warningsOf,
} from './requester.js';
import type { Tuning } from './tuning.js';
import { type WatchEvent, follow, type WatchOptions } from './watch.js';

/** What `create` takes: a review, or an object with `generateName`, has no name. */
export interface NewObject {
  apiVersion: string;
  kind: string;
  metadata?: Partial<ObjectMeta>;
  [field: string]: unknown;
}

/** One cluster, as one user. Objects go in and come out as raw JSON; a refusal is an `ApiError`. */
export class Cluster {
  readonly context: string;
  readonly server: string;
  /** The context's default namespace, if it sets one. */
  readonly namespace?: string;
  readonly tuning: Tuning;
  readonly discovery: Discovery;
  private readonly kinds: KindRequests;
  private readonly impersonation: Record<string, string | string[]>;
  private readonly views = new Map<string, Cluster>();
  private knownIdentity?: string;

  constructor(
    private readonly access: Access,
    private readonly requester: Requester,
    private readonly origin?: Cluster,
  ) {
    this.context = access.context;
    this.server = access.cluster.server;
    this.namespace = access.namespace;
    this.tuning = requester.tuning;
    this.impersonation = impersonationHeaders(access);
    const send = (request: ApiRequest) => this.send(request);
    this.discovery = origin?.discovery ?? new Discovery(send, this.tuning.discoveryMs);
    this.kinds = new KindRequests(this.discovery, send, this.tuning);
  }

  /** Undefined when there is no such object or kind. If its version is no longer served, it is read at another. */
  async get(ref: ObjectRef, options: CallOptions = {}): Promise<KubeObject | undefined> {
    const action = `${display(ref)}: get`;
    const response = await this.kinds.ifPresent(ref, (resource) => ({
      ...options,
      action,
      path: objectPath(resource, ref),
    }));
    return response?.value as KubeObject | undefined;
  }

  /** Those that exist, by `identity`. */
  getMany(refs: readonly ObjectRef[], options: CallOptions = {}): Promise<Map<string, KubeObject>> {
    return getMany(this, refs, options);
  }

  async list(query: ListQuery, options: CallOptions = {}): Promise<KubeObject[]> {
    const objects: KubeObject[] = [];
    for await (const page of this.pages(query, options)) for (const object of page) objects.push(object);
    return objects;
  }

  async *pages(query: ListQuery, options: CallOptions = {}): AsyncGenerator<KubeObject[]> {
    for await (const { items } of this.kinds.pages(query, options)) yield items;
  }

  /** Server-side, forced and strict. `metadata.uid` and `metadata.resourceVersion`, if set, are preconditions. */
  apply(object: KubeObject, options: WriteOptions = {}): Promise<KubeObject> {
    return withoutRefusedBlanks(object, (sent) => this.write('apply', sent, sent, options));
  }

  async create(object: NewObject, options: WriteOptions = {}): Promise<KubeObject> {
    const { apiVersion, kind, metadata } = object;
    const ref = refTo(apiVersion, kind, metadata?.name ?? '', metadata?.namespace);
    return this.write('create', ref, object, options).catch((error: unknown) =>
      this.ownWrite(error, ref, options, (live) => isOwnCreation(live, object)),
    );
  }

  /** With `metadata.resourceVersion`, a compare-and-swap. */
  replace(object: KubeObject, options: WriteOptions = {}): Promise<KubeObject> {
    return this.write('replace', object, object, options).catch((error: unknown) =>
      this.ownWrite(error, object, options, (live) => isOwnReplacement(live, object)),
    );
  }

  patch(
    ref: ObjectRef,
    body: unknown,
    options: WriteOptions & { type: keyof typeof PATCH_TYPES },
  ): Promise<KubeObject> {
    return this.write(options.type, ref, body, options);
  }

  /** False when there was nothing to delete. Dependents go too, in the background. */
  async delete(ref: ObjectRef, options: DeleteOptions = {}): Promise<boolean> {
    const response = await this.kinds.ifPresent(ref, (resource) => deleteRequest(resource, ref, options));
    return response !== undefined;
  }

  /** Reports what exists as added, then each change, until the signal fires. Rejects only on a final refusal. */
  watch(query: ListQuery, onChange: (change: WatchEvent) => void, options: WatchOptions): Promise<void> {
    return follow(this.kinds, query, onChange, options);
  }

  async logs(pod: ObjectRef, options: LogOptions = {}): Promise<string> {
    return (await this.kinds.send(pod, (resource) => logRequest(resource, pod, options))).text;
  }

  /** The same cluster and connections, acting as the ServiceAccount `namespace/name`, or as a named user. */
  as(serviceAccount: string): Cluster {
    // Kept, so that waits under one account can share their watches.
    const view =
      this.views.get(serviceAccount) ??
      new Cluster(impersonating(this.access, serviceAccount), this.requester, this.origin ?? this);
    this.views.set(serviceAccount, view);
    return view;
  }

  /** What tells this cluster from others under any context name: kube-system's uid or, if hidden, the address. */
  async identity(options: CallOptions = {}): Promise<string> {
    if (this.origin) return this.origin.identity(options);
    const request = { ...options, action: 'identifying the cluster', path: '/api/v1/namespaces/kube-system' };
    return (this.knownIdentity ??= await this.send(request).then<string, string>(
      ({ value }) => at<string>(value, 'metadata', 'uid') ?? this.server,
      (error: unknown) => (isApiError(error, 'forbidden', 'not-found') ? this.server : Promise.reject(error)),
    ));
  }

  async version(options: CallOptions = {}): Promise<{ gitVersion: string }> {
    const { value } = await this.send({ ...options, action: 'reading the version', path: '/version' });
    return value as { gitVersion: string };
  }

  /** What the server said of a kind's version when it was last read, which is how it tells of a deprecation. */
  kindWarnings(kind: Pick<ObjectRef, 'apiVersion' | 'kind'>): string[] {
    return this.kinds.warnings(kind);
  }

  /** A kubeconfig with only this cluster and user, for another program. It may hold credentials. */
  async kubeconfigFor(namespace = this.namespace): Promise<string> {
    const user = await this.requester.credentials.loggedIn(this.access.user);
    return kubeconfigOf({ ...this.access, user, namespace });
  }

  private send(request: ApiRequest): Promise<ApiResponse> {
    return this.requester.send({ ...request, headers: { ...this.impersonation, ...request.headers } });
  }

  private async write(
    verb: Parameters<typeof writeRequest>[0],
    ref: ObjectRef,
    body: unknown,
    options: WriteOptions,
  ): Promise<KubeObject> {
    const response = await this.kinds.send(ref, (resource) =>
      writeRequest(verb, resource, ref, body, options),
    );
    for (const text of warningsOf(response)) options.onWarning?.(redacted(text, ref, body));
    return response.value as KubeObject;
  }

  private async ownWrite(
    error: unknown,
    ref: ObjectRef,
    { signal }: CallOptions,
    isOwn: (live: KubeObject) => boolean,
  ): Promise<KubeObject> {
    const unclear = isApiError(error, 'already-exists', 'conflict') && error.mayHaveLanded;
    const live = unclear ? await this.get(ref, { signal }) : undefined;
    if (live && isOwn(live)) return live;
    throw error;
  }
}
