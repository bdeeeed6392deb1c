import { packFromGit } from '../activities/render/git.js';
import { loadJob } from '../activities/render/load.js';
import { pinDigests } from '../activities/render/images.js';
import type { RenderHost } from '../activities/render/renderer.js';
import { renderBundles } from '../activities/render/run.js';
import type { Bundle } from '../model/render/bundle.js';
import { sortFindings, type Finding } from '../model/plan/finding.js';
import { maskedObjects } from '../model/mask/masker.js';
import type { KubeObject } from '../model/kubernetes/object.js';
import { unsuppliedSecrets } from '../model/preflight/secret-supply.js';
import type { Overrides } from '../model/project/environment.js';
import { type GitSource, withLogin } from '../model/render/git-remote.js';
import { EMBEDDED_RENDER_SETTINGS } from '../model/render/settings.js';
import { writeYaml } from '../source/documents/bulk.js';
import { windlassHome } from '../store/home.js';
import { decodePack, withValuesOf } from '../source/pack/format.js';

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
      inventory: [],
      apiVersions: async () => [],
      hasChart: async () => false,
      revisionOf: async () => 1,
      access: async () => undefined,
    }),
  };
  const sealed = 'git' in source && source.values ? decodePack(source.values) : undefined;
  const pack =
    'pack' in source
      ? decodePack(source.pack)
      : withValuesOf(
          sealed,
          await packFromGit(host, withLogin(source.git, sealed?.gitUrl), request.environment),
        );
  const { job, tree } = loadJob(pack, request);
  const bundles = await renderBundles(
    host,
    job,
    tree,
    job.stages?.flatMap(({ clusters }) => clusters) ?? ['default'],
  );
  if (job.resolveDigests) await pinDigests(bundles, { signal });
  const objectsOf = ({ items, secretData }: Bundle): KubeObject[] => {
    const objects = items.map(({ object }) => object);
    return showSecrets ? objects : maskedObjects(objects, secretData);
  };
  return {
    clusters: bundles.map((bundle) => ({ cluster: bundle.cluster, objects: objectsOf(bundle) })),
    findings: sortFindings(bundles.flatMap((bundle) => [...bundle.findings, ...unsuppliedSecrets(bundle)])),
  };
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
