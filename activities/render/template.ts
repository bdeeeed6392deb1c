import { realpath } from 'node:fs/promises';
import { parse, resolve } from 'node:path';
import type { Fields } from '../../model/kubernetes/object.js';
import type { Template } from '../../model/project/source.js';
import type { Release } from '../../model/release/release.js';
import type { Bundle } from '../../model/render/bundle.js';
import { Collector } from '../../source/pack/collector.js';
import type { Pack } from '../../source/pack/format.js';
import { gatherPaths, gatherSources } from '../../source/pack/gather.js';
import { Tree } from '../../source/pack/tree.js';
import type { Dependencies } from '../dependencies.js';
import { packFromGit } from './git.js';
import { workerHost } from './host.js';
import { loadJobs } from './load.js';
import type { RenderHost, ToolHost } from './renderer.js';
import { renderBundles } from './run.js';

export interface TemplateInput {
  template: Template;
  /** Its files, from `packTemplate`. */
  pack: Pack;
  /** The name and the namespace that the template sees. */
  release: Release;
  cluster: string;
  /** Each chart and each program gets them whole. Other sources get them through placeholders. */
  values: Fields;
  /** What a chart is told: the record of what is deployed is kept under another name. */
  upgrade: boolean;
  runId: string;
  signal?: AbortSignal;
}

/** Renders a template that the worker's own configuration names. */
export async function renderTemplate(
  deps: Dependencies,
  input: TemplateInput,
): Promise<Pick<Bundle, 'items' | 'findings'>> {
  const { pack, template, release, cluster, values, upgrade, runId, signal } = input;
  const worker = workerHost(deps, { runId, origin: 'tenant', signal });
  const host: RenderHost = {
    ...worker,
    // No caller has a say in which charts these are.
    settings: { ...worker.settings, chartUrls: ['*'] },
    facts: async (...given) => ({
      ...(await worker.facts(...given)),
      hasChart: async () => upgrade,
      revisionOf: async () => 1,
    }),
  };
  const [loaded] = loadJobs(pack, { ...release, values });
  const [sources, tree] = Array.isArray(template)
    ? [template, new Tree(pack.files, pack.shownFrom)]
    : [loaded.job.sources, loaded.tree];
  const filled = { ...loaded.job, sources, valuesByChart: false, placeholders: true };
  const [{ items, findings }] = (await renderBundles(host, filled, tree, [cluster])) as [Bundle];
  return { items, findings };
}

/** Reads a template's files, from anywhere on the worker's disk. Throws InvalidInput, naming each one that is missing. */
export async function packTemplate(host: ToolHost, folder: string, template: Template): Promise<Pack> {
  if (typeof template === 'object' && 'git' in template) return packFromGit(host, template.git);
  const cwd = await realpath(folder).catch(() => resolve(folder));
  const { root } = parse(cwd);
  const bounds = {
    root,
    cwd,
    top: cwd,
    allowed: [root],
    followsAnywhere: true,
    ignoreFiles: ['.windlassignore'],
  };
  const collector = new Collector(bounds);
  return Array.isArray(template)
    ? gatherSources(collector, cwd, template)
    : gatherPaths(collector, [resolve(cwd, template)]);
}
