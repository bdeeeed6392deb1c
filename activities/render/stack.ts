// Renders the releases of a stack, and again those whose render depends on what their needs have deployed.
import { sameButForChance } from '../../model/data/canonical.js';
import { memoised } from '../../model/data/keyed.js';
import { invalidInput, type Problem, WindlassError } from '../../model/failure.js';
import { display, identity } from '../../model/kubernetes/object.js';
import type { Bundle, RenderedCluster } from '../../model/render/bundle.js';
import type { ArtifactRef } from '../../model/run/artifact.js';
import type { DeployInput } from '../../model/run/request.js';
import { decodePack, encodePack, type Pack } from '../../source/pack/format.js';
import type { Dependencies } from '../dependencies.js';
import { abortSignal, callingRun } from '../lifecycle.js';
import { loadRequest, type RenderRequest } from '../promote/load.js';
import { DecryptionError } from '../sops/program.js';
import { apisDefinedBy } from '../sources/helm/needs.js';
import { bundlesOf } from './bundles.js';
import { workerHost } from './host.js';
import type { Loaded } from './load.js';
import type { RenderHost } from './renderer.js';

/** Kept for a second render, since a branch may move meanwhile. */
interface KeptSource {
  request: RenderRequest;
  pack: string;
}

/** Each release's bundles, in the order of `releases`. */
export async function renderStack(
  deps: Dependencies,
  host: RenderHost,
  releases: readonly Loaded[],
  { clusters, request, pack }: { clusters: string[]; request: DeployInput; pack: Pack },
): Promise<Bundle[][]> {
  const keepSource = memoised(() =>
    deps.artifacts.put('source', {
      request,
      pack: Buffer.from(encodePack(pack)).toString('base64'),
    } satisfies KeptSource),
  );
  const renders = new Map<string, Promise<Bundle[]>>();
  async function renderOne(loaded: Loaded): Promise<Bundle[]> {
    const { needs = [], clusters: own = clusters } = loaded.job.stack ?? {};
    const where = clusters.filter((name) => own.includes(name));
    const view = afterNeeds(
      host,
      needs.flatMap((name) => renders.get(name) ?? []),
    );
    const bundles = await bundlesOf(deps, view.host, loaded, where, request).catch((error: unknown) => {
      if (error instanceof DecryptionError) throw error;
      if (!view.wasRead() || !(error instanceof WindlassError) || error.type !== 'InvalidInput') throw error;
      return withoutObjects(loaded, where, error.message);
    });
    const source = view.wasRead() ? await keepSource() : undefined;
    return bundles.map((bundle) => ({ ...bundle, source }));
  }
  for (const loaded of releases) renders.set(loaded.job.release.name, renderOne(loaded));

  const all = await allOrProblems([...renders.values()]);
  const owners = await deps.artifacts.put('owners', ownersIn(all.flat()));
  const told = new Set<string>();
  return all.map((bundles, index) =>
    bundles.map((bundle) => {
      const { release, id, members } = releases[index]?.job.stack as NonNullable<Loaded['job']['stack']>;
      const isFirst = !told.has(bundle.cluster) && told.add(bundle.cluster);
      return { ...bundle, stack: { release, id, owners, members: isFirst ? members : undefined } };
    }),
  );
}

/** A chart sees the APIs that its needs are about to add. If it looks at the cluster at all, its render is provisional. */
function afterNeeds(host: RenderHost, needs: Promise<Bundle[]>[]): { host: RenderHost; wasRead(): boolean } {
  let read = false;
  const coming = async (cluster: string): Promise<string[]> => {
    const bundles = (await Promise.all(needs.map((need) => need.catch(() => [])))).flat();
    const items = bundles.flatMap((bundle) => (bundle.cluster === cluster ? bundle.items : []));
    return apisDefinedBy(items.map(({ object, place }) => ({ value: object, place })));
  };
  const facts: RenderHost['facts'] = async (cluster, release) => {
    const today = await host.facts(cluster, release);
    return {
      ...today,
      access: () => ((read = true), today.access()),
      async apiVersions() {
        read = true;
        return [...new Set([...(await today.apiVersions()), ...(await coming(cluster))])].sort();
      },
    };
  };
  return { host: needs.length > 0 ? { ...host, facts } : host, wasRead: () => read };
}

function withoutObjects(
  { job: { release, declarations, provenance } }: Loaded,
  clusters: string[],
  why: string,
): Bundle[] {
  const about = { release, declarations, provenance, origin: 'request', operation: 'deploy' } as const;
  return clusters.map((cluster) => ({ ...about, cluster, items: [], findings: [], unrenderable: why }));
}

/** A mistake in one release does not hide those of the others. */
async function allOrProblems<T>(renders: Promise<T>[]): Promise<T[]> {
  const errors = (await Promise.allSettled(renders)).flatMap((each): unknown[] =>
    'reason' in each ? [each.reason] : [],
  );
  const problems = errors.map((error) => (error instanceof WindlassError ? error.problems : []));
  if (errors.length > 1 && problems.every(({ length }) => length > 0)) throw invalidInput(...problems.flat());
  return Promise.all(renders);
}

/** Which release renders each object, by cluster and identity. Two cannot own one, though charts may bundle one CRD. */
function ownersIn(bundles: readonly Bundle[]): Record<string, string> {
  const owners: Record<string, string> = {};
  const problems = new Map<string, Problem>();
  for (const { cluster, release, items } of bundles) {
    for (const { object, place, bundledCrd } of items) {
      const owner = bundledCrd ? release.name : (owners[`${cluster} ${identity(object)}`] ??= release.name);
      if (owner === release.name) continue;
      const cause = `${display(object)} is in two releases, ${owner} and ${release.name}`;
      problems.set(cause, { place, cause, fix: 'keep it in one, and let the other need that' });
    }
  }
  if (problems.size > 0) throw invalidInput(...problems.values());
  return owners;
}

/** Renders a provisional bundle now that its needs are healthy. It stands unless the chart has seen something new. */
export async function renderAgain(
  deps: Dependencies,
  input: { bundle: ArtifactRef },
): Promise<Pick<RenderedCluster, 'bundle' | 'objects'>> {
  const before = await deps.artifacts.get<Bundle>('bundle', input.bundle);
  const stands = { bundle: input.bundle, objects: before.items.length };
  if (!before.source) return stands;
  const { request, pack } = await deps.artifacts.get<KeptSource>('source', before.source);
  const [loaded] = await loadRequest(deps, decodePack(Buffer.from(pack, 'base64')), {
    ...request,
    releases: [before.release.name],
  });
  const host = workerHost(deps, {
    runId: callingRun().runId,
    origin: 'request',
    follower: request.follower,
    caller: request.caller,
    signal: abortSignal(),
  });
  const render = async (): Promise<Bundle> =>
    (await bundlesOf(deps, host, loaded as Loaded, [before.cluster], request))[0] as Bundle;
  const objects = ({ items }: Bundle): unknown => items.map(({ object }) => object);

  const now = await render();
  const isSame = (again: Bundle): boolean => sameButForChance(objects(before), objects(now), objects(again));
  // A password that the chart invents differs in every render, and is no reason to ask again.
  if (!before.unrenderable && (isSame(now) || isSame(await render()))) return stands;
  return {
    bundle: await deps.artifacts.put('bundle', { ...now, stack: before.stack }),
    objects: now.items.length,
  };
}
