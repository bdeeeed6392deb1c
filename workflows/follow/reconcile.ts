import { workflowInfo } from '@temporalio/workflow';
import type { Mandate } from '../../model/follow/mandate.js';
import { receiveDelete } from '../../model/follow/receive.js';
import { deployOf } from '../../model/follow/requests.js';
import type { FollowerSpec } from '../../model/follow/resource.js';
import { type Follower, isDue, isPaused, takeDrift } from '../../model/follow/state.js';
import { milliseconds } from '../../model/text/duration.js';
import { activities } from '../profiles.js';
import type { FollowerContext } from './context.js';
import { cancelRuns, dropLostRuns, startRun, supersedeHeldRuns } from './runs.js';
import { showStatus } from './status.js';

/** Decides what to deploy and when, and waits for no run. When nothing has moved, this is one local activity. */
export async function reconcile(context: FollowerContext, follower: Follower): Promise<number> {
  const { controller, state } = context;
  const { spec } = follower;
  const every = Math.max(
    milliseconds(spec?.every ?? '1m'),
    milliseconds(controller.settings.shortestInterval),
  );
  const isHalted = (): boolean => follower.stopping === true || isPaused(follower) || !spec;
  if (isHalted()) await cancelRuns(follower);
  await dropLostRuns(context, follower);
  const mandate = await mandateOf(context, follower);
  controller.checkpoint();
  follower.trouble = undefined;
  if (follower.stopping && follower.open.length === 0) {
    showStatus(context);
    state.follower = undefined;
    return 0;
  }
  if (!spec || isHalted()) return follower.open.length > 0 ? every : Infinity;

  await poll(context, follower, spec);
  if (!follower.noSource) await deployIfDue(context, follower, spec, mandate);
  await supersedeHeldRuns(follower);
  if (spec.repair && follower.open.length === 0) await repairDrift(context, follower, mandate);
  const untilRetry = (follower.outage?.retryAt ?? 0) - Date.now();
  return untilRetry > 0 ? Math.min(every, untilRetry) : every;
}

async function mandateOf({ controller, name, state }: FollowerContext, follower: Follower): Promise<Mandate> {
  const { uid, login, caller } = follower;
  const { cluster } = controller.settings;
  const { readFollowerResource } = activities('read', 'Read the resource', { quick: true });
  const resource = uid ? await readFollowerResource({ cluster, resource: { ...name, uid } }) : undefined;
  if (uid && !resource) {
    receiveDelete(state, { uid });
    controller.interrupt();
  }
  follower.since = Math.max(follower.since, resource?.createdAt ?? 0);
  const { workflowId: id } = workflowInfo();
  const bounds = { confinedTo: resource?.confinedTo, caller, fromResource: resource && true };
  return { id, since: follower.since, cluster, login, ...bounds };
}

async function poll(
  { controller }: FollowerContext,
  follower: Follower,
  { git }: FollowerSpec,
): Promise<void> {
  const ask = (quick: boolean) =>
    activities('read', 'Ask the remote for its head', { quick }).pollRemote({ git, login: follower.login });
  let answer = await ask(!follower.noSource);
  if ('slow' in answer) answer = await ask(false);
  controller.checkpoint();
  follower.noSource = 'noSource' in answer ? answer.noSource : undefined;
  if ('head' in answer) follower.head = answer.head;
}

async function deployIfDue(
  context: FollowerContext,
  follower: Follower,
  spec: FollowerSpec,
  mandate: Mandate,
): Promise<void> {
  const { controller } = context;
  const { head = '', latest } = follower;
  // A message that came during the poll may speak of a commit that the poll has missed.
  if (follower.forced && controller.isRequeued) return;
  const isRunning = latest !== undefined && latest.state !== 'ended' && !latest.cancelled;
  if (isRunning && head === latest.commit) follower.forced = false;
  if (!isDue(follower, Date.now())) return;

  const request = deployOf(spec, head, mandate);
  const isKnownBad = latest?.outcome === 'rolled-back' && !follower.forced && !follower.outage;
  if ((isRunning || isKnownBad) && latest.commit) {
    // Otherwise any commit to a shared repository would void the votes, start a soak anew, or bring a bad version back.
    const { haveSameSource } = activities('read', 'Compare the commit with the last one');
    const isTwin = await haveSameSource([request, deployOf(spec, latest.commit, mandate)]);
    controller.checkpoint();
    if (isTwin && follower.latest) {
      follower.latest.twin = head;
      return context.reports.ofTwin(follower, follower.latest);
    }
  }
  follower.forced = false;
  if (head !== latest?.commit) follower.outage = undefined;
  await startRun(context, follower, request, { commit: head });
}

/** One release at a time, in the order of the stack. The run's end brings the next reconcile. */
async function repairDrift(context: FollowerContext, follower: Follower, mandate: Mandate): Promise<void> {
  const { controller } = context;
  const names = [...new Set(follower.releases.flatMap(({ clusters }) => clusters))];
  const routes = await activities('read', 'Find the clusters', { quick: true }).routeClusters(names);
  const found = routes.map(async ({ cluster, taskQueue }) => {
    const releases = follower.releases.flatMap(({ clusters, ...release }) =>
      clusters.includes(cluster) ? release : [],
    );
    const { findFollowedDrift } = activities('read', `Look for drift in ${cluster}`, { taskQueue });
    return (await findFollowedDrift({ cluster, releases })).map((drift) => ({ ...drift, cluster }));
  });
  const drifts = (await Promise.all(found)).flat();
  controller.checkpoint();
  const drift = takeDrift(follower, drifts, { now: Date.now(), retry: controller.settings.retry });
  if (!drift) return;
  const { release, cluster, key } = drift;
  const request = { ...release, cluster, repair: true, follower: mandate };
  await startRun(context, follower, request, { drift: key });
}
