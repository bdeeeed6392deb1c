// The workflows that change a release. All go through the pipeline.
import { ApplicationFailure } from '@temporalio/workflow';
import type { RenderRequest } from '../../activities/promote/load.js';
import type { FactsQuery } from '../../activities/render/remote-facts.js';
import { type Tombstone, tombstone } from '../../model/release/order.js';
import type { ClusterRoute, Rendered } from '../../model/render/bundle.js';
import type { ArtifactRef } from '../../model/run/artifact.js';
import { type DeployInput, deployRequest, destroyRequest, rollbackRequest } from '../../model/run/request.js';
import type { RunStatus } from '../../model/run/status.js';
import { validated } from '../boundary.js';
import { activities } from '../profiles.js';
import type { PipelineRun } from '../run/run.js';
import { loadRevision } from './load-revision.js';
import { loadStack } from './load-stack.js';
import { pipeline } from './pipeline.js';

const SMALL_UPLOAD = 256 * 1024;

/** Renders a source once, and takes those bytes through the pipeline. */
export async function deploy(input: unknown): Promise<RunStatus> {
  const request = validated(deployRequest, input);
  return pipeline(request, async (run) => {
    const { promote } = request;
    if (promote)
      run.origins = await run.phase('load', `Check what runs in ${promote.from}`, (summary) =>
        readOrigins(request, summary),
      );
    const origins = promote && run.origins.map(({ ref }) => ref);
    return run.phase('render', 'Render', (summary) => render({ ...request, origins }, summary));
  });
}

async function readOrigins(request: DeployInput, summary: string): Promise<PipelineRun['origins']> {
  if (request.targets ?? request.imageTag ?? request.imageDigests)
    throw ApplicationFailure.nonRetryable(
      'promote: takes the whole release, with the images that it ran',
      'InvalidInput',
    );
  const places = await activities('read', summary).findOrigins(request);
  const { revision } = request.promote ?? {};
  return Promise.all(
    places.map(async (place) => ({
      ref: await activities('read', summary, place).readOrigin({ ...place, revision }),
      taskQueue: place.taskQueue,
    })),
  );
}

async function render(request: RenderRequest, summary: string): Promise<Rendered[]> {
  const { git, upload } = request.source;
  const quick = !git && (upload?.bytes ?? 0) <= SMALL_UPLOAD;
  let result = await activities('read', summary, { quick }).render(request);
  let taskQueue: string | undefined;
  let routes: ClusterRoute[] | undefined;
  let facts: ArtifactRef[] | undefined;
  // No history from before `needsFacts` holds that result, so all of them replay without a patch.
  while ('handOver' in result || 'needsFacts' in result) {
    if ('handOver' in result) ({ handOver: taskQueue, routes } = result);
    else facts = await Promise.all(result.needsFacts.map((query) => readFacts(query, request)));
    result = await activities('read', summary, { taskQueue }).render({ ...request, routes, facts });
  }
  return [result].flat();
}

function readFacts(query: FactsQuery, { caller }: RenderRequest): Promise<ArtifactRef> {
  const summary = `Read the version, APIs and history of ${query.cluster}`;
  return activities('read', summary, { taskQueue: query.taskQueue }).readClusterFacts({ query, caller });
}

/** Applies the stored bytes of a good revision. With `repair`, those of the last one, to undo drift. */
export async function rollback(input: unknown): Promise<RunStatus> {
  const request = validated(rollbackRequest, input);
  const { repair, to, targets, prune, confirmDeletions } = request;
  const what = { to, targets, confirmDeletions, keepAdded: prune === false || undefined };
  const operation = repair ? 'repair' : 'rollback';
  const { stack } = request;
  if (stack && (!repair || targets))
    throw ApplicationFailure.nonRetryable(
      'stack: its releases are rolled back one at a time, each by its name',
      'InvalidInput',
    );
  if (stack) return pipeline(request, (run) => loadStack(run, { ...request, stack }, 'repair'));
  return pipeline(request, async (run) => [await loadRevision(run, request, { ...what, operation })]);
}

/** Runs the delete hooks, deletes what the inventory lists, and then the record. */
export async function destroy(input: unknown): Promise<RunStatus> {
  const request = validated(destroyRequest, input);
  const { stack } = request;
  if (stack) return pipeline(request, (run) => loadStack(run, { ...request, stack }, 'destroy'));
  const what = { operation: 'destroy', skipHooks: request.skipHooks } as const;
  return pipeline(request, async (run) => [await loadRevision(run, request, what)]);
}

/** Its result is a destroy's tombstone, which older requests look up by the workflow's id. */
export async function releaseDestroyed(input: unknown): Promise<Tombstone> {
  return validated(tombstone, input);
}
