import {
  ScheduleAlreadyRunning,
  ScheduleNotFoundError,
  WorkflowFailedError,
  WorkflowNotFoundError,
} from '@temporalio/client';
import { Context } from '@temporalio/activity';
import type { Incarnation } from '../../model/controller/kind.js';
import { type AuditSchedule, auditScheduleId, rotation, rotationInterval } from '../../model/tenant/audit.js';
import type { Dependencies } from '../dependencies.js';

export async function putAuditSchedule({ temporal }: Dependencies, schedule: AuditSchedule): Promise<void> {
  const scheduleId = auditScheduleId(schedule.rotation.tenant);
  const interval = rotationInterval(schedule);
  const { taskQueue, workflowExecution } = Context.current().info;
  const options = {
    spec: { intervals: [interval] },
    action: {
      type: 'startWorkflow' as const,
      workflowType: 'rotateAuditLog',
      workflowId: scheduleId,
      taskQueue,
      args: [schedule.rotation, workflowExecution?.workflowId],
    },
    // A rotation takes all that has piled up, so one that was missed need not be made up for.
    policies: { overlap: 'SKIP' as const, catchupWindow: Math.max(10_000, interval.every) },
    state: { paused: schedule.paused },
  };
  try {
    await temporal.schedule.create({ scheduleId, ...options });
  } catch (error) {
    if (!(error instanceof ScheduleAlreadyRunning)) throw error;
    await temporal.schedule.getHandle(scheduleId).update(() => options);
  }
}

/** The Schedule that an earlier workflow of this tenant has left. */
export async function findAuditSchedule(
  { temporal }: Dependencies,
  tenant: Incarnation,
): Promise<AuditSchedule | undefined> {
  try {
    const { action, info, state } = await temporal.schedule.getHandle(auditScheduleId(tenant)).describe();
    const { data } = rotation.safeParse(action.args?.[0]);
    return data && { rotation: data, enabledAt: info.createdAt.getTime(), paused: state.paused };
  } catch (error) {
    if (error instanceof ScheduleNotFoundError) return undefined;
    throw error;
  }
}

/** Returns once no rotation is under way. The Schedule goes last, since it is what knows of them. */
export async function removeAuditSchedule({ temporal }: Dependencies, tenant: Incarnation): Promise<void> {
  const schedule = temporal.schedule.getHandle(auditScheduleId(tenant));
  try {
    await schedule.pause();
    for (const { workflow } of (await schedule.describe()).info.runningActions) {
      const rotation = temporal.workflow.getHandle(workflow.workflowId);
      await rotation
        .cancel()
        .then(() => rotation.result())
        .catch((error: unknown) => {
          if (!(error instanceof WorkflowFailedError || error instanceof WorkflowNotFoundError)) throw error;
        });
    }
    await schedule.delete();
  } catch (error) {
    if (!(error instanceof ScheduleNotFoundError)) throw error;
  }
}
