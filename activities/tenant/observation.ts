import type { Incarnation } from '../../model/controller/kind.js';
import type { StatusCause } from '../../model/controller/status.js';
import { WindlassError } from '../../model/failure.js';
import { at, type Fields, refTo } from '../../model/kubernetes/object.js';
import { releaseKey } from '../../model/release/release.js';
import type { AuditSchedule } from '../../model/tenant/audit.js';
import type { ReleaseObservation } from '../../model/tenant/actions.js';
import type { Forgotten } from '../../model/tenant/forgotten.js';
import { POOL_CONFIG_MAP, TENANT, tenantRelease } from '../../model/tenant/kind.js';
import { readyByGroup, troubleOf } from '../../model/tenant/objects.js';
import type { Pool, SettingsView } from '../../model/tenant/settings.js';
import { MOST_REPLICAS, type TenantSpec } from '../../model/tenant/spec.js';
import { type DeployedTenant, pinnedPool } from '../../model/tenant/state.js';
import {
  type PoolPin,
  poolsAskedBy,
  type RecordedPin,
  type Resolution,
  resolveTarget,
} from '../../model/tenant/target.js';
import { liveResource } from '../controller/write-back.js';
import type { Dependencies } from '../dependencies.js';
import { isApiError } from '../kubernetes/api-error.js';
import { abortSignal } from '../lifecycle.js';
import { readInventory, readRecord } from '../release/record.js';
import { driftIn } from '../scan/drift.js';
import { findAuditSchedule } from './audit-schedule.js';
import { checkSpec } from './check.js';
import { hasSmallClaims } from './claim-growth.js';
import { hasTombstone } from './deletion.js';
import { findForgotten } from './forgotten.js';
import { quickly } from './quickly.js';
import { findRecorded } from './recorded-pins.js';
import { homeFor } from './records.js';
import { poolsWithReservation } from './reservations.js';
import {
  lastRevisionId,
  loadRevision,
  readRevisionId,
  storedRevisionId,
  storeRevision,
} from './revisions.js';
import { openTenantCluster, readTenantSettings, settingsOf } from './settings.js';
import { holdSameValues } from './values.js';

export interface ObserveInput {
  tenant: Incarnation;
  /** Whether to check for the tombstone of an earlier deletion. */
  first: boolean;
  /** Whether to check for a tenant of this name that Temporal has lost. */
  unknownName?: boolean;
  /** Whether to check that its resource still exists. */
  fromResource?: boolean;
  /** The pools whose limits are needed. The empty name stands for the first. */
  pools?: string[];
  /** Those of them whose revision it keeps. It is about to take the current one of any other. */
  pinned?: string[];
  pin?: PoolPin;
  /** The namespace of its release record, if there is something to observe. */
  home?: string;
  /** A spec that the templates have not seen yet. */
  check?: { spec: TenantSpec; deployed: DeployedTenant };
  /** Values that the tenant has deployed or tried, and whose text is not that of the spec's. */
  earlierValues?: Fields[];
}

interface PoolFacts {
  limits: Record<string, string | undefined>;
  /** By pool. A pool whose template cannot be read has none, and its render says why. */
  revisions?: Record<string, string>;
  pin?: PoolPin;
  /** The pool that has its name, if its workflow was terminated and has forgotten. */
  reservedIn?: string;
}

export interface TenantObservation extends PoolFacts {
  settings: SettingsView;
  /** Its UID has a tombstone. */
  buried: boolean;
  forgotten?: Forgotten;
  resourceGone: boolean;
  /** Only a first observation looks for it. */
  recorded?: RecordedPin[];
  /** Of a tenant that has `recorded`. */
  auditSchedule?: AuditSchedule;
  observation?: ReleaseObservation;
  /** Why the spec that was to be checked could never be deployed. */
  refusal?: StatusCause;
  /** For each of `earlierValues`, whether the spec holds the same in another form. */
  resealed?: boolean[];
}

/** All that one reconcile of a tenant reads. It writes only the revisions that the tenant is about to take. */
export function observeTenant(deps: Dependencies, input: ObserveInput): Promise<TenantObservation> {
  return observeWith(deps, input, storeRevision);
}

/** The same as a local activity, at a fraction of the cost. Undefined if that would take long, fail or write. */
export function observeTenantQuickly(
  deps: Dependencies,
  input: ObserveInput,
): Promise<TenantObservation | undefined> {
  return quickly(observeWith(deps, input, storedRevisionId));
}

