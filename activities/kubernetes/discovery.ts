import { at, groupKind, groupOf, type Kind, listAt } from '../../model/kubernetes/object.js';
import { checkVersion } from '../../model/kubernetes/version.js';
import { ApiError, isApiError, unavailable } from './api-error.js';
import type { ApiRequest, ApiResponse } from './requester.js';

interface Index {
  catalogs: Catalog[];
  byVersion: Map<string, Resource>;
  byGroup: Map<string, Resource>;
  readAt: number;
}

/** Which kinds a cluster serves. Cached; a miss asks the server again, which costs little when nothing changed. */
export class Discovery {
  private index?: Index;
  private running?: Promise<Index>;
  private next?: Promise<Index>;

  constructor(
    private readonly send: SendRequest,
    private readonly maxAgeMs: number,
  ) {}

  /** Undefined when the cluster does not serve the kind at this version. */
  async resource(apiVersion: string, kind: string): Promise<Resource | undefined> {
    const key = `${apiVersion}/${kind}`;
    const cached = (this.fresh() ?? (this.running && (await this.running)))?.byVersion.get(key);
    return cached ?? (await this.read()).byVersion.get(key);
  }

  /** With `anyVersion`, a kind that is not served at this version is taken at the one that the cluster prefers. */
  async required(apiVersion: string, kind: string, anyVersion = false): Promise<Resource> {
    const found = await this.resource(apiVersion, kind);
    if (found) return found;
    const other = this.index?.byGroup.get(groupKind({ apiVersion, kind }));
    if (other && anyVersion) return other;
    const dead = (await this.unavailable()).find((version) => groupOf(version) === groupOf(apiVersion));
    if (dead) throw unavailable(`${kind}: discovery`, `the aggregated API ${dead} does not answer`, 503);
    const detail = `the cluster does not serve ${kind} in ${apiVersion}${other ? `, but does in ${other.apiVersion}` : ''}`;
    throw new ApiError(`${kind}: discovery`, { reason: 'kind-not-served', status: 404, detail, causes: [] });
  }

  /** Every served kind at every version, the preferred version of a group first. */
  async all(): Promise<Resource[]> {
    return (await this.current()).catalogs.flatMap(({ resources }) => resources);
  }

  /** Each served API version, and each `VERSION/KIND`, those of subresources included. */
  async names(): Promise<string[]> {
    const { catalogs } = await this.current();
    const kinds = catalogs.flatMap(({ resources, subresources }) => [...resources, ...subresources]);
    const served = kinds.flatMap(({ apiVersion, kind }) => [apiVersion, `${apiVersion}/${kind}`]);
    return [...new Set(served)].sort();
  }

  /** The API versions whose aggregated server does not answer. Their kinds are unknown, not absent. */
  async unavailable(): Promise<string[]> {
    return (await this.current()).catalogs.flatMap((catalog) => catalog.unavailable);
  }

  async refresh(): Promise<void> {
    await this.read();
  }

  private fresh(): Index | undefined {
    return this.index && Date.now() - this.index.readAt < this.maxAgeMs ? this.index : undefined;
  }

  private async current(): Promise<Index> {
    return this.fresh() ?? this.running ?? this.read();
  }

  /** A read that began before the call may predate the CRD that the caller has just made, so one more is queued. */
  private read(): Promise<Index> {
    if (!this.running) return (this.running = this.load().finally(() => (this.running = undefined)));
    const again = () => {
      this.next = undefined;
      return this.running ?? this.read();
    };
    return (this.next ??= this.running.then(again, again));
  }

  private async load(): Promise<Index> {
    const before = this.index;
    const catalogs = await Promise.all(
      ['/api', '/apis'].map((root, place) => readCatalog(this.send, root, before?.catalogs[place])),
    );
    const index: Index = { catalogs, byVersion: new Map(), byGroup: new Map(), readAt: Date.now() };
    for (const resource of catalogs.flatMap(({ resources }) => resources).reverse()) {
      index.byVersion.set(`${resource.apiVersion}/${resource.kind}`, resource);
      index.byGroup.set(groupKind(resource), resource);
    }
    return (this.index = index);
  }
}

export type ServedKinds = Pick<Discovery, 'resource' | 'all'>;

