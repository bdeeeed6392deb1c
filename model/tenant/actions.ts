import { sameValue } from '../data/canonical.js';
import type { StatusCause } from '../controller/status.js';
import { homeOf, type Tenant, type TenantPhase } from './state.js';
import { changeBetween, type Target } from './target.js';

/** What the cluster shows of a tenant's release. */
export interface ReleaseObservation {
  /** Why it is not healthy. */
  trouble?: StatusCause;
  /** Something that was applied has been changed or removed by someone else. */
  drifted: boolean;
  /** A claim has been made at an earlier size, as for a replica that an autoscaler has added. */
  smallClaims?: boolean;
  ready: Record<string, number>;
}

export type TenantChange = 'create' | 'scale' | 'upgrade' | 'reapply' | 'repair';

export type TenantAction =
  | { do: 'nothing' }
  | { do: 'back-off'; until: number }
  | { do: 'admit'; target: Target }
  | { do: TenantChange; target: Target };

const CHANGING: TenantPhase[] = ['Creating', 'Scaling', 'Upgrading'];

/** A change that has not landed keeps its phase. Any other phase, even an unknown one, follows from the cluster. */
export function observedPhase(tenant: Tenant, observation: ReleaseObservation | undefined): TenantPhase {
  if (!homeOf(tenant)) return 'Pending';
  if (!tenant.applied) return 'Creating';
  if (tenant.dirty && CHANGING.includes(tenant.phase)) return tenant.phase;
  return observation && !observation.trouble ? 'Running' : 'Unavailable';
}

/** `wanted` is undefined when the spec is refused. The tenant then keeps, or returns to, what last worked. */
export function nextAction(
  tenant: Tenant,
  wanted: Target | undefined,
  drifted: boolean,
  now: number,
): TenantAction {
  const { phase, applied, setback } = tenant;
  const force = tenant.request?.force === true;
  const failedBefore = !force && wanted !== undefined && sameValue(wanted, tenant.failedUpgrade);
  const target = failedBefore ? applied : (wanted ?? applied);
  if (!target || (phase === 'Unavailable' && !force)) return { do: 'nothing' };
  if (phase === 'Pending') return { do: 'admit', target };

  const again = tenant.dirty || force ? 'reapply' : drifted ? 'repair' : undefined;
  const change = phase === 'Creating' || !applied ? 'create' : (changeBetween(applied, target) ?? again);
  if (!change) return { do: 'nothing' };
  if (!force && setback && now < setback.retryAt && sameValue(setback.target, target)) {
    return { do: 'back-off', until: setback.retryAt };
  }
  return { do: change, target };
}
