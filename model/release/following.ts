import type { Plan } from '../plan/plan.js';
import type { Head } from './record.js';

/** What the record tells followers once this plan has acquired the release. It outlasts the revisions that are kept. */
export function following(
  head: Head | undefined,
  plan: Plan,
  now: number,
): Pick<Head, 'follower' | 'rolledBack'> {
  const { operation, follower, claim } = plan;
  if (operation === 'deploy' && follower) return { follower: follower.id };
  const undoesItself = head?.revisions.some(({ runId }) => runId === claim.runId) || plan.undoes;
  const asked = operation === 'rollback' && !undoesItself && !follower;
  return {
    follower: head?.follower,
    rolledBack: asked ? { by: claim.id, at: Math.max(now, claim.startedAt) } : head?.rolledBack,
  };
}
