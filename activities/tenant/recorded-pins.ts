import type { Incarnation } from '../../model/controller/kind.js';
import { lastGood } from '../../model/release/revisions.js';
import { pinsIn, type RecordedPin } from '../../model/tenant/target.js';
import type { Dependencies } from '../dependencies.js';
import { findRecord, recordNamespaces } from './records.js';
import { poolsWithReservation } from './reservations.js';
import { loadRevision, oldestRevisionIds } from './revisions.js';
import { settingsOf } from './settings.js';

/** What the tenant runs by its record, wherever that is. Undefined if no deploy of it has succeeded. */
export async function findRecorded(
  deps: Dependencies,
  tenant: Incarnation,
): Promise<RecordedPin[] | undefined> {
  const homes = new Set([
    ...(await recordNamespaces(deps)),
    ...Object.values(settingsOf(deps).keyspaces ?? {}),
  ]);
  const good = lastGood((await findRecord(deps, tenant, homes))?.head);
  return good && (pinsIn(good.provenance) ?? pinsBeforeRevisions(deps, tenant, good.provenance.version));
}

/**
 * A tenant that was deployed before pools had revisions was pinned to the first one that was stored. Its record names
 * one version and no pool, which is enough unless it is in several.
 */
async function pinsBeforeRevisions(
  deps: Dependencies,
  tenant: Incarnation,
  recordedVersion = '',
): Promise<RecordedPin[]> {
  const held = await poolsWithReservation(deps, tenant);
  const pools = held.length > 0 ? held : settingsOf(deps).pools;
  const version = pools.length === 1 ? recordedVersion : '';
  const oldest = await oldestRevisionIds(deps, pools);
  return Promise.all(
    pools.map(async (pool, index) => {
      const revision = oldest[index];
      const { namespace } = revision ? await loadRevision(deps, pool, revision) : pool;
      return { pool: pool.name, namespace, version, ...(revision && { revision }) };
    }),
  );
}
