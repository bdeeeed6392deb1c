// The values that the layers of a project give.
import type { Fields } from '../../model/kubernetes/object.js';
import type { Chosen } from '../../model/project/environment.js';
import type { Layer } from '../../model/project/project.js';
import type { InputFile } from '../../model/render/inputs.js';
import { forEnvironment } from '../../model/render/readers.js';
import { inputFileOf, readValues } from '../../source/documents/values.js';
import type { Tree } from '../../source/pack/tree.js';

export function valuesIn(paths: readonly string[], tree: Tree): Fields[] {
  return paths.map((path) => tree.resolve(path)).map((key) => readValues(tree.read(key), tree.show(key)));
}

export function inputAt(key: string, tree: Tree): InputFile {
  return inputFileOf(tree.read(key), key, tree.show(key));
}

/** Weakest first. */
export function valuesOfLayers(layers: readonly Layer[], tree: Tree): Fields[] {
  return layers.flatMap(({ valuesFiles, values }) => [...valuesIn(valuesFiles, tree), values]);
}

export function valuesOfProject(chosen: Chosen, tree: Tree): Fields[] {
  return [
    ...valuesOfLayers([chosen.project], tree).map((values) => forEnvironment(values, chosen)),
    ...valuesOfLayers(chosen.layers.slice(1), tree),
  ];
}

export function filesOfLayers(layers: readonly Layer[], tree: Tree): InputFile[] {
  return layers.flatMap(({ valuesFiles }) => valuesFiles).map((path) => inputAt(tree.resolve(path), tree));
}
