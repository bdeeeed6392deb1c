import type { Incarnation } from '../../model/controller/kind.js';
import { WindlassError } from '../../model/failure.js';
import { at, refTo } from '../../model/kubernetes/object.js';
import { type Release, releaseKey } from '../../model/release/release.js';
import type { ReleaseObservation } from '../../model/tenant/actions.js';
import { POOL_CONFIG_MAP, TENANT, tenantRelease } from '../../model/tenant/kind.js';
import { readyByGroup, troubleOf } from '../../model/tenant/objects.js';
import type { Pool, SettingsView } from '../../model/tenant/settings.js';
import { liveResource } from '../controller/write-back.js';
import type { Dependencies } from '../dependencies.js';
import { isApiError } from '../kubernetes/api-error.js';
import { abortSignal } from '../lifecycle.js';
import { readInventory, readRecord } from '../release/record.js';
import { driftIn } from '../scan/drift.js';
import { hasTombstone } from './deletion.js';
import { poolWithReservation } from './reservations.js';
import { lastRevisionId, storeRevision } from './revisions.js';
import { openTenantCluster, readTenantSettings, settingsOf } from './settings.js';

export interface ObserveInput {
  tenant: Incarnation;
  /** Whether to check for the tombstone of an earlier deletion. */
  first: boolean;
  /** Whether to check that its resource still exists. */
  fromResource?: boolean;
  /** The pools whose limits are needed. The empty name stands for the first. */
  pools?: string[];
  /** Those of them whose revision it keeps. It is about to take the current one of any other. */
  pinned?: string[];
  /** The namespace of its release record, if there is something to observe. */
  home?: string;
}

export interface TenantObservation {
  settings: SettingsView;
  /** Its UID has a tombstone. */
  buried: boolean;
  resourceGone: boolean;
  limits: Record<string, string | undefined>;
  /** By pool. A pool whose template cannot be read has none, and its render says why. */
  revisions?: Record<string, string>;
  /** The pool that has its name, if its workflow was terminated and has forgotten. */
  reservedIn?: string;
  observation?: ReleaseObservation;
}

/** All that one reconcile of a tenant reads. It writes only the revisions that the tenant is about to take. */
export async function observeTenant(deps: Dependencies, input: ObserveInput): Promise<TenantObservation> {
  const { tenant, first, fromResource = false, pools = [], pinned = [], home } = input;
  const settings = readTenantSettings(deps);
  const cluster = await openTenantCluster(deps);
  const known = settingsOf(deps).pools;
  const reservedIn = pools.includes('') ? await poolWithReservation(deps, tenant, pools) : undefined;
  const names = pools.map((name) => name || (reservedIn ?? known[0]?.name));
  const asked = known.filter(({ name }) => names.includes(name));
  const revisionOf = (pool: Pool) =>
    (pinned.includes(pool.name) ? lastRevisionId : storeRevision)(deps, pool).then(
      (id) => [[pool.name, id] as const],
      (error: unknown) => (error instanceof WindlassError && !isApiError(error) ? [] : Promise.reject(error)),
    );
  const limitOf = async ({ name, namespace }: Pool) => {
    const map = await cluster.get(refTo('v1', 'ConfigMap', POOL_CONFIG_MAP, namespace), {
      signal: abortSignal(),
    });
    return [name, at<string>(map, 'data', 'maxReplicas')?.slice(0, 40)] as const;
  };
  const [buried, resourceGone, limits, revisions, observation] = await Promise.all([
    first && hasTombstone(deps, tenant),
    fromResource && liveResource(cluster, TENANT, tenant).then((live) => !live),
    Promise.all(asked.map(limitOf)),
    Promise.all(asked.map(revisionOf)),
    home === undefined ? undefined : observeRelease(deps, tenantRelease(tenant, home, 'tenant')),
  ]);
  return {
    settings,
    buried,
    resourceGone,
    reservedIn,
    observation,
    limits: Object.fromEntries(limits),
    revisions: Object.fromEntries(revisions.flat()),
  };
}

async function observeRelease(deps: Dependencies, release: Release): Promise<ReleaseObservation> {
  const cluster = await deps.clusters.open(settingsOf(deps).cluster, release.namespace);
  const record = await readRecord(cluster, release);
  if (!record) {
    const message = `the record of release ${releaseKey(release)} is gone: force a reconcile to deploy it again`;
    return { trouble: { reason: 'RecordMissing', message }, drifted: false, ready: {} };
  }
  const signal = abortSignal();
  const entries = (await readInventory(cluster, record)).filter(({ hook, finished }) => !hook && !finished);
  const refs = entries.map(({ ref }) => ref);
  const live = await cluster.getMany(refs, { signal });
  const trouble = troubleOf(refs, live);
  const drifted = !trouble && (await driftIn(cluster, record, signal)).length > 0;
  return { trouble, drifted, ready: readyByGroup([...live.values()]) };
}
