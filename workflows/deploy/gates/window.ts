import { sleep } from '@temporalio/workflow';
import { sameValue } from '../../../model/data/canonical.js';
import { list, waitingFor } from '../../run/announce.js';
import { type ClusterRollout, isPending } from '../../run/rollout.js';
import { planAll } from '../plan.js';
import type { Gate } from './gate.js';

/** A worker's clock may be behind Temporal's. */
const LEAST_WAIT_MS = 1000;

/**
 * Only the activity that takes the lease says whether a window is open, since only then does it matter. A cluster that
 * it has turned away comes back here, to wait on a durable timer and to be planned anew.
 */
export const window: Gate = {
  async before(run, { clusters, previous }) {
    const pending = clusters.filter(isPending);
    const [until] = pending
      .flatMap(({ heldUntil }) => heldUntil ?? [])
      .sort((a, b) => Date.parse(a) - Date.parse(b));
    if (!until) return;
    run.heldUntil = until;
    list(run, { waiting: { ...waitingFor(run, [...previous, ...pending]), held: true } });
    try {
      await run.phase('window', `Wait for the window that opens at ${until}`, (summary) =>
        run.unlessSuperseded(run.clusters, () =>
          sleep(Math.max(LEAST_WAIT_MS, Date.parse(until) - Date.now()), { summary }),
        ),
      );
    } finally {
      run.heldUntil = undefined;
      list(run, { waiting: null });
    }
    await planAll(run, pending);
  },
};

/** Whether one that set out with it has begun under the same windows. A stage that has begun is not left half done. */
export function isUnderWay({ release }: ClusterRollout, peers: ClusterRollout[]): boolean {
  return peers.some(
    (peer) =>
      peer.wrote && peer.planned.writes && sameValue(peer.release.options.windows, release.options.windows),
  );
}
