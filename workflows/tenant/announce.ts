import { ParentClosePolicy, startChild, TemporalFailure, workflowInfo } from '@temporalio/workflow';
import type { TenantNews } from '../../model/tenant/notification.js';
import { activities } from '../profiles.js';

/** Tells the worker's webhook, from a workflow of its own. The id keeps a later run from telling it again. */
export async function announceOfTenants(news: TenantNews): Promise<void> {
  await startChild(tenantNotification, {
    workflowId: `notification-${workflowInfo().workflowId}-${news.sequence}`,
    workflowIdReusePolicy: 'REJECT_DUPLICATE',
    parentClosePolicy: ParentClosePolicy.ABANDON,
    cancellationType: 'ABANDON',
    staticSummary: `Notify: ${'phase' in news ? news.phase : news.roll.outcome}`,
    args: [news],
  }).catch((error: unknown) => {
    if (!(error instanceof TemporalFailure)) throw error;
  });
}

export async function tenantNotification(news: TenantNews): Promise<void> {
  await activities('courtesy', 'Call the webhook').notifyOfTenants(news);
}
