import type { Survey } from '../../activities/tenant/survey.js';
import { receive, retire } from '../../model/tenant/inbox.js';
import { incarnationOf, type Tenant } from '../../model/tenant/state.js';
import { activities } from '../profiles.js';
import type { Life } from './life.js';

/** Reads what a turn needs from the cluster. Undefined if that has changed the tenant's course. */
export async function look(
  life: Life,
  tenant: Tenant,
  pools?: (string | undefined)[],
): Promise<Survey | undefined> {
  const survey = await activities('read', 'Look at the cluster').surveyTenant({
    tenant: incarnationOf(tenant),
    first: !tenant.admitted,
    fromResource: tenant.fromResource && !tenant.deletion,
    pools: pools?.map((pool) => pool ?? ''),
    home: tenant.applied && !tenant.deletion ? tenant.keyspace?.namespace : undefined,
  });
  life.turns.checkpoint();
  life.settings = survey.settings;
  if (survey.buried) {
    finish(life, tenant, 'this UID was deleted before, and a late message does not revive it');
    return undefined;
  }
  tenant.admitted = true;
  if (!survey.resourceGone) return survey;
  const message = { uid: tenant.uid, generation: tenant.generation, resource: { resourceVersion: '' } };
  receive(life.lineage, 'delete', message, { cluster: survey.settings.cluster, now: Date.now() });
  return undefined;
}

export function finish(life: Life, tenant: Tenant, message: string): void {
  life.enter(tenant, 'Deleted', { reason: 'Deleted', message });
  retire(life.lineage, tenant.uid);
  life.publisher.bury(incarnationOf(tenant), tenant.fromResource);
}
