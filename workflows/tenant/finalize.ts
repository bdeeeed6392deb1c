import { isCancellation, patched } from '@temporalio/workflow';
import { milliseconds } from '../../model/text/duration.js';
import { timestamp } from '../../model/controller/status.js';
import { homeOf, incarnationOf, type Tenant } from '../../model/tenant/state.js';
import { causeOf } from '../boundary.js';
import { activities } from '../profiles.js';
import type { TenantContext } from './status.js';
import { observe } from './reconcile.js';
import { findHoldings, fromRecord, scaleToZero } from './suspend.js';

/** Reconciles a tenant that is being deleted. It works from the release record: never from the spec or the pool. */
export async function finalize(context: TenantContext, tenant: Tenant): Promise<number> {
  if (!(await observe(context, tenant))) return 0;
  await findHoldings(context, tenant);
  context.controller.checkpoint();
  tenant.observedGeneration = tenant.generation;

  const endsAt = (tenant.deletion?.at ?? 0) + milliseconds(context.controller.settings.deleteGrace);
  // A delete may have overtaken the first spec, and a restore may follow both. That holds up no other tenant of the name.
  const awaitsSpec = context.controller.settings.currentSteps && context.state.successors.length === 0;
  const nothingToKeep = !homeOf(tenant) && (tenant.fromResource || (!tenant.wanted && !awaitsSpec));
  if (tenant.phase !== 'Deleting' && !tenant.deletion?.force && !nothingToKeep && Date.now() < endsAt) {
    const retryIn = await holdInGrace(context, tenant, endsAt);
    return Math.max(0, Math.min(retryIn, endsAt - Date.now()));
  }
  await remove(context, tenant);
  return 0;
}

async function holdInGrace(context: TenantContext, tenant: Tenant, endsAt: number): Promise<number> {
  const { status } = context;
  try {
    if (!tenant.suspended) await scaleToZero(context, tenant);
  } catch (error) {
    if (isCancellation(error)) throw error;
    return status.setStalled(tenant, causeOf(error));
  }
  const message = `the tenant is scaled to zero, and its data is kept until ${timestamp(endsAt)}`;
  status.setPhase(tenant, 'PendingDelete', { reason: 'GracePeriod', message });
  return Infinity;
}

async function remove({ status }: TenantContext, tenant: Tenant): Promise<void> {
  if (tenant.phase !== 'Deleting')
    status.setPhase(tenant, 'Deleting', { reason: 'Removing', message: 'the tenant is being removed' });
  const { retainClaims, visited, deletion } = tenant;
  // The Schedule goes first, or a rotation could bring back what is destroyed next.
  await activities('write', 'Remove the audit schedule').removeAuditSchedule(incarnationOf(tenant));
  await fromRecord(tenant, 'Destroy', {
    operation: 'destroy',
    skipHooks: deletion?.skipCleanup,
    retainClaims,
  });
  if (tenant.audit || !tenant.applied || (tenant.recorded && patched('remove-earlier-rotation'))) {
    await fromRecord(tenant, 'Remove the last rotation', { operation: 'destroy', part: 'audit' });
  }
  await activities('write', 'Remove claims, and retire the keyspace').clearTenant({
    tenant: incarnationOf(tenant),
    namespaces: visited,
    retainClaims,
  });
  tenant.ready = {};
  status.setDeleted(tenant, 'the tenant is deleted');
}
