import { existsSync } from 'node:fs';
import { basename, dirname, join, relative, resolve } from 'node:path';
import { invalidInput } from '../../model/failure.js';
import { chooseEnvironment, type Chosen, clustersWithValues } from '../../model/project/environment.js';
import { PROJECT_FILES } from '../../model/project/file-names.js';
import { type Layer, type Project, project } from '../../model/project/project.js';
import { projectSource, sourceTypes, typeOf, type ProjectSource } from '../../model/project/source.js';
import { type Member, membersOf } from '../../model/project/stack.js';
import { documentsIn } from '../documents/read.js';
import type { Collector } from './collector.js';
import { emptyPack, type Pack } from './format.js';

export function projectFileIn(folder: string): string | undefined {
  return PROJECT_FILES.map((name) => join(folder, name)).find((path) => existsSync(path));
}

/** Its reader takes long to load, and a deploy of loose files does without. */
export async function readProjectFile(bytes: Uint8Array, shown: string): Promise<Project> {
  return (await import('../documents/settings.js')).readSettings(bytes, shown, project);
}

/**
 * Packs a project file, and what one of its environments needs. The files of the others stay behind.
 * With `ownOnly` so do the shared ones, which a promotion takes from its origin.
 */
export async function gatherProject(
  collector: Collector,
  file: string,
  environment?: string,
  { ownOnly = false } = {},
): Promise<Pack> {
  const bytes = await collector.file(file);
  if (!bytes) throw invalidInput(...collector.problems);
  const [folder, shown] = [dirname(file), collector.show(file)];
  const chosen = chooseEnvironment(await readProjectFile(bytes, shown), environment, shown);
  const members = await readMembers(collector, chosen, file);
  const reads: NonNullable<Pack['reads']> = {};
  for (const { name = '', own = [], included, entry } of members.length > 0
    ? members
    : [{} as Partial<Member>]) {
    const inner = dirname(includedFile(folder, entry?.project ?? ''));
    const packLayers = async (index: number) => {
      const asked = (collector.asked = { files: new Set<string>(), folders: new Set<string>() });
      for (const layer of [chosen.layers[index], own[index]]) await packLayer(collector, folder, layer);
      await packLayer(collector, inner, included?.layers[index]);
      return {
        files: [...asked.files].filter((key) => collector.files.has(key)),
        folders: [...asked.folders],
      };
    };
    const shared = ownOnly ? [] : (await packLayers(0)).files;
    const { files, folders } = await packLayers(1);
    reads[name] = { shared, folders, own: files };
  }
  const several = Object.keys(chosen.project.environments).length > 1;
  return { ...packOf(collector), project: collector.key(file), reads: several ? reads : undefined };
}

async function packLayer(collector: Collector, folder: string, layer: Layer | undefined): Promise<void> {
  if (!layer) return;
  for (const source of layer.sources) await packSource(collector, folder, source);
  const valuesFiles = [layer, ...clustersWithValues(layer)].flatMap((each) => each.valuesFiles);
  for (const path of valuesFiles) await collector.file(pathFrom(folder, path));
  for (const path of layer.include) await collector.take(pathFrom(folder, path), { takes: () => true });
}

function includedFile(folder: string, path: string): string {
  const target = pathFrom(folder, path);
  return projectFileIn(target) ?? (/\.ya?ml$/.test(target) ? target : join(target, PROJECT_FILES[0]));
}

/** The releases of a stack, with the projects that it includes. None for a project that is no stack. */
export async function readMembers(collector: Collector, stack: Chosen, file: string): Promise<Member[]> {
  const included = new Map<string, { project: Project; shown: string }>();
  for (const path of stack.project.releases?.flatMap((entry) => entry.project ?? []) ?? []) {
    const inner = includedFile(dirname(file), path);
    const [bytes, shown] = [await collector.file(inner), collector.show(inner)];
    if (!bytes) throw invalidInput(...collector.problems);
    included.set(path, { shown, project: await readProjectFile(bytes, shown) });
  }
  return membersOf(stack, included, collector.show(file));
}

/** Packs bare paths, and tells from each what type of source it is. */
export async function gatherPaths(collector: Collector, paths: readonly string[]): Promise<Pack> {
  const sources: ProjectSource[] = [];
  for (const path of new Set(paths)) {
    const recognised = sourceAt(path, collector);
    const source = recognised ?? { manifests: [collector.key(path) || '.'] };
    // Standard input is among the files already, and on no disk.
    if (recognised || !collector.files.has(collector.key(path)))
      await packSource(collector, collector.bounds.root, source);
    sources.push(source);
  }
  return { ...packOf(collector), sources };
}

export async function gatherSources(
  collector: Collector,
  folder: string,
  sources: ProjectSource[],
): Promise<Pack> {
  for (const source of sources) await packSource(collector, folder, source);
  return packOf(collector);
}

/** What a path is, by its name or by the files in it. What no type recognises is manifests. */
function sourceAt(given: string, collector: Collector): ProjectSource | undefined {
  const isMarker = sourceTypes.some(({ barePath }) => barePath?.markers?.includes(basename(given)));
  const path = isMarker ? dirname(given) : given;
  const has = (marker: string): boolean => marker === basename(given) || existsSync(join(path, marker));
  for (const { name, barePath } of sourceTypes) {
    if (barePath?.markers?.some(has) || (barePath?.extension && path.endsWith(barePath.extension)))
      return projectSource.parse({ [name]: barePath.specAt(collector.key(path) || '.') });
  }
  return undefined;
}

function pathFrom(folder: string, path: string): string {
  return resolve(folder, path.replaceAll('\\', '/'));
}

async function packSource(collector: Collector, folder: string, source: ProjectSource): Promise<void> {
  const { pack, spec } = typeOf(source);
  await pack?.(spec, folder, {
    resolve: pathFrom,
    relative,
    exists: (path) => existsSync(path),
    inspect: (path) =>
      collector.inspect(path).then((stats) => stats && (stats.isDirectory() ? 'folder' : 'file')),
    file: async (path) => void (await collector.file(path)),
    take: (path, filter) => collector.take(path, filter),
    documentsAt: (path) => documentsIn(collector.files.get(collector.key(path))),
    documentsOf: (text) => documentsIn(Buffer.from(text)),
    refuse: (path, cause) => collector.problems.push({ place: collector.show(path), cause }),
  });
}

function packOf(collector: Collector): Pack {
  const distinct = new Map(collector.problems.map((problem) => [problem.place, problem]));
  if (distinct.size > 0) throw invalidInput(...distinct.values());
  const { files } = collector;
  // Another source may have named the file outright.
  const skipped = collector.skipped.filter(({ key }) => !files.has(key));
  return { ...emptyPack(), files, skipped, shownFrom: collector.key(collector.bounds.cwd) };
}
