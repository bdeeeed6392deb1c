import { packFromGit } from '../activities/render/git/source.js';
import { loadJob } from '../activities/render/load.js';
import { pinDigests } from '../activities/render/pin-digests.js';
import type { RenderHost } from '../activities/render/renderer.js';
import { renderBundles } from '../activities/render/run.js';
import type { Bundle } from '../model/bundle.js';
import { sortFindings, type Finding } from '../model/finding.js';
import { groupKind, isFields, type KubeObject } from '../model/object.js';
import { MASK } from '../model/plan/mask.js';
import { unsuppliedSecrets } from '../model/preflight/secret-supply.js';
import type { Overrides } from '../model/project/environment.js';
import type { GitSource } from '../model/render/git-remote.js';
import { EMBEDDED_RENDER_SETTINGS } from '../model/render/settings.js';
import { writeYaml } from '../store/documents/write.js';
import { windlassHome } from '../store/home.js';
import { decodePack, withValuesOf } from '../store/pack/format.js';

export interface OfflineInput {
  source: { pack: Uint8Array } | { git: GitSource; values?: Uint8Array };
  request: Overrides;
  showSecrets?: boolean;
  findTool: RenderHost['findTool'];
  signal?: AbortSignal;
}

export interface OfflineRender {
  clusters: { cluster: string; objects: KubeObject[] }[];
  findings: Finding[];
}

/** Renders in this process, with no Temporal, store or cluster. Charts see a first install on Helm's default version. */
export async function renderOffline({
  source,
  request,
  showSecrets,
  findTool,
  signal,
}: OfflineInput): Promise<OfflineRender> {
  const host: RenderHost = {
    settings: EMBEDDED_RENDER_SETTINGS,
    home: windlassHome(process.env),
    findTool,
    signal,
    runId: 'render',
    facts: async (cluster) => ({
      cluster,
      apiVersions: [],
      hasChart: async () => false,
      access: () => undefined,
    }),
  };
  const pack =
    'pack' in source
      ? decodePack(source.pack)
      : withValuesOf(source.values, await packFromGit(host, source.git, request.environment));
  const { job, tree } = loadJob(pack, request);
  const bundles = await renderBundles(
    host,
    job,
    tree,
    job.stages?.flatMap(({ clusters }) => clusters) ?? ['default'],
  );
  if (job.resolveDigests) await pinDigests(bundles, { signal });
  const objectsOf = ({ items }: Bundle): KubeObject[] =>
    items.map(({ object }) => (showSecrets ? object : masked(object)));
  return {
    clusters: bundles.map((bundle) => ({ cluster: bundle.cluster, objects: objectsOf(bundle) })),
    findings: sortFindings(bundles.flatMap((bundle) => [...bundle.findings, ...unsuppliedSecrets(bundle)])),
  };
}

/** The mask is not base64, so that no API server accepts the output in place of the real values. */
function masked(object: KubeObject): KubeObject {
  if (groupKind(object) !== 'Secret' || !isFields(object.data)) return object;
  return { ...object, data: Object.fromEntries(Object.keys(object.data).map((key) => [key, MASK])) };
}

/** A stream that kubectl reads back as the same objects. */
export function asYaml({ clusters }: OfflineRender): string {
  const documents = clusters.flatMap(({ cluster, objects }) =>
    objects.map(
      (object) => (clusters.length > 1 ? `# cluster: ${JSON.stringify(cluster)}\n` : '') + writeYaml(object),
    ),
  );
  return documents.join('---\n');
}
