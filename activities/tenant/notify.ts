import { nameInWorkflowId } from '../../model/controller/kind.js';
import type { TenantNews } from '../../model/tenant/notification.js';
import type { Dependencies } from '../dependencies.js';
import { callWebhook } from '../notify/notify.js';

/** The tenant, or the roll, that it speaks of is the parent workflow's. */
export function notifyOfTenants(deps: Dependencies, news: TenantNews): Promise<void> {
  return callWebhook(deps, ({ id }, temporalUrl) => ({
    ...{ version: 1, ...news, id, url: temporalUrl },
    ...('tenant' in news
      ? { tenant: { ...news.tenant, ...nameInWorkflowId(id) } }
      : { roll: { ...news.roll, id } }),
  }));
}
