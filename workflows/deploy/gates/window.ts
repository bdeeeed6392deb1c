import { sleep } from '@temporalio/workflow';
import type { Begun } from '../../../activities/gates/windows.js';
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

/** `peers` have passed the gates together with the rollout. */
export function begunAmong({ release, cluster }: ClusterRollout, peers: ClusterRollout[]): Begun {
  const begun = peers.filter(({ wrote, planned }) => wrote && planned.writes);
  return {
    underWay: begun.some((peer) => sameValue(peer.release.options.windows, release.options.windows)),
    sibling: begun.find((peer) => peer.cluster === cluster)?.planned.plan,
  };
}
