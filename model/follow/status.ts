import { type StatusCause, withCondition } from '../controller/status.js';
import { releaseKey } from '../release/release.js';
import type { FollowerStatus } from './resource.js';
import { type Follower, isPaused, landed } from './state.js';

type Standing = Pick<FollowerStatus, 'phase' | 'reason' | 'message'>;

export const shortCommit = (commit = ''): string => commit.slice(0, 7);

/** How the release stands against git, whether or not the follower is paused. */
function standing({ problem, noSource, trouble, latest, outage, open, repairs }: Follower): Standing {
  const obstacle = problem ?? trouble ?? noSource;
  if (obstacle) return { phase: 'Failed', ...obstacle };
  const run = open.at(-1);
  // A try after an outage is not shown, or the phase would flap for as long as that lasts.
  if (run && !(outage && run.state === 'working')) {
    const phase = run.outcome === 'awaiting-approval' ? 'AwaitingApproval' : 'Deploying';
    return {
      phase,
      reason: phase,
      message: `${run.commit ? shortCommit(run.commit) : 'a repair'}: ${run.state === 'held' ? run.message : `run ${run.id}`}`,
    };
  }
  if (!latest) return { phase: 'Pending', reason: 'Pending', message: 'no commit has been tried yet' };
  const commit = shortCommit(latest.commit);
  if (!landed(latest)) {
    const { reason, message } = latest.failure ??
      outage?.cause ?? { reason: 'Failed', message: latest.message };
    return { phase: 'Failed', reason, message: `${commit}: ${message}` };
  }
  const unrepaired = repairs.find(({ failure }) => failure)?.failure;
  if (unrepaired)
    return { phase: 'Failed', reason: 'RepairFailed', message: `drift stays: ${unrepaired.message}` };
  return { phase: 'Synced', reason: 'Synced', message: `${commit}: ${latest.message}` };
}

export function statusOf(follower: Follower, now: number): FollowerStatus {
  const { head, deployed, latest, noSource, stopping, pause, spec, unreported = {} } = follower;
  const paused = isPaused(follower);
  const whyPaused = pause ?? { reason: 'Requested', message: 'its spec says "paused"' };
  const current = standing(follower);
  const shown: Standing = stopping
    ? { phase: 'Stopped', reason: 'Stopped', message: 'what it deployed stays' }
    : paused
      ? { phase: 'Paused', reason: whyPaused.reason, message: whyPaused.message }
      : current;

  let conditions = follower.status?.conditions ?? [];
  const set = (type: string, holds: boolean, cause: StatusCause): void =>
    void (conditions = withCondition(conditions, type, holds, cause, now));
  // A resource that asks to be paused is as it should be, and must not fail the deploy that brings it.
  set('Ready', shown.phase === 'Synced' || spec?.paused === true, shown);
  set('Paused', paused, paused ? whyPaused : { reason: 'Following', message: 'new commits are deployed' });
  if (head ?? noSource)
    set(
      'SourceAvailable',
      !noSource,
      noSource ?? { reason: 'Found', message: `the head is ${shortCommit(head)}` },
    );
  const [lost] = Object.values(unreported);
  if (follower.unreported)
    set('Reported', !lost, lost ?? { reason: 'Sent', message: 'the last reports were taken' });

  return {
    ...{ phase: shown.phase, reason: shown.reason, message: shown.message, head, deployed, conditions },
    run: latest && { id: latest.id, commit: latest.commit ?? '', outcome: latest.outcome },
    releases: follower.releases.map(releaseKey),
    observedGeneration: follower.generation,
  };
}
