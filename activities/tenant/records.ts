import type { Incarnation } from '../../model/controller/kind.js';
import { type KubeObject, refTo } from '../../model/kubernetes/object.js';
import { tenantRelease } from '../../model/tenant/kind.js';
import { recordNamespaceOf } from '../../model/tenant/settings.js';
import type { Dependencies } from '../dependencies.js';
import { isApiError } from '../kubernetes/api-error.js';
import { abortSignal } from '../lifecycle.js';
import { readRecord } from '../release/record.js';
import { openTenantCluster, settingsOf } from './settings.js';

export const recordNamespace = (deps: Dependencies): string => recordNamespaceOf(settingsOf(deps));

/** Creates an object that never changes, unless it is there. The first one makes the record namespace. */
export async function createRecord(deps: Dependencies, record: KubeObject): Promise<void> {
  const cluster = await openTenantCluster(deps);
  const create = (object: KubeObject): Promise<unknown> =>
    cluster
      .create(object, { signal: abortSignal() })
      .catch((error: unknown) => isApiError(error, 'already-exists') || Promise.reject(error));
  await create({ ...record, immutable: true }).catch(async (error: unknown) => {
    if (!isApiError(error, 'not-found')) throw error;
    await create({ ...refTo('v1', 'Namespace', recordNamespace(deps)) });
    await create({ ...record, immutable: true });
  });
}

/** Where a tenant without a keyspace has its release record, if it has one. */
export async function findHome(deps: Dependencies, tenant: Incarnation): Promise<string | undefined> {
  const home = recordNamespace(deps);
  return (await readRecord(await openTenantCluster(deps), tenantRelease(tenant, home, 'tenant'))) && home;
}
