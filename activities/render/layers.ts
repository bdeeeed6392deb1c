// The values that the layers of a project give.
import type { Fields } from '../../model/kubernetes/object.js';
import { type Chosen, clustersWithValues } from '../../model/project/environment.js';
import type { Layer } from '../../model/project/project.js';
import type { InputFile } from '../../model/render/inputs.js';
import type { Given, GivenValues } from '../../model/render/job.js';
import { forEnvironment } from '../../model/render/readers.js';
import { inputFileOf, readValues } from '../../source/documents/values.js';
import type { Tree } from '../../source/pack/tree.js';

export function valuesIn(paths: readonly string[], tree: Tree): Fields[] {
  return paths.map((path) => tree.resolve(path)).map((key) => readValues(tree.read(key), tree.show(key)));
}

export function inputAt(key: string, tree: Tree): InputFile {
  return inputFileOf(tree.read(key), key, tree.show(key));
}

type ValuesLayer = Pick<Layer, 'values' | 'valuesFiles'>;

/** What a project's environment gives one of its clusters. Without a cluster, nothing. */
export function layersOfCluster(chosen: Chosen | undefined, cluster: string | undefined): ValuesLayer[] {
  return clustersWithValues(chosen?.environment).filter(({ name }) => name === cluster);
}

/** The values for all clusters, and for each that one of these projects gives its own. */
export function byCluster(
  projects: readonly (Chosen | undefined)[],
  valuesFor: (cluster?: string) => GivenValues,
): Pick<Given, 'values' | 'valuesFiles' | 'byCluster'> {
  const clusters = projects.flatMap((chosen) => clustersWithValues(chosen?.environment));
  return {
    ...valuesFor(),
    byCluster: Object.fromEntries(clusters.map(({ name }) => [name, valuesFor(name)])),
  };
}

/** Weakest first. */
export function valuesOfLayers(layers: readonly ValuesLayer[], tree: Tree): Fields[] {
  return layers.flatMap(({ valuesFiles, values }) => [...valuesIn(valuesFiles, tree), values]);
}

export function valuesOfProject(chosen: Chosen, tree: Tree, cluster?: string): Fields[] {
  return [
    ...valuesOfLayers([chosen.project], tree).map((values) => forEnvironment(values, chosen)),
    ...valuesOfLayers([...chosen.layers.slice(1), ...layersOfCluster(chosen, cluster)], tree),
  ];
}

export function filesOfLayers(layers: readonly ValuesLayer[], tree: Tree): InputFile[] {
  return layers.flatMap(({ valuesFiles }) => valuesFiles).map((path) => inputAt(tree.resolve(path), tree));
}
