import { packFromGit } from '../activities/render/git.js';
import { loadJobs } from '../activities/render/load.js';
import { pinDigests } from '../activities/render/images.js';
import type { RenderHost } from '../activities/render/renderer.js';
import { renderBundles } from '../activities/render/run.js';
import { withSops } from '../activities/sops/program.js';
import type { Bundle } from '../model/render/bundle.js';
import { sortFindings, type Finding } from '../model/plan/finding.js';
import { hasMask, maskedObjects, secretData } from '../model/mask/masker.js';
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
  clusters: { cluster: string; release?: string; objects: KubeObject[] }[];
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
    ...withSops({ settings: EMBEDDED_RENDER_SETTINGS, home: windlassHome(process.env), findTool, signal }),
    runId: 'render',
    facts: async (cluster) => ({
      cluster,
      inventory: [],
      apiVersions: async () => [],
      hasChart: async () => false,
      revisionOf: async () => 1,
      lastRender: async () => undefined,
      discovery: { all: async () => [], resource: async () => undefined },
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
  const loaded = loadJobs(pack, request);
  const renders = loaded.map(async ({ job, tree }) => {
    const all = job.stages?.flatMap(({ clusters }) => clusters) ?? ['default'];
    const rendered = await renderBundles(
      host,
      job,
      tree,
      all.filter((name) => job.stack?.clusters?.includes(name) ?? true),
    );
    if (job.resolveDigests) await pinDigests(rendered, { signal });
    return rendered;
  });
  const bundles = (await Promise.all(renders)).flat();
  const withNeeds = (bundle: Bundle): Bundle => {
    const { needs = [] } = loaded.find(({ job }) => job.release === bundle.release)?.job.stack ?? {};
    const earlier = bundles.filter(
      ({ cluster, release }) => cluster === bundle.cluster && needs.includes(release.name),
    );
    return { ...bundle, items: [...earlier, bundle].flatMap(({ items }) => items) };
  };
  const clusters = bundles.map((bundle) => {
    const objects = bundle.items.map(({ object }) => object);
    return {
      cluster: bundle.cluster,
      release: loaded[0].job.stack && bundle.release.name,
      objects: showSecrets ? objects : maskedObjects(objects, bundle.secretData),
    };
  });
  return {
    clusters,
    findings: sortFindings([
      ...bundles.flatMap((bundle) => [...bundle.findings, ...unsuppliedSecrets(withNeeds(bundle))]),
      ...clusters.flatMap(({ cluster, objects }) => notForKubectl(cluster, objects)),
    ]),
  };
}

/** Masks are expected beside a Secret. Without one, the user is told before the API server refuses them. */
function notForKubectl(cluster: string, objects: KubeObject[]): Finding[] {
  if (secretData(objects).length > 0 || !objects.some(hasMask)) return [];
  const [message, fix] = ['has masks in place of secret values', 'to apply it, pass --show-secrets'];
  return [{ check: 'render', severity: 'warn', cluster, object: 'the output', message, fix }];
}

/** A stream that kubectl reads back as the same objects. */
export function asYaml({ clusters }: OfflineRender): string {
  const several = new Set(clusters.map(({ cluster }) => cluster)).size > 1;
  const documents = clusters.flatMap(({ cluster, release, objects }) =>
    objects.map(
      (object) =>
        (several ? `# cluster: ${JSON.stringify(cluster)}\n` : '') +
        (release ? `# release: ${release}\n` : '') +
        writeYaml(object),
    ),
  );
  return documents.join('---\n');
}
