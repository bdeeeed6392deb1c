import { randomInt } from 'node:crypto';
import { LRUCache } from 'lru-cache';
import { WindlassError } from '../../model/failure.js';
import { at, display, type KubeObject, type ObjectRef, refTo } from '../../model/kubernetes/object.js';
import { type Incarnation, OWNER, workflowIdOf } from '../../model/controller/kind.js';
import type { Candidate, Keyspace } from '../../model/tenant/keyspace.js';
import { belongsTo, TENANT, TENANT_LABELS, tenantKey } from '../../model/tenant/kind.js';
import { guardedWrite } from '../controller/guarded-write.js';
import type { Dependencies } from '../dependencies.js';
import type { Cluster } from '../kubernetes/cluster.js';
import { abortSignal } from '../lifecycle.js';
import { openTenantCluster, settingsOf } from './settings.js';

const { key: KEY, keyspace: STATE } = TENANT_LABELS;
const CONFIG_MAPS = { apiVersion: 'v1', kind: 'ConfigMap' };

/** A keyspace that ever had a tenant keeps that label, so even one that is marked free again is not handed out. */
export const FREE_KEYSPACES = { ...CONFIG_MAPS, labelSelector: `${STATE}=free,!${KEY}` };

/** Free keyspaces that this worker has seen and not yet offered, by namespace. Only a hint: a claim checks its version. */
const spare = new LRUCache<string, Candidate[]>({ max: 10, ttl: 30_000 });
/** Keeps the tenants of one worker from all reaching for the same few. */
const offered = new LRUCache<string, true>({ max: 10_000 });

const refOfKeyspace = ({ namespace, name }: Keyspace): ObjectRef => refTo('v1', 'ConfigMap', name, namespace);

function keyspaceIn({ metadata: { namespace = '', name }, data }: KubeObject): Keyspace {
  return { namespace, name, id: at(data, 'id') ?? '' };
}

async function heldBy(deps: Dependencies, tenant: Incarnation): Promise<KubeObject[]> {
  const cluster = await openTenantCluster(deps);
  const labelSelector = `${STATE}=claimed,${KEY}=${tenantKey(tenant)}`;
  const list = (namespace: string) =>
    cluster.list({ ...CONFIG_MAPS, namespace, labelSelector }, { signal: abortSignal() });
  return (await Promise.all(Object.values(settingsOf(deps).keyspaces ?? {}).map(list))).flat();
}

export async function findKeyspace(deps: Dependencies, tenant: Incarnation): Promise<Keyspace | undefined> {
  const [held] = await heldBy(deps, tenant);
  return held && keyspaceIn(held);
}

/** The keyspace that the tenant holds already, or else a free one, or else neither. */
export async function pickKeyspace(
  deps: Dependencies,
  { tenant, encrypted }: { tenant: Incarnation; encrypted: boolean },
): Promise<{ namespace: string; held?: Keyspace; candidate?: Candidate }> {
  const namespace = settingsOf(deps).keyspaces?.[encrypted ? 'encrypted' : 'plain'];
  if (!namespace) throw new WindlassError('Unreachable', 'this worker gives tenants no keyspaces');
  const held = await findKeyspace(deps, tenant);
  if (held) return { namespace, held };

  const choice = spare.get(namespace)?.length ? spare.get(namespace) : await freeKeyspaces(deps, namespace);
  const [candidate] = choice?.splice(randomInt(choice.length || 1), 1) ?? [];
  if (candidate) offered.set(offerOf(candidate), true);
  return { namespace, candidate };
}

const offerOf = ({ namespace, name, resourceVersion }: Candidate): string =>
  `${namespace}/${name}@${resourceVersion}`;

/** A page of those that have not been offered yet, or else all that are free. */
async function freeKeyspaces(deps: Dependencies, namespace: string): Promise<Candidate[]> {
  const cluster = await openTenantCluster(deps);
  const all: Candidate[] = [];
  for await (const page of cluster.pages({ ...FREE_KEYSPACES, namespace }, { signal: abortSignal() })) {
    const usable = page
      .filter((map) => at(map, 'data', 'id') && at(map, 'data', 'token') && !map.metadata.deletionTimestamp)
      .map((map) => ({ ...keyspaceIn(map), resourceVersion: map.metadata.resourceVersion ?? '' }));
    const fresh = usable.filter((candidate) => !offered.has(offerOf(candidate)));
    if (fresh.length > 0) return spare.set(namespace, fresh).get(namespace) ?? fresh;
    all.push(...usable);
  }
  return all;
}

/** Compare-and-swap. True if the keyspace is the tenant's, whether by this attempt or by an earlier one. */
export async function claimKeyspace(
  deps: Dependencies,
  { tenant, candidate }: { tenant: Incarnation; candidate: Candidate },
): Promise<boolean> {
  const metadata = {
    labels: { [STATE]: 'claimed', [KEY]: tenantKey(tenant) },
    annotations: { [OWNER.id]: workflowIdOf(TENANT, tenant) },
  };
  const after = await guardedWrite(
    await openTenantCluster(deps),
    refOfKeyspace(candidate),
    ({ metadata: { resourceVersion, labels = {} } }) =>
      resourceVersion === candidate.resourceVersion && labels[STATE] === 'free' && !labels[KEY]
        ? { patch: { metadata } }
        : undefined,
    abortSignal(),
  );
  return isClaimedBy(after, tenant);
}

function isClaimedBy(map: KubeObject | undefined, tenant: Incarnation): boolean {
  return map?.metadata.labels?.[STATE] === 'claimed' && belongsTo(tenant, map);
}

/** The values `tenant.keyspace.id` and `.token`, for the keyspace's own tenant only. */
export async function readKeyspace(
  cluster: Cluster,
  tenant: Incarnation,
  keyspace: Keyspace,
): Promise<{ id: string; token: string }> {
  const ref = refOfKeyspace(keyspace);
  const map = await cluster.get(ref, { signal: abortSignal() });
  const token = at<string>(map, 'data', 'token');
  if (isClaimedBy(map, tenant) && token) return { id: keyspace.id, token };
  throw new WindlassError(
    'Unreadable',
    `${display(ref)} is gone, or no longer holds this tenant's keyspace: restore it`,
  );
}

export async function retireKeyspaces(deps: Dependencies, tenant: Incarnation): Promise<void> {
  const cluster = await openTenantCluster(deps);
  const retire = (live: KubeObject) =>
    isClaimedBy(live, tenant) ? { patch: { metadata: { labels: { [STATE]: 'retired' } } } } : undefined;
  for (const seen of await heldBy(deps, tenant)) await guardedWrite(cluster, seen, retire, abortSignal());
}
