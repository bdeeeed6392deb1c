import { ApplicationFailure } from '@temporalio/workflow';
import type { LoadedRevision, RevisionQuery } from '../../activities/release/load-revision.js';
import type { ClusterRoute, Rendered } from '../../model/render/bundle.js';
import type { Finding } from '../../model/plan/finding.js';
import { unreached } from '../../model/release/last-write.js';
import { noSuchRelease, type Release } from '../../model/release/release.js';
import { checkTargets } from '../../model/render/distribute.js';
import { type DestroyRequest, type InspectRequest, settleOptions, stage } from '../../model/run/request.js';
import { listed } from '../../model/text/words.js';
import { refusing } from '../boundary.js';
import { activities } from '../profiles.js';
import type { PipelineRun } from '../run/run.js';

/** In place of a render: takes each cluster's bundle from its release record. */
export function loadRevision(
  run: PipelineRun,
  request: DestroyRequest,
  what: Omit<RevisionQuery, 'release' | 'cluster' | 'findings'>,
): Promise<Rendered> {
  const release = { name: request.name, namespace: request.namespace };
  return run.phase('load', 'Read the release record', async (summary) => {
    const all = await findClusters(request);
    const oneStepBack = what.operation === 'rollback' && what.to === undefined && all.length > 1;
    const spared = oneStepBack ? await findUnreached(release, all) : [];
    const routes = all.filter((route) => !spared.some(({ cluster }) => cluster === route.cluster));
    const clusters = await inEach(release, routes, async ({ cluster, taskQueue }) => {
      const input = { release, cluster, findings: spared, ...what };
      const found = await activities('read', summary, { taskQueue }).loadRevision(input);
      // The worker that answered takes the cluster for a local one.
      return found && { ...found, taskQueue };
    });
    const known = clusters.flatMap(({ groups = [] }) => groups);
    refusing(() => checkTargets(what.targets ?? [], known));
    if (what.to !== undefined) checkSameRevision(what.to, clusters);
    const stages = request.stages ?? [stage.parse({ clusters: clusters.map(({ cluster }) => cluster) })];
    const { operation, targets } = what;
    return { release, operation, targets, options: settleOptions(request), stages, clusters };
  });
}

export function findClusters({
  stages,
  cluster,
}: Pick<InspectRequest, 'stages' | 'cluster'>): Promise<ClusterRoute[]> {
  const names = stages ? [...new Set(stages.flatMap(({ clusters }) => clusters))] : [cluster];
  return activities('read', 'Find the clusters', { quick: true }).routeClusters(names);
}

/** The answers of the clusters that have the release. A rollout may have stopped before it reached them all. */
export async function inEach<T>(
  release: Release,
  routes: ClusterRoute[],
  read: (route: ClusterRoute) => Promise<T | undefined>,
): Promise<T[]> {
  const found = (await Promise.all(routes.map(read))).filter((answer) => answer !== undefined);
  if (found.length > 0) return found;
  throw ApplicationFailure.nonRetryable(noSuchRelease(release, routes), 'NotFound');
}

async function findUnreached(release: Release, routes: ClusterRoute[]): Promise<Finding[]> {
  const writes = await inEach(release, routes, ({ cluster, taskQueue }) =>
    activities('read', `Find the last run in ${cluster}`, { taskQueue, quick: true }).readLastWrite({
      release,
      cluster,
    }),
  );
  return unreached(release, writes);
}

/** Each cluster counts its own revisions, so one number may name different releases. */
function checkSameRevision(to: number, clusters: LoadedRevision[]): void {
  if (new Set(clusters.map(({ madeBy }) => madeBy)).size === 1) return;
  const where = listed(clusters.map(({ cluster }) => cluster));
  throw ApplicationFailure.nonRetryable(
    `revision ${to} is not of one run in ${where}: see "windlass history", and roll back one cluster at a time, with --context`,
    'InvalidInput',
  );
}
