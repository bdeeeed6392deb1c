import type { Rendered } from '../../model/render/bundle.js';
import type { Outcome, RunStatus } from '../../model/run/status.js';
import { overallOutcome } from '../../model/run/summary.js';
import { listed } from '../../model/text/words.js';
import { type ClusterRollout, isGood, isPending } from './rollout.js';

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
  // Of a stack, what went wrong comes first, and what has not changed is only counted.
  const isQuiet = (rollout: ClusterRollout): boolean =>
    rollout.member !== undefined && rollout.outcome === 'unchanged';
  const rank = (rollout: ClusterRollout): number =>
    !rollout.member ? 0 : isGood(rollout) ? 2 : Number(isPending(rollout));
  const told = run.clusters.filter((rollout) => !isQuiet(rollout)).sort((a, b) => rank(a) - rank(b));
  if (told.length === 0) return new Ending(outcome, 'Nothing to change');
  const quiet = run.clusters.length - told.length;
  const message = listed(told.map((rollout) => run.title(describe(rollout), rollout)));
  return new Ending(outcome, quiet > 0 ? `${message}; ${quiet} unchanged` : message);
}

/** How one release of a stack stands, over all its clusters. */
export function memberStatus(
  rendered: Rendered,
  all: readonly ClusterRollout[],
): NonNullable<RunStatus['releases']>[number] {
  const own = all.filter(({ release }) => release === rendered);
  const outcomes = own.map(({ outcome }) => outcome);
  const isUnfinished = outcomes.includes('running') || own.every((each) => isGood(each) || isPending(each));
  const open = (['running', 'not-started'] as const).find(
    (outcome) => isUnfinished && outcomes.includes(outcome),
  );
  const mayChange = (rollout: ClusterRollout): boolean =>
    rollout.rendered.provisional !== undefined &&
    rollout.needs.some(({ plan }) => plan?.verdict === 'changes');
  return {
    ...rendered.release,
    outcome: open ?? overallOutcome(outcomes),
    provisional: own.some(mayChange) || undefined,
  };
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
