import type { Incarnation } from '../../model/controller/kind.js';
import { at, type KubeObject, refTo } from '../../model/kubernetes/object.js';
import { RECORDS_CONFIG_MAP, tenantRelease } from '../../model/tenant/kind.js';
import { recordNamespaceOf, type Pool } from '../../model/tenant/settings.js';
import type { Dependencies } from '../dependencies.js';
import { isApiError } from '../kubernetes/api-error.js';
import { abortSignal } from '../lifecycle.js';
import { readRecord, type ReleaseRecord } from '../release/record.js';
import { findKeyspace } from './keyspaces.js';
import { openTenantCluster, settingsOf } from './settings.js';

const noteIn = ({ namespace }: Pool) => refTo('v1', 'ConfigMap', RECORDS_CONFIG_MAP, namespace);

/** A note never changes, so a worker reads those of its pools only until it has found one. */
const noted = new WeakMap<Pool[], string[]>();

/** Where the pools say that their records are, the oldest word first. */
async function notedNamespaces(deps: Dependencies): Promise<string[]> {
  const { pools } = settingsOf(deps);
  const known = noted.get(pools);
  if (known) return known;
  const notes = await (await openTenantCluster(deps)).getMany(pools.map(noteIn), { signal: abortSignal() });
  const madeAt = ({ metadata }: KubeObject): number => Date.parse(metadata.creationTimestamp ?? '');
  const found = [...notes.values()]
    .sort((a, b) => madeAt(a) - madeAt(b))
    .flatMap((note) => at<string>(note, 'data', 'namespace') ?? []);
  if (found.length > 0) noted.set(pools, found);
  return found;
}

/** Where records are written. Its default depends on `keyspaces` only until there is a record. */
export async function recordNamespace(deps: Dependencies): Promise<string> {
  const settings = settingsOf(deps);
  return settings.recordNamespace ?? (await notedNamespaces(deps))[0] ?? recordNamespaceOf(settings);
}

/** Where records are looked for: a `recordNamespace` that is set later leaves the earlier ones where they are. */
export async function recordNamespaces(deps: Dependencies): Promise<string[]> {
  return [...new Set([await recordNamespace(deps), ...(await notedNamespaces(deps))])];
}

/** Creates an object that never changes, unless it is there. The first one makes the record namespace. */
export async function createRecord(deps: Dependencies, record: KubeObject): Promise<void> {
  const cluster = await openTenantCluster(deps);
  const { namespace = '' } = record.metadata;
  const create = (object: KubeObject): Promise<unknown> =>
    cluster
      .create(object, { signal: abortSignal() })
      .catch((error: unknown) => isApiError(error, 'already-exists') || Promise.reject(error));
  // A pool that is gone, or out of quota, must not keep a deletion from being recorded.
  const note = (pool: Pool): Promise<unknown> =>
    create({ ...noteIn(pool), immutable: true, data: { namespace } }).catch(
      (error: unknown) => (isApiError(error) && !error.retryable) || Promise.reject(error),
    );
  await Promise.all(settingsOf(deps).pools.map(note));
  await create({ ...record, immutable: true }).catch(async (error: unknown) => {
    if (!isApiError(error, 'not-found')) throw error;
    await create({ ...refTo('v1', 'Namespace', namespace) });
    await create({ ...record, immutable: true });
  });
}

/** The tenant's release record, in the first of these namespaces that has it. */
export async function findRecord(
  deps: Dependencies,
  tenant: Incarnation,
  homes: Iterable<string>,
): Promise<{ home: string; head: ReleaseRecord['head'] } | undefined> {
  const cluster = await openTenantCluster(deps);
  for (const home of homes) {
    const record = await readRecord(cluster, tenantRelease(tenant, home, 'tenant'));
    if (record) return { home, head: record.head };
  }
  return undefined;
}

/** Where a tenant without a keyspace has its release record, if it has one. */
export async function findHome(deps: Dependencies, tenant: Incarnation): Promise<string | undefined> {
  return (await findRecord(deps, tenant, await recordNamespaces(deps)))?.home;
}

/**
 * The home of a tenant that is to have no keyspace. With `isUnknown`, its workflow may have been terminated: it then
 * keeps the home that it was given under earlier settings.
 */
export async function homeFor(
  deps: Dependencies,
  tenant: Incarnation,
  isUnknown: boolean,
): Promise<string | undefined> {
  const found = isUnknown ? await findHome(deps, tenant) : undefined;
  if (!settingsOf(deps).keyspaces) return found ?? recordNamespace(deps);
  return found && !(await findKeyspace(deps, tenant)) ? found : undefined;
}
