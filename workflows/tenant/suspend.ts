import { ApplicationFailure } from '@temporalio/workflow';
import type { FromRecordInput } from '../../activities/tenant/render.js';
import { failureOfRun } from '../../model/controller/status.js';
import type { ReleaseObservation } from '../../model/tenant/actions.js';
import { type Holdings, holdingsOf, homeOf, incarnationOf, type Tenant } from '../../model/tenant/state.js';
import { runPipeline } from '../controller/child-deploy.js';
import { activities } from '../profiles.js';
import { settleCandidate } from './admit.js';
import { pauseAuditLog } from './audit.js';
import type { TenantContext } from './status.js';

/** Holds a tenant at zero replicas. Only a message or a change of its workloads makes it look again. */
export async function suspend(
  context: TenantContext,
  tenant: Tenant,
  observation: ReleaseObservation | undefined,
): Promise<number> {
  const { status } = context;
  if (Object.values(observation?.ready ?? {}).some((count) => count > 0)) tenant.suspended = false;
  if (!tenant.suspended) {
    status.setPhase(tenant, 'Suspended', {
      reason: 'ScalingDown',
      message: 'the workloads are being scaled to zero',
    });
    await findHoldings(context, tenant);
    await scaleToZero(context, tenant);
  }
  const cause = { reason: 'Suspended', message: 'the tenant is scaled to zero, and its data is kept' };
  status.setCondition(tenant, 'Applied', true, cause);
  status.setPhase(tenant, 'Suspended', cause);
  return Infinity;
}

/** Takes a tenant out of its suspension. It is then brought up as after a restore. */
export function resume({ status }: TenantContext, tenant: Tenant): void {
  Object.assign(tenant, { suspended: false, dirty: true, setback: undefined });
  const cause = { reason: 'Resumed', message: 'the tenant is returning to service' };
  status.setPhase(tenant, homeOf(tenant) ? 'Creating' : 'Pending', cause);
}

/** A workflow that was terminated, and started again, has forgotten what its tenant holds. */
export async function findHoldings({ controller }: TenantContext, tenant: Tenant): Promise<void> {
  await settleCandidate(tenant);
  if (homeOf(tenant)) return;
  const own = incarnationOf(tenant);
  if (controller.settings.home) tenant.home = await activities('read', 'Find its record').findHome(own);
  else tenant.keyspace = await activities('read', 'Find its keyspace').findKeyspace(own);
}

export async function scaleToZero({ controller }: TenantContext, tenant: Tenant): Promise<void> {
  tenant.dirty = true;
  await pauseAuditLog(tenant);
  await fromRecord(tenant, 'Scale to zero', { operation: 'suspend' });
  controller.checkpoint();
  Object.assign(tenant, { suspended: true, ready: {} });
}

/** A tenant that was never deployed has no record, and nothing is run. */
export async function fromRecord(
  tenant: Tenant,
  title: string,
  input: Omit<FromRecordInput, keyof Holdings>,
): Promise<void> {
  if (!homeOf(tenant)) return;
  const { tenantFromRecord } = activities('read', 'Read the record');
  const rendered = await tenantFromRecord({ ...holdingsOf(tenant), ...input });
  const failure = rendered && failureOfRun(await runPipeline(rendered, title));
  if (failure) throw ApplicationFailure.nonRetryable(failure.message, failure.reason);
}
