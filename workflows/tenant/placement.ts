import type { TenantObservation } from '../../activities/tenant/observation.js';
import type { TenantSpec } from '../../model/tenant/spec.js';
import { incarnationOf, type Tenant } from '../../model/tenant/state.js';
import { movesBetween, type Resolution, resolveTarget, withRevisions } from '../../model/tenant/target.js';
import { listed } from '../../model/text/words.js';
import { activities } from '../profiles.js';

/** The pool that a spec without `poolSelector` means, once the tenant has one. */
export function pinnedPool({ applied, pool }: Tenant): string | undefined {
  return applied?.members[0].pool ?? pool;
}

/** What the spec asks of this tenant. It stays in its pools, and on their revisions, until it is told otherwise. */
export async function resolveSpec(
  tenant: Tenant,
  spec: TenantSpec,
  { settings: { pools }, limits, revisions, reservedIn }: TenantObservation,
): Promise<Resolution> {
  const adopts = tenant.request?.adopts;
  // What 0.1.0 observed has no revisions, and it pinned the version alone.
  if (!revisions) return resolveTarget(spec, { pools, limits, applied: tenant.applied, adopts });
  tenant.applied &&= withRevisions(tenant.applied, revisions);
  tenant.failedUpgrade &&= withRevisions(tenant.failedUpgrade, revisions);
  tenant.poolRevisions = revisions;

  const { applied, keyspace, mayMove } = tenant;
  const poolSelector = spec.poolSelector || (pinnedPool(tenant) ?? reservedIn);
  const resolution = resolveTarget({ ...spec, poolSelector }, { pools, limits, revisions, applied, adopts });
  const moves = applied && resolution.target ? movesBetween(applied, resolution.target) : [];
  if (moves.length === 0 || !keyspace || mayMove || spec.allowMove) return resolution;
  const { claimsAtStake } = activities('read', 'Look for its claims');
  const claims = await claimsAtStake({ tenant: incarnationOf(tenant), home: keyspace.namespace });
  if (claims.length === 0) return resolution;
  const message = `moving ${listed(moves)} would leave behind the data in ${listed(claims)}: go back, or allow it with allowMove`;
  return { refusal: { reason: 'MoveRefused', message } };
}