async function observeWith(
  deps: Dependencies,
  input: ObserveInput,
  takeRevision: typeof storeRevision,
): Promise<TenantObservation> {
  const { tenant, first, fromResource = false, pinned = [], home, check } = input;
  const cluster = await openTenantCluster(deps);
  const revisionOf = (pool: Pool) => (pinned.includes(pool.name) ? lastRevisionId : takeRevision)(deps, pool);
  const [buried, forgotten, resourceGone, facts, observation, newHome, recorded] = await Promise.all([
    first && hasTombstone(deps, tenant),
    input.unknownName ? findForgotten(deps, tenant) : undefined,
    fromResource && liveResource(cluster, TENANT, tenant).then((live) => !live),
    readPools(deps, input, revisionOf),
    home === undefined ? undefined : observeRelease(deps, tenant, home),
    homeFor(deps, tenant, first),
    first ? findRecorded(deps, tenant) : undefined,
  ]);
  const settings = { ...readTenantSettings(deps), home: newHome };
  const { target } = check
    ? await draftTarget(
        deps,
        { ...check.deployed, ...(recorded && { recorded }) },
        check.spec,
        input.pools && facts,
      )
    : {};
  const refusal = check && target && (await checkSpec(deps, check.deployed, check.spec, target));
  const resealed =
    check && input.earlierValues?.map((values) => holdSameValues(deps, tenant, values, check.spec.values));
  const auditSchedule = recorded && (await findAuditSchedule(deps, tenant));
  return {
    settings,
    buried,
    forgotten,
    resourceGone,
    recorded,
    auditSchedule,
    observation,
    refusal,
    resealed,
    ...facts,
  };
}

/** The target that a spec would give the tenant. Writes nothing. */
export async function draftTarget(
  deps: Dependencies,
  deployed: DeployedTenant,
  spec: TenantSpec,
  known?: PoolFacts,
): Promise<Resolution> {
  const { tenant, applied, recorded, request } = deployed;
  const asked = { tenant, pools: poolsAskedBy(spec, pinnedPool(deployed)), pin: request?.pin };
  const facts = known ?? (await readPools(deps, asked, (pool) => readRevisionId(deps, pool)));
  const poolSelector = spec.poolSelector || (pinnedPool(deployed) ?? facts.reservedIn);
  const { pools } = readTenantSettings(deps);
  return resolveTarget(
    { ...spec, poolSelector },
    { ...facts, pools, applied, recorded, adopts: request?.adopts },
  );
}

/** A pool whose files or stored revision cannot be read is not this activity's to report: its render says why. */
function unlessUnreadable(error: unknown): undefined {
  if (!(error instanceof WindlassError) || isApiError(error)) throw error;
}

async function readPools(
  deps: Dependencies,
  { tenant, pools = [], pin }: Pick<ObserveInput, 'tenant' | 'pools' | 'pin'>,
  revisionOf: (pool: Pool) => Promise<string>,
): Promise<PoolFacts> {
  const cluster = await openTenantCluster(deps);
  const known = settingsOf(deps).pools;
  const held = pools.includes('') ? await poolsWithReservation(deps, tenant) : [];
  // A pool that its groups name is the last guess for its own.
  const reservedIn = (held.find(({ name }) => !pools.includes(name)) ?? held[0])?.name;
  const names = pools.map((name) => name || (reservedIn ?? known[0]?.name));
  const facts = { reservedIn, limits: {}, revisions: {} } as PoolFacts &
    Required<Pick<PoolFacts, 'revisions'>>;
  const read = async (pool: Pool): Promise<void> => {
    const [map, revision] = await Promise.all([
      cluster.get(refTo('v1', 'ConfigMap', POOL_CONFIG_MAP, pool.namespace), { signal: abortSignal() }),
      revisionOf(pool).catch(unlessUnreadable),
    ]);
    facts.limits[pool.name] = map
      ? at<string>(map, 'data', 'maxReplicas')?.slice(0, 40)
      : String(MOST_REPLICAS);
    if (revision) facts.revisions[pool.name] = revision;
    if (pin?.pool !== pool.name) return;
    const stored = pin.revision
      ? await loadRevision(deps, pool, pin.revision).catch(unlessUnreadable)
      : undefined;
    facts.pin = { ...pin, revision: pin.revision ?? revision, namespace: (stored ?? pool).namespace };
  };
  await Promise.all(known.filter(({ name }) => names.includes(name)).map(read));
  return facts;
}

async function observeRelease(
  deps: Dependencies,
  tenant: Incarnation,
  home: string,
): Promise<ReleaseObservation> {
  const release = tenantRelease(tenant, home, 'tenant');
  const cluster = await deps.clusters.open(settingsOf(deps).cluster, home);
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
  const drifted = !trouble && (await driftIn(cluster, record, signal, live)).length > 0;
  const smallClaims =
    (await hasSmallClaims(await openTenantCluster(deps), tenant, [...live.values()])) || undefined;
  return { trouble, drifted, smallClaims, ready: readyByGroup([...live.values()]) };
}
