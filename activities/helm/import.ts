import { WindlassError } from '../../model/failure.js';
import { declarations } from '../../model/project/declarations.js';
import { type Release, releaseKey } from '../../model/release/release.js';
import { withUnfinished } from '../../model/release/revisions.js';
import { type Bundle, type RenderedCluster, storeUse } from '../../model/render/bundle.js';
import { checkReadable } from '../../model/settings/policy.js';
import { didYouMean } from '../../model/text/words.js';
import type { Dependencies } from '../dependencies.js';
import type { Cluster } from '../kubernetes/cluster.js';
import { readRecord } from '../release/record.js';
import { isInstalled, listRevisions } from './storage.js';

/** Helm's record is read by the plan, so this only finds it. Undefined if an earlier import has done all. */
export async function loadHelmRelease(
  deps: Dependencies,
  { release, cluster: name }: { release: Release; cluster: string },
): Promise<RenderedCluster | undefined> {
  checkReadable(deps.clusters.policy(name, 'request'), release.namespace);
  const cluster = await deps.clusters.open(name, release.namespace);
  const [stored, record] = await Promise.all([listRevisions(cluster, release), readRecord(cluster, release)]);
  if (!isInstalled(stored)) {
    const last = record && withUnfinished(record.head).at(-1);
    if (!last) throw await notFound(cluster, release);
    if (last.operation !== 'import') return undefined;
  }
  const bundle: Bundle = {
    ...{ release, cluster: name, origin: 'request', operation: 'import' },
    ...{ items: [], declarations: declarations.parse({}), findings: [], provenance: {} },
  };
  const ref = await deps.artifacts.put('bundle', bundle, storeUse(bundle));
  // Their number is not known yet, and a long history is too much for a local activity.
  return { ...deps.clusters.route(name), bundle: ref, objects: Number.MAX_SAFE_INTEGER };
}

export async function notFound(cluster: Cluster, release: Release): Promise<WindlassError> {
  const others = (await listRevisions(cluster, { namespace: release.namespace })).map(({ name }) => name);
  const fix = others.includes(release.name)
    ? 'it has been uninstalled, so there is nothing to take over: deploy its chart'
    : didYouMean(
        release.name,
        others,
        `see "helm list -n ${release.namespace}"; Windlass reads the drivers secret and configmap`,
      );
  return new WindlassError('NotFound', `there is no Helm release ${releaseKey(release)}\n  fix: ${fix}`);
}