export interface Resource {
  apiVersion: string;
  kind: string;
  plural: string;
  namespaced: boolean;
  verbs: string[];
}

/** What one root, `/api` or `/apis`, serves. */
interface Catalog {
  resources: Resource[];
  subresources: Kind[];
  unavailable: string[];
  etag?: string;
}

interface AggregatedVersion {
  version: string;
  freshness?: string;
  resources?: (Answering & {
    resource: string;
    scope: string;
    verbs?: string[];
    subresources?: Answering[];
  })[];
}

interface Answering {
  responseKind?: { kind?: string };
}

export type SendRequest = (request: ApiRequest) => Promise<ApiResponse>;

const ACCEPT = ['v2', 'v2beta1']
  .map((version) => `application/json;g=apidiscovery.k8s.io;v=${version};as=APIGroupDiscoveryList,`)
  .join('')
  .concat('application/json');

async function readCatalog(send: SendRequest, root: string, before?: Catalog): Promise<Catalog> {
  const headers = before?.etag ? { accept: ACCEPT, 'if-none-match': before.etag } : { accept: ACCEPT };
  const response = await send({ action: 'discovery', path: root, headers }).catch((error: unknown) => {
    // Every API server has both roots. Passed on as it is, a gateway's 404 would say that no object exists.
    if (!isApiError(error) || error.status !== 404) throw error;
    const detail = `the cluster's address leads to no Kubernetes API: ${root} answered 404`;
    throw unavailable('discovery', detail, 404);
  });
  if (before && response.status === 304) return before;
  if (at(response.value, 'kind') !== 'APIGroupDiscoveryList') {
    // Every server that is too old answers in this way, so no other is asked for its version.
    if (root === '/api')
      checkVersion(at((await send({ action: 'discovery', path: '/version' })).value, 'gitVersion'));
    return readEachVersion(send, root, response.value);
  }
  const catalog: Catalog = { resources: [], subresources: [], unavailable: [], etag: response.headers.etag };
  for (const group of listAt(response.value, 'items')) {
    const name = at<string>(group, 'metadata', 'name');
    for (const { version, freshness, resources = [] } of listAt<AggregatedVersion>(group, 'versions')) {
      const apiVersion = name ? `${name}/${version}` : version;
      if (freshness === 'Stale') catalog.unavailable.push(apiVersion);
      for (const { resource: plural, scope, verbs = [], responseKind, subresources = [] } of resources) {
        for (const { responseKind: { kind } = {} } of subresources)
          if (kind) catalog.subresources.push({ apiVersion, kind });
        const kind = responseKind?.kind;
        if (kind)
          catalog.resources.push({ apiVersion, kind, plural, namespaced: scope === 'Namespaced', verbs });
      }
    }
  }
  return catalog;
}

/** For servers, and proxies, without aggregated discovery. */
async function readEachVersion(send: SendRequest, root: string, listing: unknown): Promise<Catalog> {
  const versions =
    at<string[]>(listing, 'versions') ??
    listAt(listing, 'groups').flatMap((group) =>
      listAt<{ groupVersion: string }>(group, 'versions').map(({ groupVersion }) => groupVersion),
    );
  const dead: string[] = [];
  const subresources: Kind[] = [];
  const read = async (apiVersion: string): Promise<Resource[]> => {
    try {
      // Only a group with a dotted name of its own can be aggregated, and so stay dead through every retry.
      const retryMs = apiVersion.includes('.') ? 0 : undefined;
      const { value } = await send({ action: 'discovery', path: `${root}/${apiVersion}`, retryMs });
      const all = listAt<Omit<Resource, 'plural'> & { name: string }>(value, 'resources');
      for (const { name, kind } of all) if (name.includes('/')) subresources.push({ apiVersion, kind });
      return all
        .filter(({ name }) => !name.includes('/'))
        .map(({ name, kind, namespaced, verbs }) => ({ apiVersion, kind, plural: name, namespaced, verbs }));
    } catch (error) {
      if (!isApiError(error)) throw error;
      if (error.status !== 404) dead.push(apiVersion);
      return [];
    }
  };
  return { resources: (await Promise.all(versions.map(read))).flat(), subresources, unavailable: dead };
}
