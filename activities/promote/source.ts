// Takes the shared part out of a source, for a revision to keep, and puts it into another environment's.
import { posix } from 'node:path';
import * as z from 'zod';
import { canonical } from '../../model/data/canonical.js';
import { invalidInput } from '../../model/failure.js';
import { at, type Fields, isFields, leaves, listAt } from '../../model/kubernetes/object.js';
import { LIMITS } from '../../model/limits.js';
import { declarations } from '../../model/project/declarations.js';
import { PROJECT_FILES } from '../../model/project/file-names.js';
import type { Layer } from '../../model/project/project.js';
import { runsPrograms, typeOf } from '../../model/project/source.js';
import type { Promotable } from '../../model/release/promotable.js';
import type { Job } from '../../model/render/job.js';
import { readSettings } from '../../source/documents/settings.js';
import type { Pack } from '../../source/pack/format.js';
import { Tree } from '../../source/pack/tree.js';
import { hash } from '../plan/hashes.js';
import { folderOf, type Outline, type OutlineSection } from './outline.js';

/** What is deployed, as opposed to where and how. */
const CONTENT = [
  'sources',
  'include',
  'valuesFiles',
  'values',
  'images',
  'apps',
  ...Object.keys(declarations.shape),
];

const isWithin = (key: string, paths: readonly string[]): boolean =>
  paths.some((path) => key === path || key.startsWith(`${path}/`));

/** These hold the values of every environment. */
const isProjectFile = (key: string, { projects }: Outline): boolean =>
  projects.includes(key) || PROJECT_FILES.some((name) => name === posix.basename(key));

function valuesFilesIn(value: unknown): string[] {
  if (!isFields(value) && !Array.isArray(value)) return [];
  return Object.entries(value).flatMap(([key, field]) =>
    key === 'values' ? [] : key === 'valuesFiles' ? leaves(field) : valuesFilesIn(field),
  );
}

function pathsIn(layer: Layer): string[] {
  const roots = layer.sources
    .map(typeOf)
    .flatMap(({ name, barePath, spec }) =>
      name === 'manifests' ? leaves(spec) : (barePath?.pathOf(spec) ?? []),
    );
  return [...valuesFilesIn({ ...layer, environments: {}, releases: [] }), ...roots];
}

/** The keys of the paths that `find` gives for the layers that `choose` picks of each section. */
function named(
  { sections }: Outline,
  choose: (section: OutlineSection['layer']) => (Layer | undefined)[],
  find: (layer: Layer) => string[],
): string[] {
  return sections.flatMap(({ file, layer }) => {
    const paths = choose(layer).flatMap((each) => (each ? find(each) : []));
    return paths.map((path) => posix.join(folderOf(file), path.replaceAll('\\', '/')).replace(/\/$/, ''));
  });
}

const documentOf = ({ files }: Pack, file: string): Fields =>
  readSettings(new Tree(files).read(file), file, z.record(z.string(), z.unknown()));

const sectionIn = (document: Fields, { entry }: OutlineSection): Fields =>
  entry === undefined ? document : (listAt(document, 'releases')[entry] ?? {});

