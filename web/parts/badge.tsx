import type { VNode } from 'preact';

export type Tone = 'good' | 'busy' | 'warn' | 'bad' | 'plain';

/** Every state that the API names, of runs, checks, health, tenants and rolls. Any other is plain. */
const STATES: Record<Exclude<Tone, 'plain'>, string[]> = {
  good: ['succeeded', 'unchanged', 'healthy', 'passed', 'no drift', 'upgraded'],
  busy: ['running', 'progressing', 'planned', 'upgrading'],
  warn: ['awaiting-approval', 'paused', 'warn', 'drifted', 'unverified', 'interrupted', 'expired'],
  bad: [
    'failed',
    'rolled-back',
    'blocked',
    'block',
    'rejected',
    'breached',
    'unhealthy',
    'failed its checks',
  ],
};

export function toneOf(state: string): Tone {
  return (
    (Object.keys(STATES) as (keyof typeof STATES)[]).find((tone) => STATES[tone].includes(state)) ?? 'plain'
  );
}

/** A state in words. Its colour only repeats them. */
export function Badge({ state, tone = toneOf(state) }: { state: string; tone?: Tone }): VNode {
  return <span class={`badge ${tone}`}>{state.replaceAll('-', ' ')}</span>;
}
