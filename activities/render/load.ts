import { posix } from 'node:path';
import { invalidInput } from '../../model/failure.js';
import { checkRules } from '../../model/health/custom/expressions.js';
import type { Fields } from '../../model/kubernetes/object.js';
import { chooseEnvironment, type Chosen, type Overrides } from '../../model/project/environment.js';
import { project } from '../../model/project/project.js';
import { chartOf, type ProjectSource, typeOf } from '../../model/project/source.js';
import type { InputFile } from '../../model/render/inputs.js';
import { type Job, settleJob } from '../../model/render/job.js';
import { forEnvironment } from '../../model/render/readers.js';
import { parseSet } from '../../model/render/set-flags.js';
import { readSettings } from '../../source/documents/settings.js';
import { inputFileOf, readValues } from '../../source/documents/values.js';
import type { Pack } from '../../source/pack/format.js';
import { Tree } from '../../source/pack/tree.js';

const LONGEST_CHART_NAME = 53;

export function valuesIn(paths: readonly string[], tree: Tree): Fields[] {
  return paths.map((path) => tree.resolve(path)).map((key) => readValues(tree.read(key), tree.show(key)));
}

export function inputAt(key: string, tree: Tree): InputFile {
  return inputFileOf(tree.read(key), key, tree.show(key));
}

/** Resolves the project file, if the pack has one, and lays the request over it. */
export function loadJob(pack: Pack, request: Overrides): { job: Job; tree: Tree } {
  const tree = new Tree(pack.files, posix.dirname(pack.project ?? '.').replace(/^\.$/, ''), pack.shownFrom);
  const file = tree.show(pack.project ?? '');
  const chosen = pack.project
    ? chooseEnvironment(readSettings(tree.read(pack.project), file, project), request.environment, file)
    : fromPaths(pack.sources, request);
  const job = settleJob(chosen, {
    request,
    values: [
      ...chosen.layers.flatMap((layer) =>
        [...valuesIn(layer.valuesFiles, tree), layer.values].map((values) =>
          layer === chosen.project ? forEnvironment(values, chosen) : values,
        ),
      ),
      pack.values,
    ],
    valuesFiles: [
      ...chosen.layers.flatMap((layer) => layer.valuesFiles).map((path) => inputAt(tree.resolve(path), tree)),
      ...pack.valuesFiles,
    ],
    skipped: pack.skipped,
    assignments: [...pack.setJson, ...pack.set.flatMap(parseSet), ...pack.setText],
    commit: pack.commit,
    dirty: pack.dirty,
    isProject: pack.project !== undefined,
  });
  checkRules(job.declarations.healthCheckExprs, file);
  return { job, tree };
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