/** Nothing that only another environment names is in it, even where that lies in a shared chart's folder. */
export function promotableOf(pack: Pack, outline: Outline, job: Job): Promotable | undefined {
  const reads = pack.reads?.[outline.member];
  if (!reads || job.targets) return undefined;
  const { environment = '' } = job;
  const common = named(outline, (layer) => [layer], pathsIn);
  const ours = named(outline, ({ environments }) => [environments[environment]], valuesFilesIn);
  const ofEnvironments = (find: (layer: Layer) => string[]): string[] =>
    [
      ...named(outline, ({ environments }) => Object.values(environments), find),
      ...pack.valuesFiles.map(({ path }) => path),
    ].filter((path) => !common.includes(path));
  const [apart, othersValues] = [
    ofEnvironments(pathsIn),
    ofEnvironments(valuesFilesIn).filter((path) => !ours.includes(path)),
  ];
  const isApart = (key: string): boolean =>
    !common.includes(key) &&
    isWithin(
      key,
      apart.filter((path) => !common.some((root) => isWithin(root, [path]))),
    );
  const shared = reads.shared.filter((key) => !isApart(key) && !isProjectFile(key, outline));
  // Every cluster's record gets the same copy, so it has no cluster's own values.
  const ofClusters = named(
    outline,
    ({ environments }) => [environments[environment]],
    (layer) => valuesFilesIn(at(layer, 'stages')),
  );
  const own = reads.own.filter(
    (key) => ![...othersValues, ...ofClusters].includes(key) && !isProjectFile(key, outline),
  );
  const size = [...shared, ...own].reduce((sum, key) => sum + (pack.files.get(key)?.length ?? 0), 0);
  if (size > LIMITS.promotedBytes) return undefined;

  const portable = (key: string): string => posix.relative(`/${folderOf(pack.project ?? '')}`, `/${key}`);
  const encoded = (keys: string[]): Record<string, string> =>
    Object.fromEntries(
      keys.map((key) => [portable(key), Buffer.from(pack.files.get(key) ?? []).toString('base64')]),
    );
  const readsTag = runsPrograms(job) || Object.keys(job.images.own).length > 0;
  const kept = {
    sections: outline.sections.map((section) =>
      Object.fromEntries(
        Object.entries(sectionIn(documentOf(pack, section.file), section)).filter(([key]) =>
          CONTENT.includes(key),
        ),
      ),
    ),
    shared: encoded(shared),
    own: encoded(own),
    folders: reads.folders.map(portable),
    images: readsTag ? job.images : { own: {}, digests: {} },
  };
  return { ...kept, hash: hash(canonical(kept)) };
}

/** The source of one release in the target environment: that environment's own part of `pack`, and the rest as kept. */
export function withPromoted(pack: Pack, outline: Outline, environment: string, kept: Promotable): Pack {
  const reads = pack.reads?.[outline.member];
  if (!reads || kept.sections.length !== outline.sections.length) {
    const fix = 'deploy it again to the environment that it is promoted from';
    throw invalidInput({
      place: outline.name,
      cause: 'has moved into or out of a project since that revision',
      fix,
    });
  }
  const tree = new Tree(pack.files, folderOf(pack.project ?? ''));
  const decoded = (files: Record<string, string>): [string, Uint8Array][] =>
    Object.entries(files).map(([path, text]) => [tree.resolve(path), Buffer.from(text, 'base64')]);
  const [shared, theirs] = [decoded(kept.shared), decoded(kept.own)];
  const common = kept.folders.map((path) => tree.resolve(path)).filter((key) => reads.folders.includes(key));
  const values = named(outline, ({ environments }) => [environments[environment]], valuesFilesIn);
  const ours = reads.own.filter((key) => values.includes(key) || !isWithin(key, common));
  const projects = [...pack.files].filter(([key]) => isProjectFile(key, outline));
  const today = (keys: string[]): [string, Uint8Array][] => keys.map((key) => [key, tree.read(key)]);
  const files = new Map([
    ...projects,
    ...today(ours),
    ...theirs,
    ...shared,
    ...today(ours.filter((key) => values.includes(key))),
  ]);

  const documents = new Map(outline.sections.map(({ file }) => [file, documentOf(pack, file)]));
  for (const [index, section] of outline.sections.entries()) {
    const fields = sectionIn(documents.get(section.file) ?? {}, section);
    for (const key of CONTENT) fields[key] = at(kept.sections, index, key);
  }
  for (const [file, document] of documents)
    files.set(file, Buffer.from(JSON.stringify(document, undefined, 1)));
  const own = [...ours, ...theirs.map(([key]) => key).filter((key) => isWithin(key, common))];
  return {
    ...pack,
    files,
    skipped: [],
    reads: { [outline.member]: { ...reads, own, shared: shared.map(([key]) => key) } },
  };
}
