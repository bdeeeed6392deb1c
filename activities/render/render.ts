import { callerOf } from '../../model/access/attestation.js';
import { checkScope } from '../../model/access/scope.js';
import { invalidInput } from '../../model/failure.js';
import { checkConfined } from '../../model/follow/requests.js';
import { stageOf } from '../../model/project/environment.js';
import { chartsOf, typeOf } from '../../model/project/source.js';
import type { Bundle, ClusterRoute, HandOver, Rendered, RenderedCluster } from '../../model/render/bundle.js';
import type { ArtifactRef } from '../../model/run/artifact.js';
import { type DeployInput, settleOptions, type Stage } from '../../model/run/request.js';
import { mayBeEncrypted } from '../../source/documents/encrypted.js';
import type { Pack } from '../../source/pack/format.js';
import type { Dependencies } from '../dependencies.js';
import { abortSignal, callingRun, currentCall } from '../lifecycle.js';
import { loadRequest, type RenderRequest } from '../promote/load.js';
import { bundlesOf } from './bundles.js';
import { checkNotInDefault, contextNamespace } from './context-namespace.js';
import { fetchPack, fingerprintOf } from './fetch.js';
import { workerHost } from './host.js';
import type { Loaded } from './load.js';
import { type NeedsFacts, withRemoteFacts } from './remote-facts.js';
import { clustersOfGroup } from './run.js';
import { renderStack } from './stack.js';

/** The first worker's routes go along with a hand-over, because the next may know no cluster but its own. */
type Routes = { routes: ClusterRoute[] };

/** Renders a request's source once, and stores what each cluster will receive. */
export async function render(
  deps: Dependencies,
  { routes: handed, facts, ...request }: RenderRequest & Partial<Routes> & { facts?: ArtifactRef[] },
): Promise<Rendered | Rendered[] | (HandOver & Partial<Routes>) | NeedsFacts> {
  if (request.source.rendered) {
    const rendered = await deps.artifacts.get<Rendered>('rendered', request.source.rendered);
    return { ...rendered, options: settleOptions(rendered.options, request) };
  }
  const host = workerHost(deps, {
    runId: callingRun().runId,
    origin: 'request',
    follower: request.follower,
    caller: request.caller,
    signal: abortSignal(),
  });
  const pack = await fetchPack(deps, host, request);
  const loaded = (await load(deps, pack, request)) as [Loaded, ...Loaded[]];
  const [{ job: firstJob }] = loaded;
  const stages = firstJob.stages ?? [
    stageOf((handed?.[0] ?? deps.clusters.route(request.follower?.cluster)).cluster),
  ];
  checkConfined(
    request.follower,
    loaded.map(({ job }) => job.release),
    stages,
  );
  const routes = handed ?? routesOf(deps, stages);
  const clusters = routes.map(({ cluster }) => cluster);
  for (const { release, stack } of loaded.map(({ job }) => job))
    for (const cluster of clusters.filter((name) => stack?.clusters?.includes(name) ?? true))
      checkScope(callerOf(request), { cluster, release });

  const { taskQueue: queue, isLocal } = currentCall().info;
  const elsewhere = routes.filter(({ taskQueue }) => (handed ? taskQueue !== queue : taskQueue));
  const [first] = loaded.flatMap(({ job }) =>
    chartsOf(job).flatMap(({ name }) => clustersOfGroup(job, name, clusters)),
  );
  const handOver = elsewhere.find(({ cluster }) => cluster === first)?.taskQueue;
  if (handOver) return { handOver, routes };
  const jobs = loaded.map(({ job }) => job);
  // What a program fetches may be encrypted too.
  const isPlain = (): boolean => !loaded.some(mayTakeLong) && ![...pack.files.values()].some(mayBeEncrypted);
  const decrypts = elsewhere.length > 0 && host.settings.sops.length > 0 && !isPlain();
  const viewer = await withRemoteFacts(deps, host, { jobs, decrypts }, elsewhere, facts);
  if ('needsFacts' in viewer) return viewer;
  if (isLocal && !isPlain()) return { handOver: queue };

  const bundles = firstJob.stack
    ? await renderStack(deps, viewer, loaded, {
        clusters,
        pack,
        request: {
          ...request,
          namespace:
            request.namespace ?? (request.contextNamespace ? firstJob.stack.release.namespace : undefined),
        },
      })
    : [await bundlesOf(deps, viewer, loaded[0], clusters, request)];
  const store = async (bundle: Bundle): Promise<RenderedCluster> => ({
    ...(routes[clusters.indexOf(bundle.cluster)] as ClusterRoute),
    bundle: await deps.artifacts.put('bundle', bundle),
    objects: bundle.items.length,
    provisional: bundle.source && (bundle.unrenderable ? 'unrenderable' : 'rendered'),
  });
  const fingerprint = fingerprintOf(
    deps,
    pack,
    request.source.git ? undefined : request.promote ? [] : loaded,
  );
  const releases = await Promise.all(
    loaded.map(async ({ job: { release, targets, options, stack } }, index): Promise<Rendered> => ({
      ...{ release, targets, options, stages, fingerprint, operation: 'deploy' },
      ...(stack && { stack: stack.release, needs: stack.needs }),
      clusters: await Promise.all((bundles[index] ?? []).map(store)),
    })),
  );
  return firstJob.stack ? releases : (releases[0] as Rendered);
}

/** Only now is it known whether a project file from git names a namespace. A shared worker's contexts have no say. */
async function load(deps: Dependencies, pack: Pack, request: DeployInput): Promise<Loaded[]> {
  const loaded = await loadRequest(deps, pack, request);
  const job = loaded.find(({ job }) => !job.namespaceGiven)?.job;
  if (!job || !request.contextNamespace || !deps.isPaused) return loaded;
  const contexts = job.stages?.flatMap(({ clusters }) => clusters) ?? [deps.clusters.route().cluster];
  const namespace = await contextNamespace(contexts);
  if (!namespace) return loaded;
  await checkNotInDefault({ ...job.release, namespace }, contexts);
  return loadRequest(deps, pack, { ...request, namespace });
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
function mayTakeLong({ job: { sources, resolveDigests, encryptedValues } }: Loaded): boolean {
  return resolveDigests || encryptedValues.length > 0 || sources.some((source) => !typeOf(source).inProcess);
}
