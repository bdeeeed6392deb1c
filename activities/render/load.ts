import { posix } from 'node:path';
import { invalidInput } from '../../model/failure.js';
import { checkRules } from '../../model/health/custom/expressions.js';
import { chooseEnvironment, type Chosen, type Overrides } from '../../model/project/environment.js';
import { project } from '../../model/project/project.js';
import { chartOf, type ProjectSource, typeOf } from '../../model/project/source.js';
import { isStack, notAStack } from '../../model/project/stack.js';
import type { Promotable } from '../../model/release/promotable.js';
import type { PromotionOrigin } from '../../model/release/promotion.js';
import { type Given, type Job, settleJob } from '../../model/render/job.js';
import { parseSet } from '../../model/render/set-flags.js';
import { readSettings } from '../../source/documents/settings.js';
import type { Pack } from '../../source/pack/format.js';
import { Tree } from '../../source/pack/tree.js';
import { byCluster, filesOfLayers, layersOfCluster, valuesOfProject } from './layers.js';
import { loadStack } from './load-stack.js';

const LONGEST_CHART_NAME = 53;

/** One release of a source, ready to be rendered. */
export interface Loaded {
  job: Job;
  tree: Tree;
  /** What its revision is to keep, and whether an environment names this one in `promoteFrom`. */
  promotable?: Promotable;
  isOrigin?: boolean;
  origin?: PromotionOrigin;
}

/** Resolves the project file, if the pack has one, and lays the request over it. Only a stack gives several. */
export function loadJobs(pack: Pack, request: Overrides): [Loaded, ...Loaded[]] {
  const tree = new Tree(pack.files, posix.dirname(pack.project ?? '.').replace(/^\.$/, ''), pack.shownFrom);
  const file = tree.show(pack.project ?? '');
  const chosen = pack.project
    ? chooseEnvironment(readSettings(tree.read(pack.project), file, project), request.environment, file)
    : fromPaths(pack.sources, request);
  const caller: Given = {
    request,
    values: [pack.values],
    valuesFiles: pack.valuesFiles,
    encryptedValues: pack.encryptedValues,
    skipped: pack.skipped,
    assignments: [...pack.setJson, ...pack.set.flatMap(parseSet), ...pack.setText],
    commit: pack.commit,
    dirty: pack.dirty,
    isProject: pack.project !== undefined,
  };
  if (isStack(chosen)) return loadStack(chosen, tree, file, caller) as [Loaded, ...Loaded[]];
  if (request.releases) throw notAStack();
  const job = settleJob(chosen, {
    ...caller,
    ...byCluster([chosen], (cluster) => ({
      values: [...valuesOfProject(chosen, tree, cluster), ...caller.values],
      valuesFiles: [
        ...filesOfLayers([...chosen.layers, ...layersOfCluster(chosen, cluster)], tree),
        ...caller.valuesFiles,
      ],
    })),
  });
  checkRules(job.declarations.healthCheckExprs, file);
  return [{ job, tree }];
}

/** Bare paths are a project of their own, whose charts take the release's name, as `helm install NAME` would give. */
function fromPaths(given: readonly ProjectSource[], { name }: Overrides): Chosen {
  if (name === undefined) {
    throw invalidInput({
      place: 'name',
      cause: 'is needed, since the source has no windlass.yaml',
      fix: 'give --name NAME',
    });
  }
  const chartName = name.replaceAll('.', '-').slice(0, LONGEST_CHART_NAME).replace(/-+$/, '');
  const sources = given.map((source) => {
    const chart = chartOf(source);
    return chart ? { [typeOf(source).name]: { ...chart, name: chartName } } : source;
  });
  const bare = { ...project.parse({ version: 1, name }), sources };
  return { project: bare, layers: [bare] };
}
