import { ApplicationFailure } from '@temporalio/workflow';
import type { Recall } from '../../activities/status/recall.js';
import type { ClusterRoute, Rendered } from '../../model/bundle.js';
import type { Inspection } from '../../model/release/record.js';
import { releaseKey } from '../../model/release/release.js';
import {
  type DestroyRequest,
  destroyRequest,
  type InspectRequest,
  inspectRequest,
  rollbackRequest,
  settleOptions,
  stage,
} from '../../model/request.js';
import type { RunStatus } from '../../model/status.js';
import { validated } from '../boundary.js';
import { activities } from '../profiles.js';
import type { Run } from '../run/run.js';
import { pipeline } from './pipeline.js';

/** Applies the stored bytes of a good revision. With `repair`, those of the last one, to undo drift. */
export async function rollback(input: unknown): Promise<RunStatus> {
  const request = validated(rollbackRequest, input);
  return pipeline(request, (run) =>
    recall(run, request, { operation: request.repair ? 'repair' : 'rollback', to: request.to }),
  );
}

/** Runs the delete hooks, deletes what the inventory lists, and then the record. */
export async function destroy(input: unknown): Promise<RunStatus> {
  const request = validated(destroyRequest, input);
  return pipeline(request, (run) =>
    recall(run, request, { operation: 'destroy', skipHooks: request.skipHooks }),
  );
}

/** A release's history in each of its clusters, and on request its drift. Writes nothing. */
export async function inspectRelease(input: unknown): Promise<Inspection> {
  const request = validated(inspectRequest, input);
  const release = { name: request.name, namespace: request.namespace };
  const clusters = await inEachCluster(request, async ({ cluster, taskQueue }) => {
    const history = await activities('read', `Read the history in ${cluster}`, {
      taskQueue,
      quick: true,
    }).readHistory({ release, cluster });
    if (!history || !request.drift) return history;
    return {
      ...history,
      ...(await activities('read', `Look for drift in ${cluster}`, { taskQueue }).inspectDrift({
        release,
        cluster,
      })),
    };
  });
  return { release, clusters };
}

function recall(
  run: Run,
  request: DestroyRequest,
  what: Pick<Recall, 'operation' | 'to' | 'skipHooks'>,
): Promise<Rendered> {
  const release = { name: request.name, namespace: request.namespace };
  return run.phase('recall', 'Read the release record', async (summary) => {
    const clusters = await inEachCluster(request, async ({ cluster, taskQueue }) => {
      const found = await activities('read', summary, { taskQueue }).recall({ release, cluster, ...what });
      // The worker that answered takes the cluster for a local one.
      return found && { ...found, taskQueue };
    });
    const stages = request.stages ?? [stage.parse({ clusters: clusters.map(({ cluster }) => cluster) })];
    return { release, operation: what.operation, options: settleOptions(request), stages, clusters };
  });
}

/** The answers of the clusters that have the release. A rollout may have stopped before it reached them all. */
async function inEachCluster<T>(
  request: InspectRequest,
  read: (route: ClusterRoute) => Promise<T | undefined>,
): Promise<T[]> {
  const names = request.stages
    ? [...new Set(request.stages.flatMap(({ clusters }) => clusters))]
    : [request.cluster];
  const routes = await activities('read', 'Find the clusters', { quick: true }).routeClusters(names);
  const found = (await Promise.all(routes.map(read))).filter((answer) => answer !== undefined);
  if (found.length > 0) return found;
  const where = routes.map(({ cluster }) => cluster).join(', ');
  throw ApplicationFailure.nonRetryable(
    `there is no release ${releaseKey(request)} in ${where}: check the name and the namespace`,
    'NotFound',
  );
}
