import type { VNode } from 'preact';
import type { TenantPhase } from '../../model/tenant/state.js';
import { Badge, type Tone } from '../parts/badge.js';

export const TONE_OF_PHASE: Record<string, Tone> = {
  ...{ Unavailable: 'bad', Running: 'good' },
  ...{ Pending: 'busy', Creating: 'busy', Scaling: 'busy', Upgrading: 'busy' },
  ...{ Suspended: 'plain', PendingDelete: 'warn', Deleting: 'warn', Deleted: 'plain' },
} satisfies Record<TenantPhase, Tone>;

/** One that runs on without its last change must not look as if all were well. */
export function Phase({ phase, applied }: { phase: string; applied?: boolean }): VNode {
  return (
    <span class="badges">
      <Badge state={phase} tone={TONE_OF_PHASE[phase] ?? 'plain'} />
      {phase === 'Running' && applied === false && <Badge state="change not applied" tone="warn" />}
    </span>
  );
}
