import type { Outcome } from '../../model/run/status.js';
import { overallOutcome } from '../../model/run/summary.js';
import { listed } from '../../model/text/words.js';
import type { ClusterRollout } from './rollout.js';

/** Ends a run early, with an outcome that is no error. */
export class Ending extends Error {
  constructor(
    readonly outcome: Outcome,
    message: string,
  ) {
    super(message);
  }
}

const DONE = {
  deploy: 'Deployed',
  rollback: 'Rolled back',
  repair: 'Repaired',
  suspend: 'Scaled to zero',
  destroy: 'Destroyed',
  import: 'Imported from Helm',
  forget: 'Forgotten; its objects stay',
};

/** A run's outcome, from those of its clusters. */
export function conclusion(run: {
  clusters: ClusterRollout[];
  title(title: string, rollout: ClusterRollout): string;
}): Ending {
  const worst = overallOutcome(run.clusters.map(({ outcome }) => outcome));
  // "Blocked" promises that nothing was written.
  const outcome = worst === 'blocked' && run.clusters.some(({ wrote }) => wrote) ? 'failed' : worst;
  return new Ending(outcome, listed(run.clusters.map((rollout) => run.title(describe(rollout), rollout))));
}

function describe({ release, outcome, revision, supersededBy }: ClusterRollout): string {
  const as = revision === undefined ? '' : ` (revision ${revision})`;
  switch (outcome) {
    case 'succeeded':
      return `${DONE[release.operation]}${as}`;
    case 'unchanged':
      return 'Nothing to change';
    case 'rolled-back':
      return `Failed, and rolled back${as}`;
    case 'superseded':
      return `Superseded by ${supersededBy ?? 'a newer run'}${as}`;
    default:
      return `${outcome.charAt(0).toUpperCase()}${outcome.slice(1).replace('-', ' ')}${as}`;
  }
}
