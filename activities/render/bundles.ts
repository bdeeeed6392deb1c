import { declaredRules } from '../../model/approval/stored.js';
import type { Bundle } from '../../model/render/bundle.js';
import { withoutSecretLogin } from '../../model/render/git-remote.js';
import type { DeployInput } from '../../model/run/request.js';
import { milliseconds } from '../../model/text/duration.js';
import type { Dependencies } from '../dependencies.js';
import { inputHash } from '../plan/hashes.js';
import { matchOrigin } from '../promote/load.js';
import { withChartRevisions } from './chart-revisions.js';
import { pinDigests } from './images.js';
import type { Loaded } from './load.js';
import type { RenderHost } from './renderer.js';
import { renderBundles } from './run.js';

/** What each of these clusters is to get of one release that a caller has asked for. */
export async function bundlesOf(
  deps: Dependencies,
  host: RenderHost,
  loaded: Loaded,
  clusters: readonly string[],
  request: DeployInput,
): Promise<Bundle[]> {
  const { job, tree, promotable, isOrigin } = loaded;
  const bundles = await withChartRevisions(host, async (own) => {
    const rendered = await renderBundles(own, job, tree, clusters);
    matchOrigin(rendered, loaded);
    const timeoutMs = milliseconds(deps.config.preflight.registryTimeout);
    if (job.resolveDigests) await pinDigests(rendered, { signal: host.signal, timeoutMs });
    return rendered;
  });
  const input = inputHash(tree.files, [job.values, job.assignments, job.images, job.provenance]);
  const keeps = promotable && {
    source: await deps.artifacts.put('promotable', promotable),
    hash: promotable.hash,
    isOrigin,
  };
  return bundles.map((bundle) => ({
    ...bundle,
    provenance: { ...bundle.provenance, ...gitProvenance(request) },
    inputHash: input,
    keeps,
    promoteFrom: job.promoteFrom,
    declaredRules: declaredRules(bundle.cluster, job.projectApproval, request),
  }));
}

/** Where the project is, so that the page can offer to promote it. */
function gitProvenance({ source: { git } }: DeployInput): Bundle['provenance'] {
  return { ...(git && { repository: withoutSecretLogin(git.url) }), ...(git?.path && { path: git.path }) };
}
