import type { Incarnation } from '../controller/kind.js';
import { timestamp } from '../controller/status.js';
import type { RollStatus, RollSummary } from '../roll/status.js';
import { incarnationOf, type Tenant } from './state.js';
import { type ResourceStatus, resourceStatusOf } from './status.js';

/** The body of the webhook's call when a tenant enters a phase. It holds nothing of the spec's values. */
export interface PhaseChange extends Pick<ResourceStatus, 'phase' | 'reason' | 'message'> {
  event: 'tenant-phase';
  tenant: Incarnation & Pick<ResourceStatus, 'pool' | 'version' | 'plan' | 'outputs'>;
  previousPhase?: string;
  generation: number;
  at: string;
  /** Grows with each change of a tenant, since calls may arrive out of order. */
  sequence: number;
}

export interface RollNews extends Pick<RollStatus, 'planDigest'> {
  event: 'roll-awaiting-approval' | 'roll-outcome';
  roll: RollSummary;
  sequence: number;
}

export type TenantNews = PhaseChange | RollNews;

export function phaseChange(tenant: Tenant, last: PhaseChange | undefined, now: number): PhaseChange {
  const { phase, reason, message, pool, version, plan, outputs } = resourceStatusOf(tenant);
  return {
    event: 'tenant-phase',
    tenant: { ...incarnationOf(tenant), pool, version, plan, outputs },
    ...{ phase, reason, message, generation: tenant.generation, at: timestamp(now) },
    previousPhase: last?.tenant.uid === tenant.uid ? last.phase : undefined,
    // By the clock, so that it also grows when a terminated workflow is started again.
    sequence: Math.max(now, (last?.sequence ?? 0) + 1),
  };
}
