import { at, isFields } from '../../../model/kubernetes/object.js';
import { defineSourceType, type Listing, type Packer, path } from '../../../model/project/source-type.js';

export const KUSTOMIZATION_FILES = ['kustomization.yaml', 'kustomization.yml', 'Kustomization'] as const;

/** The lists whose entries may be other kustomizations, local or remote. */
export const BASE_FIELDS = ['resources', 'bases', 'components'] as const;

export const kustomize = defineSourceType({
  schema: path.describe('The folder of a kustomization.'),
  noun: 'kustomization',
  kind: 'plain',
  pack: (path, folder, packer) => packKustomization(packer.resolve(folder, path), packer),
  barePath: { markers: KUSTOMIZATION_FILES, specAt: (path) => path, pathOf: (path) => path },
  init: {
    fileNames: KUSTOMIZATION_FILES,
    owns: (listing) => [
      ...listing.named(...KUSTOMIZATION_FILES).map(listing.dirname),
      ...referredIn(listing),
    ],
    find(listing) {
      const referred = referredIn(listing);
      return listing
        .named(...KUSTOMIZATION_FILES)
        .filter((file) => at(listing.documentsAt(file), 0, 'kind') !== 'Component')
        .map(listing.dirname)
        .filter((path) => !referred.includes(path))
        .map((path) => ({ path, spec: path }));
    },
  },
});

async function packKustomization(folder: string, packer: Packer, seen = new Set<string>()): Promise<void> {
  const found = seen.has(folder) ? undefined : await packer.inspect(folder);
  seen.add(folder);
  if (!found) return;
  if (found === 'file') return packer.file(folder);
  const file = KUSTOMIZATION_FILES.map((name) => packer.resolve(folder, name)).find(packer.exists);
  if (!file) return packer.refuse(folder, 'has no kustomization.yaml');

  const follow = async (document: unknown): Promise<void> => {
    for (const path of referencesOf(document).filter((reference) => !isRemote(reference)))
      await packKustomization(packer.resolve(folder, path), packer, seen);
  };
  await packer.file(file);
  const [kustomization] = packer.documentsAt(file);
  await follow(kustomization);
  for (const entry of pluginsOf(kustomization)) {
    const plugins = isInline(entry)
      ? packer.documentsOf(entry)
      : packer.documentsAt(packer.resolve(folder, entry));
    for (const plugin of plugins) await follow(plugin);
  }
}

function referredIn({ named, documentsAt, dirname, join }: Listing): string[] {
  return named(...KUSTOMIZATION_FILES).flatMap((file) =>
    referencesOf(documentsAt(file)[0]).map((path) => join(dirname(file), path, '.')),
  );
}

/** What stands under the named fields, lists opened. Like kustomize, it pays no heed to the case of a name. */
export function under(holders: readonly unknown[], ...names: string[]): unknown[] {
  const folded = (name: string): string => name.toLowerCase().toUpperCase();
  const wanted = names.map(folded);
  return holders
    .filter(isFields)
    .flatMap((holder) => Object.entries(holder))
    .flatMap(([name, value]) => (wanted.includes(folded(name)) ? value : []));
}

function texts(found: readonly unknown[]): string[] {
  return found.filter((entry): entry is string => typeof entry === 'string' && entry !== '');
}

export function isInline(entry: string): boolean {
  return entry.includes('\n') || /^\s*[{[]/.test(entry);
}

export function isRemote(reference: string): boolean {
  return /^([a-z][a-z0-9+.-]*:\/\/|git::|[\w.-]+@[\w.-]+[:/]|github\.com[:/])/i.test(reference);
}

/** The entries that configure kustomize's plugins. Each is a path, or the configuration itself. */
export function pluginsOf(kustomization: unknown): string[] {
  return texts(under([kustomization], 'generators', 'transformers', 'validators'));
}

/** Every path or URL that a kustomization, or the configuration of a built-in plugin, makes kustomize open. */
export function referencesOf(document: unknown): string[] {
  const withPath = [document, ...under([document], 'patches', 'patchesJson6902', 'replacements', 'openapi')];
  const mayBeInline = [
    ...pluginsOf(document),
    ...texts(under([document], 'patchesStrategicMerge', 'patches', 'paths')),
  ];
  return [
    ...mayBeInline.filter((entry) => !isInline(entry)),
    ...texts(under([document], ...BASE_FIELDS, 'crds', 'configurations', 'targetFilePath')),
    ...texts(under(withPath, 'path')),
    ...texts(under(generatorsOf(document), 'env', 'envs')),
    ...embeddedFilesOf(document),
  ];
}

/** The files that generators store as they are, whatever they hold. */
export function embeddedFilesOf(document: unknown): string[] {
  // `key=path` names the key under which a generator stores the file.
  return texts(under(generatorsOf(document), 'files')).map((entry) => entry.slice(entry.indexOf('=') + 1));
}

function generatorsOf(document: unknown): unknown[] {
  return [document, ...under([document], 'configMapGenerator', 'secretGenerator')];
}
