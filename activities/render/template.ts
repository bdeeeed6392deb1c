import { realpath } from 'node:fs/promises';
import { parse } from 'node:path';
import type { Bundle } from '../../model/bundle.js';
import type { Fields } from '../../model/object.js';
import type { Origin } from '../../model/policy.js';
import type { ProjectSource } from '../../model/project/source.js';
import type { Release } from '../../model/release/release.js';
import { Collector } from '../../store/pack/collector.js';
import { gatherSources } from '../../store/pack/gather.js';
import { Tree } from '../../store/pack/tree.js';
import type { Dependencies } from '../dependencies.js';
import { workerHost } from './host.js';
import { loadJob } from './load.js';
import { renderBundles } from './run.js';

export interface TemplateInput {
  /** The folder, on the worker, from which the sources' paths are resolved. */
  folder: string;
  sources: ProjectSource[];
  release: Release;
  cluster: string;
  /** Each chart and each program gets them whole. */
  values: Fields;
  imageTag?: string;
  runId: string;
  /** Whose policy a chart's `lookup` is under. Default: a tenant's. */
  origin?: Origin;
  signal?: AbortSignal;
}

/** Renders sources that the worker's own configuration names. Unlike a caller's, they may lie anywhere on its disk. */
export async function renderTemplate(
  deps: Dependencies,
  input: TemplateInput,
): Promise<Pick<Bundle, 'items' | 'findings'>> {
  const { sources, release, cluster, values, runId, origin = 'tenant', signal } = input;
  const cwd = await realpath(input.folder).catch(() => input.folder);
  const { root } = parse(cwd);
  const bounds = {
    root,
    cwd,
    top: cwd,
    allowed: [root],
    followsAnywhere: true,
    ignoreFiles: ['.windlassignore'],
  };
  const pack = await gatherSources(new Collector(bounds), cwd, sources);
  const { job } = loadJob(pack, { ...release, values });
  const named = { ...job, sources, images: { ...job.images, tag: input.imageTag } };
  const host = workerHost(deps, { runId, origin, signal });
  const [{ items, findings }] = (await renderBundles(host, named, new Tree(pack.files, pack.shownFrom), [
    cluster,
  ])) as [Bundle];
  // A template need not read every value that it is offered.
  return { items, findings: findings.filter(({ object }) => object !== 'values') };
}
