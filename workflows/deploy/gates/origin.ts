import { activities } from '../../profiles.js';
import { type ClusterRollout, isPending } from '../../run/rollout.js';
import type { Gate } from './gate.js';

/** While a promotion waits for an approval or a window, its origin may be rolled back or become unhealthy. */
export const origin: Gate = {
  async before(run, { clusters, previous }) {
    const hasWaited = ({ stageGrant, heldUntil, approved }: ClusterRollout): boolean =>
      Boolean(stageGrant ?? heldUntil ?? (previous.length === 0 && approved?.grant));
    if (run.origins.length === 0 || !clusters.filter(isPending).some(hasWaited)) return;
    await run.phase('load', 'Check the origin again', (summary) =>
      Promise.all(
        run.origins.map(({ ref, taskQueue }) =>
          activities('read', summary, { taskQueue }).confirmOrigin({ origin: ref }),
        ),
      ),
    );
  },
};
