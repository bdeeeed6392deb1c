import type { Bundle, Item } from '../../model/render/bundle.js';
import { memoised } from '../../model/data/keyed.js';
import type { Criteria } from '../../model/health/custom/custom.js';
import type { HealthRule } from '../../model/health/custom/rule.js';
import {
  groupKind,
  identity,
  type KubeObject,
  type ObjectRef,
  refOf,
  refTo,
} from '../../model/kubernetes/object.js';
import { isAutoscaler } from '../../model/plan/autoscaling.js';
import { isOthersCrd } from '../../model/plan/crds.js';
import { secondRunOf } from '../../model/plan/hooks.js';
import { withDistinctJobs } from '../../model/plan/namesakes.js';
import { reachOf } from '../../model/plan/removals.js';
import type { Supplied } from '../../model/preflight/check.js';
import { withPending } from '../../model/release/pending.js';
import type { InventoryEntry } from '../../model/release/record.js';
import { isApiError, unlessForbidden } from '../kubernetes/api-error.js';
import type { Cluster } from '../kubernetes/cluster.js';
import { readInventory, readRecord, type ReleaseRecord } from '../release/record.js';
import { healthCriteria } from './health-criteria.js';
import { scopeItems } from './scope.js';

/** What a plan reads of a cluster, once. */
export interface Observation {
  cluster: Cluster;
  signal: AbortSignal;
  record?: ReleaseRecord;
  inventory: Map<string, InventoryEntry>;
  /** The bundle's items, without a namespace where the kind has none. */
  items: Item[];
  /** The CRDs that its charts bundle and someone else has installed. They are not among the items. */
  othersCrds: ObjectRef[];
  /** The inventory's entries, within the targets, that the bundle no longer has. */
  dropped: InventoryEntry[];
  /** In a takeover: the objects that Helm's revision in force has, or one that failed after it. */
  helmHas?: Set<string>;
  live: Map<string, KubeObject>;
  /** Objects that the worker may not read, and so can neither compare nor own. */
  unreadable: ObjectRef[];
  supplied?: Supplied;
  /** Namespaces that this run will create. */
  comingNamespaces: Set<string>;
  /** Those of them that are only a chart's `namespace`. */
  chartNamespaces: string[];
  served(object: KubeObject): boolean;
  criteria(object: KubeObject): Criteria | undefined;
  autoscalers(namespace: string): Promise<KubeObject[]>;
}

export async function observe(
  cluster: Cluster,
  bundle: Bundle,
  workerRules: readonly HealthRule[],
  signal: AbortSignal,
  supplied?: Supplied,
): Promise<Observation> {
  const [record, { items: scoped, served }] = await Promise.all([
    readRecord(cluster, bundle.release),
    scopeItems(cluster, withDistinctJobs(bundle.items).flatMap(withSecondRun), supplied?.objects),
  ]);
  // Another destroy may have run the delete hooks since this one read them.
  const erased = bundle.operation === 'destroy' && !record?.head.revisions.some(({ snapshot }) => snapshot);
  const items = erased ? [] : scoped;
  const objects = items.map(({ object }) => object);

  const stored = await readInventory(cluster, record);
  const rendered = new Set(objects.map(identity));
  const reaches = reachOf(bundle);
  const isDropped = ({ ref, group }: InventoryEntry): boolean =>
    !bundle.unrenderable && !rendered.has(identity(ref)) && reaches(ref, group);
  const named = withPending(stored, record?.head.pending).filter(isDropped);
  const home = refTo('v1', 'Namespace', bundle.release.namespace);
  const present = await mayExist(cluster, objects, served);
  const [{ live, unreadable }, homeExists, chartNamespaces] = await Promise.all([
    readLive(cluster, [...present, ...named.map(({ ref }) => ref)], signal),
    record !== undefined || namespaceExists(cluster, bundle.release.namespace),
    missingChartNamespaces(cluster, bundle, objects),
  ]);
  const entries = withPending(stored, record?.head.pending, (key) => live.has(key));
  const absent = [
    ...objects.filter((object) => groupKind(object) === 'Namespace' && !live.has(identity(object))),
    ...(homeExists ? [] : [home]),
  ];
  const others = new Set(
    items.filter((item) => isOthersCrd(item, live.get(identity(item.object)), bundle.release)),
  );

  return {
    cluster,
    signal,
    record,
    items: items.filter((item) => !others.has(item)),
    othersCrds: [...others].map(({ object }) => refOf(object)),
    dropped: entries.filter(isDropped),
    live,
    unreadable,
    served,
    inventory: new Map(entries.map((entry) => [identity(entry.ref), entry])),
    comingNamespaces: new Set([
      ...absent.map(({ metadata }) => metadata.name),
      ...chartNamespaces,
      ...(supplied?.namespaces ?? []),
    ]),
    supplied,
    chartNamespaces,
    criteria: await healthCriteria(cluster, objects, live, [
      ...workerRules,
      ...(bundle.declarations.healthCheckExprs ?? []),
    ]),
    autoscalers: autoscalersOf(cluster, objects),
  };
}

