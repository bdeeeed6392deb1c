import { ApplicationFailure, isCancellation, uuid4 } from '@temporalio/workflow';
import { sameValue } from '../../model/data/canonical.js';
import { failureOfRun } from '../../model/controller/status.js';
import { type AuditLog, type AuditSchedule, type AuditState, rotation } from '../../model/tenant/audit.js';
import { holdingsOf, incarnationOf, type Tenant } from '../../model/tenant/state.js';
import { causeOf, validated } from '../boundary.js';
import { activities } from '../profiles.js';
import { runPipeline } from '../controller/child-deploy.js';
import type { TenantContext } from './status.js';

/** Runs the pool's rotation Job once, through the pipeline. A tenant's Schedule starts this. */
export async function rotateAuditLog(input: unknown, last = false): Promise<void> {
  const rendered = await activities('read', 'Render the rotation').renderRotation({
    ...validated(rotation, input),
    id: uuid4().slice(0, 8),
    last: last === true,
  });
  const failure = failureOfRun(await runPipeline(rendered, 'Rotate the audit log'));
  if (failure) throw ApplicationFailure.nonRetryable(failure.message, failure.reason);
}

/** For a Running tenant. `wanted` is undefined while its spec is refused: the settings then stay as they are. */
export async function syncAuditLog(
  { controller, status }: TenantContext,
  tenant: Tenant,
  wanted: AuditLog | undefined,
): Promise<number> {
  const { audit, applied } = tenant;
  const open = audit?.closing ? undefined : audit;
  const settings = wanted ?? open?.schedule.rotation.settings;
  const show = (reason: string, message: string): void =>
    status.setCondition(tenant, 'AuditLog', reason === 'Scheduled', { reason, message });
  try {
    if (settings?.enabled && applied) {
      const { pool, version, replicas } = applied.members[0];
      if (!controller.settings.pools.find(({ name }) => name === pool)?.audits) {
        const message = `pool ${pool} has no auditRotation template: add one to the worker's configuration`;
        show('NoRotationTemplate', message);
        return Infinity;
      }
      const rotation = { ...holdingsOf(tenant), pool, version, replicas, settings };
      const enabledAt = open?.schedule.enabledAt ?? Date.now();
      await putSchedule(tenant, { rotation, enabledAt, paused: false });
      show('Scheduled', 'the audit log is rotated');
    } else if (audit && audit.disabledAt === undefined) {
      await disable(tenant, audit);
      show('Disabled', 'the last rotation has run');
    } else if (!audit) {
      tenant.conditions = tenant.conditions.filter(({ type }) => type !== 'AuditLog');
    }
    return Infinity;
  } catch (error) {
    if (isCancellation(error)) throw error;
    status.setCondition(tenant, 'AuditLog', false, causeOf(error));
    return controller.backOff();
  }
}

/** Servers that are scaled to zero have no log to rotate. */
export async function pauseAuditLog(tenant: Tenant): Promise<void> {
  if (tenant.audit && !tenant.audit.closing)
    await putSchedule(tenant, { ...tenant.audit.schedule, paused: true });
}

async function putSchedule(tenant: Tenant, schedule: AuditSchedule): Promise<void> {
  if (tenant.audit?.synced && sameValue(tenant.audit.schedule, schedule)) return;
  const audit = (tenant.audit = { schedule, synced: false as boolean });
  await activities('write', 'Schedule the audit rotation').putAuditSchedule(schedule);
  audit.synced = true;
}

async function disable(tenant: Tenant, audit: AuditState): Promise<void> {
  Object.assign(audit, { closing: true, synced: false });
  await activities('write', 'Remove the audit schedule').removeAuditSchedule(incarnationOf(tenant));
  const { pool, version } = tenant.applied?.members[0] ?? audit.schedule.rotation;
  await rotateAuditLog({ ...audit.schedule.rotation, pool, version }, true);
  audit.disabledAt = Date.now();
}
