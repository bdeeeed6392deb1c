import { nameInWorkflowId } from '../../model/controller/kind.js';
import { pageLink } from '../../model/run/links.js';
import type { TenantNews } from '../../model/tenant/notification.js';
import type { Dependencies } from '../dependencies.js';
import { callWebhook } from '../notify/notify.js';

/** The tenant, or the roll, that it speaks of is the parent workflow's. */
export function notifyOfTenants(deps: Dependencies, news: TenantNews): Promise<void> {
  const { pageUrl } = deps.config;
  return callWebhook(deps, ({ id }, temporalUrl) => {
    const about = { version: 1, ...news, id, temporalUrl };
    if ('roll' in news)
      return {
        ...about,
        url: pageUrl ? pageLink(pageUrl, 'rolls', id) : temporalUrl,
        roll: { ...news.roll, id },
      };
    const tenant = { ...news.tenant, ...nameInWorkflowId(id) };
    return {
      ...about,
      url: pageUrl ? pageLink(pageUrl, 'tenants', tenant.namespace, tenant.name) : temporalUrl,
      tenant,
    };
  });
}
