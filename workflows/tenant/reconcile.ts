import { patched } from '@temporalio/workflow';
import type { ObserveInput, TenantObservation } from '../../activities/tenant/observation.js';
import { sameValue } from '../../model/data/canonical.js';
import { nextAction, type ReleaseObservation, observedPhase } from '../../model/tenant/actions.js';
import { receive } from '../../model/tenant/receive.js';
import { readSpec, type TenantSpec } from '../../model/tenant/spec.js';
import { deployedOf, homeOf, incarnationOf, pinnedPool, type Tenant } from '../../model/tenant/state.js';
import {
  adoptsPool,
  bringsNewInput,
  poolsAskedBy,
  namespacesOf,
  type Resolution,
  sameSpec,
  type Target,
} from '../../model/tenant/target.js';
import { milliseconds } from '../../model/text/duration.js';
import { activities } from '../profiles.js';
import { admit, holdReservations } from './admit.js';
import { syncAuditLog } from './audit.js';
import { awaitSpec } from './await-spec.js';
import { deployChange, growClaims } from './change.js';
import { resolveSpec } from './placement.js';
import type { TenantContext } from './status.js';
import { resume, suspend } from './suspend.js';

/** For a tenant that is not being deleted: observe, decide, and make at most one change. */
export async function reconcile(context: TenantContext, tenant: Tenant): Promise<number> {
  const { generation, request, wanted: wantedBefore } = tenant;
  const read = readSpec(tenant.name, wantedBefore?.spec, tenant.encrypted);
  const { spec } = read;
  const observed = await observe(context, tenant, spec);
  // A `reconcile` message that arrived meanwhile may ask for another target.
  if (!observed || tenant.request !== request) return 0;

  const { settings, observation } = observed;
  if (!wantedBefore && settings.currentSteps) return awaitSpec(context, tenant);
  const resolution = read.spec ? await resolveSpec(tenant, read.spec, observed) : read;
  const { applied } = tenant;
  const wanted = 'target' in resolution ? resolution.target : undefined;
  if (observed.revisions && isWithdrawn(tenant, wanted)) tenant.failedUpgrade = undefined;
  setSpecConditions(context, tenant, resolution);
  if (spec ? spec.suspended : tenant.phase === 'Suspended') {
    const delay = await suspend(context, tenant, observation);
    tenant.observedGeneration = generation;
    return delay;
  }
  if (tenant.phase === 'Suspended') resume(context, tenant);
  setObservedPhase(context, tenant, observation);

  const action = nextAction(tenant, wanted, observation?.drifted ?? false, Date.now());
  // Spread out, so that tenants which were created together are not observed together.
  let delay = milliseconds(settings.observeEvery) * (0.75 + Math.random() / 4);
  if (action.do === 'admit') {
    delay = await admit(context, tenant, action.target);
    if (homeOf(tenant)) delay = await deployChange(context, tenant, 'create', action.target, generation);
  } else if (action.do === 'back-off') delay = action.until - Date.now();
  else if (action.do !== 'nothing')
    delay = await deployChange(context, tenant, action.do, action.target, generation);
  else if (tenant.phase === 'Running') {
    await holdReservations(tenant, namespacesOf(applied));
    delay = Math.min(delay, await syncAuditLog(context, tenant, wanted && spec?.auditLog));
  }
  if (action.do === 'nothing') explainInaction(context, tenant, resolution);
  const ungrown = action.do === 'nothing' && observation?.smallClaims && (await growClaims(tenant));
  if (ungrown) {
    context.status.setCondition(tenant, 'Applied', false, ungrown);
    delay = context.controller.backOff();
  }
  if (action.do === 'nothing' && tenant.phase === 'Running' && wanted && tenant.generation === generation)
    tenant.mayMove = undefined;
  // The watch of a pool's limit signals only the tenants that are in it already.
  if (spec && !wanted && delay > 0) delay = Math.min(delay, context.controller.backOff());

  // A force is spent on one attempt. The wish for a new version lasts until the upgrade has landed or failed.
  if (request && tenant.request === request) {
    tenant.request = action.do === 'nothing' ? undefined : { ...request, force: false };
  }
  if (delay !== 0) tenant.observedGeneration = generation;
  return delay;
}

/** The spec, or the pool, is back at what runs. A revision that failed stays on show while the pool still has it. */
function isWithdrawn({ failedUpgrade, applied, request }: Tenant, wanted: Target | undefined): boolean {
  if (!failedUpgrade || !applied || !sameValue(wanted, applied)) return false;
  return request !== undefined || !sameSpec(failedUpgrade, applied);
}

