import { ApplicationFailure } from '@temporalio/workflow';
import { invalidInput } from '../../model/failure.js';
import { inOrderOfNeeds, reversed, selectReleases, stackId } from '../../model/project/needs.js';
import { noSuchRelease } from '../../model/release/release.js';
import type { Rendered } from '../../model/render/bundle.js';
import { type DestroyRequest, type RecordedStack, settleOptions, stage } from '../../model/run/request.js';
import { listed } from '../../model/text/words.js';
import { refusing } from '../boundary.js';
import { activities } from '../profiles.js';
import type { PipelineRun } from '../run/run.js';
import { findClusters } from './load-revision.js';

/** Takes the bundles of a stack's releases from their records. A release that is not there is passed over. */
export function loadStack(
  run: PipelineRun,
  request: DestroyRequest & { stack: RecordedStack },
  operation: 'destroy' | 'repair',
): Promise<Rendered[]> {
  const home = { name: request.name, namespace: request.namespace };
  const all = refusing(() => inOrderOfNeeds(request.stack.releases, 'stack.releases'));
  const ordered = operation === 'destroy' ? reversed(all) : all;
  const selected = refusing(() => selectReleases(ordered, request.releases));
  const id = stackId(home, request.stack.environment);
  const members = all.map(({ name, namespace }) => ({ name, namespace }));

  return run.phase('load', 'Read the release records', async (summary) => {
    const routes = await findClusters(request);
    const load = async ({ name, namespace, options }: (typeof all)[number], first?: boolean) => {
      const stack = { release: home, id, members: first ? members : undefined };
      const { skipHooks } = settleOptions(options, request);
      const found = routes.map(async ({ cluster, taskQueue }) => {
        const input = { release: { name, namespace }, cluster, operation, skipHooks, stack };
        const loaded = await activities('read', summary, { taskQueue }).loadRevision(input);
        return loaded ? [{ ...loaded, taskQueue }] : [];
      });
      return (await Promise.all(found)).flat();
    };

    const before = new Set(
      ordered.filter(({ name }) => request.releases?.includes(name)).flatMap(({ needs }) => needs),
    );
    const spared = all.filter(
      ({ name }) => operation === 'destroy' && before.has(name) && !request.releases?.includes(name),
    );
    const deployed = await Promise.all(
      spared.map(async (each) => ((await load(each)).length > 0 ? each.name : [])),
    );
    refusing(() => checkNotNeeded(deployed.flat()));

    const loaded = await Promise.all(selected.map((each, index) => load(each, index === 0)));
    const stages = request.stages ?? [stage.parse({ clusters: routes.map(({ cluster }) => cluster) })];
    const releases = selected.flatMap(({ name, namespace, needs, options }, index): Rendered | [] => {
      const clusters = loaded[index] ?? [];
      const about = { release: { name, namespace }, stack: home, operation, needs, stages, clusters };
      return clusters.length > 0 ? { ...about, options: settleOptions(options, request) } : [];
    });
    if (releases.length > 0) return releases;
    throw ApplicationFailure.nonRetryable(noSuchRelease(home, routes), 'NotFound');
  });
}

function checkNotNeeded(dependants: string[]): void {
  if (dependants.length === 0) return;
  throw invalidInput({
    place: '--release',
    cause: `what it names is needed by ${listed(dependants)}`,
    fix: 'name them too, or take the need out of windlass.yaml',
  });
}
