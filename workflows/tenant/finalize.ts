import { ApplicationFailure, isCancellation } from '@temporalio/workflow';
import type { FromRecordInput } from '../../activities/tenant/render.js';
import { milliseconds } from '../../model/text/duration.js';
import { failureOfRun, timestamp } from '../../model/controller/status.js';
import { incarnationOf, type Tenant } from '../../model/tenant/state.js';
import { causeOf } from '../boundary.js';
import { activities } from '../profiles.js';
import { runPipeline } from '../controller/child-deploy.js';
import { settleCandidate } from './admit.js';
import { pauseAuditLog } from './audit.js';
import type { TenantContext } from './status.js';
import { observe } from './reconcile.js';

/** Reconciles a tenant that is being deleted. It works from the release record: never from the spec or the pool. */
export async function finalize(context: TenantContext, tenant: Tenant): Promise<number> {
  if (!(await observe(context, tenant))) return 0;
  await settleCandidate(tenant);
  tenant.keyspace ??= await activities('read', 'Find its keyspace').findKeyspace(incarnationOf(tenant));
  context.controller.checkpoint();
  tenant.observedGeneration = tenant.generation;

  const endsAt = (tenant.deletion?.at ?? 0) + milliseconds(context.controller.settings.deleteGrace);
  const nothingToKeep = !tenant.keyspace && (tenant.fromResource || !tenant.wanted);
  if (tenant.phase !== 'Deleting' && !tenant.deletion?.force && !nothingToKeep && Date.now() < endsAt) {
    const retryIn = await suspend(context, tenant, endsAt);
    return Math.max(0, Math.min(retryIn, endsAt - Date.now()));
  }
  await remove(context, tenant);
  return 0;
}

async function suspend(
  { controller, status }: TenantContext,
  tenant: Tenant,
  endsAt: number,
): Promise<number> {
  try {
    if (!tenant.suspended) {
      tenant.dirty = true;
      await pauseAuditLog(tenant);
      await fromRecord(tenant, 'Scale to zero', { operation: 'suspend' });
      controller.checkpoint();
      Object.assign(tenant, { suspended: true, ready: {} });
    }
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
  if (tenant.audit || !tenant.applied) {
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

/** A tenant that never had a keyspace, or was never deployed, has no record, and nothing is run. */
async function fromRecord(
  tenant: Tenant,
  title: string,
  input: Omit<FromRecordInput, 'tenant' | 'keyspace'>,
): Promise<void> {
  const { keyspace } = tenant;
  if (!keyspace) return;
  const { tenantFromRecord } = activities('read', 'Read the record');
  const rendered = await tenantFromRecord({ tenant: incarnationOf(tenant), keyspace, ...input });
  const failure = rendered && failureOfRun(await runPipeline(rendered, title));
  if (failure) throw ApplicationFailure.nonRetryable(failure.message, failure.reason);
}
