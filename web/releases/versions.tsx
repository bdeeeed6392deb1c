import type { VNode } from 'preact';
import type { ReleaseSummary } from '../../model/release/reads.js';
import { Badge, toneOf } from '../parts/badge.js';
import type { versionsAmong } from './environments.js';

export function Versions({ of, most = 3 }: { of: ReturnType<typeof versionsAmong>; most?: number }): VNode {
  return (
    <span class="versions">
      {of.slice(0, most).map(({ version, differs }) => (
        <code class={differs ? 'differs' : undefined}>{version}</code>
      ))}
      {of.length > most && <span class="muted">and {of.length - most} more</span>}
    </span>
  );
}

/** A revision that has succeeded may still lack the checks of its stage. */
export function stateOf({ outcome, verification }: Pick<ReleaseSummary, 'outcome' | 'verification'>): string {
  if (verification === 'failed') return 'failed its checks';
  return outcome === 'succeeded' && verification === 'pending' ? 'unverified' : outcome;
}

/** Its health and, unless all went well, how its last run ended. */
export function Standing({ release }: { release: ReleaseSummary }): VNode {
  const { health } = release;
  const state = stateOf(release);
  const wentWell = state === 'succeeded';
  return (
    <>
      <Badge state={health === 'failed' ? 'unhealthy' : health === 'unknown' ? 'health unknown' : health} />
      {!wentWell && <Badge state={`last run ${state}`} tone={toneOf(state)} />}
    </>
  );
}
