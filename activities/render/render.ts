import { Context } from '@temporalio/activity';
import { declaredRules } from '../../model/approval/stored.js';
import { invalidInput, WindlassError } from '../../model/failure.js';
import { stageOf } from '../../model/project/environment.js';
import { chartsOf, typeOf } from '../../model/project/source.js';
import type { ClusterRoute, HandOver, Rendered } from '../../model/render/bundle.js';
import type { Job } from '../../model/render/job.js';
import { type DeployInput, settleOptions, type Stage } from '../../model/run/request.js';
import { milliseconds } from '../../model/text/duration.js';
import type { Pack } from '../../source/pack/format.js';
import type { Dependencies } from '../dependencies.js';
import { abortSignal, callingRun } from '../lifecycle.js';
import { inputHash } from '../plan/hashes.js';
import { withChartRevisions } from './chart-revisions.js';
import { checkNotInDefault, contextNamespace } from './context-namespace.js';
import { fetchPack, fingerprintOf } from './fetch.js';
import { workerHost } from './host.js';
import { pinDigests } from './images.js';
import { loadJob } from './load.js';
import type { RenderHost } from './renderer.js';
import { clustersOfGroup, renderBundles } from './run.js';

/** The first worker's routes go along with a hand-over, because the next may know no cluster but its own. */
type Routes = { routes: ClusterRoute[] };

/** Renders a request's source once, and stores what each cluster will receive. */
export async function render(
  deps: Dependencies,
  { routes: handed, ...request }: DeployInput & Partial<Routes>,
): Promise<Rendered | (HandOver & Partial<Routes>)> {
  if (request.source.rendered) {
    const rendered = await deps.artifacts.get<Rendered>('rendered', request.source.rendered);
    return { ...rendered, options: settleOptions(rendered.options, request) };
  }
  const host = workerHost(deps, { runId: callingRun().runId, origin: 'request', signal: abortSignal() });
  const pack = await fetchPack(deps, host, request);
  const { job, tree } = await load(deps, pack, request);
  const stages = job.stages ?? [stageOf((handed?.[0] ?? deps.clusters.route()).cluster)];
  const routes = handed ?? routesOf(deps, stages);
  const names = routes.map(({ cluster }) => cluster);

  const { taskQueue: queue, isLocal } = Context.current().info;
  const elsewhere = routes.filter(({ taskQueue }) => (handed ? taskQueue !== queue : taskQueue));
  const [first] = chartsOf(job).flatMap(({ name }) => clustersOfGroup(job, name, names));
  const handOver = elsewhere.find(({ cluster }) => cluster === first)?.taskQueue;
  if (handOver) return { handOver, routes };
  if (isLocal && mayTakeLong(job)) return { handOver: queue };

  const bundles = await withChartRevisions(deps, host, async (own) => {
    const rendered = await renderBundles(first ? borrowing(own, first, elsewhere) : own, job, tree, names);
    const timeoutMs = milliseconds(deps.config.preflight.registryTimeout);
    if (job.resolveDigests) await pinDigests(rendered, { signal: host.signal, timeoutMs });
    return rendered;
  });
  const input = inputHash(tree.files, [job.values, job.assignments, job.images, job.provenance]);
  const clusters = await Promise.all(
    bundles.map(async (bundle, index) => ({
      ...(routes[index] as ClusterRoute),
      bundle: await deps.artifacts.put('bundle', {
        ...bundle,
        inputHash: input,
        declaredRules: declaredRules(bundle.cluster, job.projectApproval, request),
      }),
      objects: bundle.items.length,
    })),
  );
  return {
    release: job.release,
    operation: 'deploy',
    targets: job.targets,
    options: job.options,
    stages,
    clusters,
    fingerprint: fingerprintOf(deps, pack, request.source.git ? undefined : job),
  };
}

/** Only now is it known whether a project file from git names a namespace. A shared worker's contexts have no say. */
async function load(
  deps: Dependencies,
  pack: Pack,
  request: DeployInput,
): Promise<ReturnType<typeof loadJob>> {
  const loaded = loadJob(pack, request);
  const { namespaceGiven, release, stages } = loaded.job;
  if (namespaceGiven || !request.contextNamespace || !deps.isPaused) return loaded;
  const contexts = stages?.flatMap(({ clusters }) => clusters) ?? [deps.clusters.route().cluster];
  const namespace = await contextNamespace(contexts);
  if (!namespace) return loaded;
  await checkNotInDefault({ ...release, namespace }, contexts);
  return loadJob(pack, { ...request, namespace });
}

function routesOf(deps: Dependencies, stages: readonly Stage[]): ClusterRoute[] {
  const names = stages.flatMap(({ clusters }) => clusters);
  const twice = names.find((name, index) => names.indexOf(name) < index);
  if (twice)
    throw invalidInput({
      place: 'stages',
      cause: `cluster "${twice}" is listed twice`,
      fix: 'keep it in one stage',
    });
  return names.map((name) => deps.clusters.route(name));
}

/** A program or a download may take minutes, and a local activity holds up its workflow's signals and queries. */
function mayTakeLong({ sources, resolveDigests }: Job): boolean {
  return resolveDigests || sources.some((source) => !typeOf(source).inProcess);
}

/** One worker makes the whole render. For a cluster that it cannot reach, it goes by the first one. */
function borrowing(host: RenderHost, lender: string, unreachable: readonly ClusterRoute[]): RenderHost {
  return {
    ...host,
    facts: async (cluster, release) => {
      if (!unreachable.some((route) => route.cluster === cluster)) return host.facts(cluster, release);
      const access = (): never => {
        const message = `the chart uses "lookup", and no one worker reaches both ${lender} and ${cluster}`;
        throw new WindlassError('PolicyDenied', `${message}: deploy them one at a time, with --context`);
      };
      return { ...(await host.facts(lender, release)), cluster, borrowedFrom: lender, access };
    },
  };
}