/** An object whose version is still to come may be there already, under another version of its kind. */
async function mayExist(
  cluster: Cluster,
  objects: KubeObject[],
  served: Observation['served'],
): Promise<KubeObject[]> {
  if (objects.every(served)) return objects;
  const kinds = new Set((await cluster.discovery.all()).map(groupKind));
  return objects.filter((object) => kinds.has(groupKind(object)));
}

function withSecondRun(item: Item): Item[] {
  const object = secondRunOf(item.object);
  return object ? [item, { ...item, object }] : [item];
}

/** A missing permission is a finding like any other, so one refusal must not hide the rest. */
export async function readLive(
  cluster: Cluster,
  refs: ObjectRef[],
  signal: AbortSignal,
): Promise<Pick<Observation, 'live' | 'unreadable'>> {
  try {
    return { live: await cluster.getMany(refs, { signal }), unreadable: [] };
  } catch (error) {
    if (!isApiError(error, 'forbidden')) throw error;
    if (refs.length === 1) return { live: new Map(), unreadable: refs };
    const halves = [refs.slice(0, refs.length >> 1), refs.slice(refs.length >> 1)];
    const parts = await Promise.all(halves.map((half) => readLive(cluster, half, signal)));
    return {
      live: new Map(parts.flatMap(({ live }) => [...live])),
      unreadable: parts.flatMap(({ unreadable }) => unreadable),
    };
  }
}

/** A worker that may not read namespaces may not create them either, so for it the namespace has to be there. */
async function namespaceExists(cluster: Cluster, name: string): Promise<boolean> {
  return (await cluster.get(refTo('v1', 'Namespace', name)).then(Boolean, unlessForbidden)) ?? true;
}

async function missingChartNamespaces(
  cluster: Cluster,
  { charts = [], release, operation }: Bundle,
  objects: KubeObject[],
): Promise<string[]> {
  const isRendered = (name: string): boolean =>
    objects.some((object) => groupKind(object) === 'Namespace' && object.metadata.name === name);
  const isUsed = (name: string): boolean => objects.some(({ metadata }) => metadata.namespace === name);
  const named = new Set(operation === 'destroy' ? [] : charts.flatMap(({ namespace }) => namespace ?? []));
  const wanted = [...named].filter((name) => name !== release.namespace && isUsed(name) && !isRendered(name));
  const exists = await Promise.all(wanted.map((name) => namespaceExists(cluster, name)));
  return wanted.filter((_, index) => !exists[index]);
}

export function autoscalersOf(cluster: Cluster, rendered: KubeObject[]): Observation['autoscalers'] {
  return memoised(async (namespace: string) => {
    const query = { apiVersion: 'autoscaling/v2', kind: 'HorizontalPodAutoscaler', namespace };
    const live = await cluster.list(query).catch(unlessForbidden);
    return [...rendered.filter(isAutoscaler), ...(live ?? [])];
  });
}