function setSpecConditions({ status }: TenantContext, tenant: Tenant, resolution: Resolution): void {
  if (resolution.refusal) return status.setCondition(tenant, 'SpecAccepted', false, resolution.refusal);
  const { target, clamped } = resolution;
  tenant.pool = target.members[0].pool;
  status.setCondition(tenant, 'SpecAccepted', true, { reason: 'Accepted', message: 'the spec is valid' });
  const cause = clamped.length
    ? { reason: 'Clamped', message: clamped.join('; ') }
    : { reason: 'InBounds', message: 'every count is as the spec asks' };
  status.setCondition(tenant, 'ReplicasInBounds', clamped.length === 0, cause);
}

const HEALTHY = { reason: 'Healthy', message: 'every workload is ready' };
const AS_BEFORE = { reason: 'RunsAsBefore', message: 'every workload is ready, without the last upgrade' };

function setObservedPhase(
  { controller, status }: TenantContext,
  tenant: Tenant,
  observation?: ReleaseObservation,
): void {
  if (observation) tenant.ready = observation.ready;
  const phase = observedPhase(tenant, observation);
  if (phase === 'Running')
    status.setPhase(
      tenant,
      phase,
      tenant.failedUpgrade && controller.settings.currentSteps ? AS_BEFORE : HEALTHY,
    );
  else if (phase === 'Unavailable' && observation?.trouble)
    status.setPhase(tenant, phase, observation.trouble);
  else if (phase !== tenant.phase)
    status.setPhase(tenant, phase, { reason: 'Deploying', message: 'the tenant is being set up' });
}

/** Why nothing is being deployed. After a failed upgrade, the condition already says. */
function explainInaction({ status }: TenantContext, tenant: Tenant, { refusal, target }: Resolution): void {
  if (refusal && !tenant.applied) status.setPhase(tenant, tenant.phase, refusal);
  if (!target || tenant.failedUpgrade) return;
  if (sameValue(target, tenant.applied)) {
    if (!tenant.dirty)
      status.setCondition(tenant, 'Applied', true, { reason: 'Applied', message: 'the spec is applied' });
    return;
  }
  const message = 'the change waits until the tenant is healthy again, or a reconcile is forced';
  status.setCondition(tenant, 'Applied', false, { reason: 'WaitingForHealth', message });
}

/** Reads what a reconcile needs from the cluster. Undefined if that has changed the tenant's course. */
export async function observe(
  { controller, state, status }: TenantContext,
  tenant: Tenant,
  spec?: TenantSpec,
): Promise<TenantObservation | undefined> {
  const earlier = [tenant.applied, tenant.failedUpgrade, tenant.setback?.target].flatMap((target) =>
    spec && target && !sameValue(target.values, spec.values) ? target : [],
  );
  const input: ObserveInput = {
    tenant: incarnationOf(tenant),
    first: !tenant.admitted,
    fromResource: tenant.fromResource && !tenant.deletion,
    pools: spec && poolsAskedBy(spec, pinnedPool(tenant)),
    pin: tenant.request?.pin,
    check: spec && bringsNewInput(spec, tenant.applied) ? { spec, deployed: deployedOf(tenant) } : undefined,
    earlierValues: earlier.length > 0 ? earlier.map(({ values }) => values) : undefined,
    pinned: tenant.applied?.members.flatMap(({ pool, revision }) =>
      revision && !adoptsPool(tenant.request?.adopts, pool) ? pool : [],
    ),
    home: tenant.applied && !tenant.deletion ? homeOf(tenant) : undefined,
  };
  const summary = 'Observe the tenant';
  const observed =
    (controller.settings.currentSteps &&
      (await activities('read', summary, { quick: true }).observeTenantQuickly(input))) ||
    (await activities('read', summary).observeTenant(input));
  controller.checkpoint();
  controller.settings = observed.settings;
  if (observed.buried) {
    status.setDeleted(tenant, 'this UID was deleted before, and a late message does not revive it');
    return undefined;
  }
  // Values that have only been sealed, or sealed under a new key, are no change to deploy.
  for (const [index, target] of earlier.entries())
    if (spec && observed.resealed?.[index] && patched('resealed-values')) target.values = spec.values;
  tenant.admitted = true;
  tenant.recorded ??= observed.recorded;
  if (observed.auditSchedule) tenant.audit ??= { schedule: observed.auditSchedule, synced: false };
  if (!observed.resourceGone) return observed;
  const message = { uid: tenant.uid, generation: tenant.generation, resource: { resourceVersion: '' } };
  receive(state, 'delete', message, { cluster: observed.settings.cluster, now: Date.now() });
  return undefined;
}
