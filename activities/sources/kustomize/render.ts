import { posix } from 'node:path';
import { invalidInput, type WindlassError } from '../../../model/failure.js';
import { type Fields, isFields } from '../../../model/kubernetes/object.js';
import { remoteBase, withoutLogin } from '../../../model/render/git-remote.js';
import { values } from '../../../model/render/values.js';
import { readDocuments } from '../../../source/documents/read.js';
import { gatherSources } from '../../../source/pack/gather.js';
import type { Files } from '../../../source/pack/tree.js';
import { withCheckout } from '../../render/git.js';
import { piecesOf } from '../../render/pieces.js';
import { withPipes } from '../../render/pipes.js';
import type { RenderContext, Renderer } from '../../render/renderer.js';
import { withFiles, withUserPaths } from '../../render/scratch.js';
import { runTool } from '../../render/tool.js';
import { toolError } from '../../render/tool-error.js';
import {
  BASE_FIELDS,
  embeddedFilesOf,
  isInline,
  isRemote,
  KUSTOMIZATION_FILES,
  pluginsOf,
  referencesOf,
} from './definition.js';
import { decryptedFiles, type Use, useOf } from './encrypted.js';

const REMOTES = '.windlass-remote';
const MOST_REMOTES = 32;

export const render: Renderer<string> = async (path, context) => {
  const key = context.tree.resolve(path);
  const shown = context.tree.show(key);
  const sealed = new SealedTree(context);
  await sealed.admit(key, false);
  const decrypted = await decryptedFiles(sealed.uses, sealed.files, context);
  return withFiles(sealed.files, async (folder) => {
    const pipes = new Map(decrypted.map(([key, bytes]) => [posix.join(folder, key), bytes]));
    // With nothing on its PATH, kustomize can start neither git nor a plugin.
    const args = ['build', '--load-restrictor=LoadRestrictionsRootOnly', posix.join(folder, key)];
    const { ok, stdout, stderr } = await withPipes(pipes, () =>
      runTool(context, 'kustomize', args, { cwd: folder, env: { PATH: '' } }),
    );
    if (ok) return piecesOf(stdout, `${shown} (as built)`);
    throw toolError(context, shown, withUserPaths(stderr, folder, context.tree).replace(/^Error: /m, ''));
  });
};

/** The files for kustomize, with every reference checked to stay among them. Remote bases are fetched into them. */
class SealedTree {
  readonly files: Files;
  readonly uses: [key: string, use: Use][] = [];
  private readonly seen = new Set<string>();
  private readonly remotes = new Map<string, string>();

  constructor(private readonly context: RenderContext) {
    this.files = new Map(context.tree.files);
  }

  /** `asPlugins` marks what kustomize reads as the configuration of plugins, which name files in turn. */
  async admit(folder: string, asPlugins: boolean, user = folder): Promise<void> {
    if (this.seen.has(`${folder} ${asPlugins && user}`)) return;
    this.seen.add(`${folder} ${asPlugins && user}`);
    const file = KUSTOMIZATION_FILES.map((name) => posix.join(folder, name)).find((key) =>
      this.files.has(key),
    );
    if (!file) throw this.refusal(folder, 'is neither a file nor a kustomization in the source');
    const kustomization = values.safeParse(this.documents(file, this.files.get(file))[0]).data ?? {};
    if (
      asPlugins &&
      Object.keys(kustomization).some((field) => !['apiVersion', 'kind', 'resources'].includes(field))
    ) {
      throw this.refusal(file, 'supplies plugins, and so may only list resources');
    }
    this.noteRead(file);
    await this.localise(file, kustomization);
    const plugins = pluginsOf(kustomization);
    for (const inline of plugins.filter(isInline)) this.checkInline(file, inline, folder);
    const embedded = embeddedFilesOf(kustomization);
    for (const reference of referencesOf(kustomization)) {
      const key = this.inside(file, reference, folder);
      if (!embedded.includes(reference)) this.noteRead(key);
      this.uses.push([key, useOf(reference, kustomization)]);
      const isPlugin = asPlugins || plugins.includes(reference);
      if (!this.files.has(key)) await this.admit(key, isPlugin, asPlugins ? user : isPlugin ? folder : key);
      else if (isPlugin) this.checkPlugins(key, this.files.get(key), asPlugins ? user : folder);
    }
  }

  /** The files of a remote base are not in the tree: they are for its own authors to look after. */
  private noteRead(key: string): void {
    const { tree, reads } = this.context;
    if (tree.files.has(key)) reads(key);
  }

  /** Kustomize takes an entry that it cannot read as a configuration for a path after all. */
  private checkInline(file: string, entry: string, folder: string): void {
    const asFolder = posix.join(folder, entry, '/');
    const isPath =
      entry.split('/').includes('..') || [...this.files.keys()].some((key) => `${key}/`.startsWith(asFolder));
    if (isPath)
      throw this.refusal(
        file,
        'has an inline plugin that also reads as a path',
        'move it to a file of its own',
      );
    this.checkPlugins(file, Buffer.from(entry), folder);
  }

  private checkPlugins(file: string, bytes: Uint8Array | undefined, folder: string): void {
    for (const plugin of this.documents(file, bytes)) {
      if (!isFields(plugin) || plugin.apiVersion !== 'builtin') {
        throw this.refusal(
          file,
          "configures a plugin that is not one of kustomize's own",
          'render it beforehand, and deploy the result',
        );
      }
      for (const reference of referencesOf(plugin))
        this.uses.push([this.inside(file, reference, folder), useOf(reference, plugin)]);
    }
  }

  private inside(file: string, reference: string, folder: string): string {
    if (isRemote(reference))
      throw this.refusal(
        file,
        'names a URL that is not a base in a git repository',
        'copy the file into the project',
      );
    if (posix.isAbsolute(reference) || reference.includes('\\'))
      throw this.refusal(file, `names ${reference}`, 'use a relative path, with "/"');
    return this.context.tree.resolve(reference, folder);
  }

  /** Points remote bases at their copies. The file is written anew, so that kustomize reads just what was checked. */
  private async localise(file: string, kustomization: Fields): Promise<void> {
    for (const list of BASE_FIELDS.map((field) => kustomization[field]).filter(Array.isArray)) {
      for (const [index, entry] of list.entries()) {
        const copy = typeof entry === 'string' && isRemote(entry) ? await this.fetch(file, entry) : undefined;
        if (copy) list[index] = posix.relative(posix.dirname(`/${file}`), `/${copy}`);
      }
    }
    this.files.set(file, Buffer.from(JSON.stringify(kustomization)));
  }

  private async fetch(file: string, reference: string): Promise<string | undefined> {
    const source = remoteBase(reference);
    if (!source || this.remotes.has(reference)) return this.remotes.get(reference);
    if (this.remotes.size === MOST_REMOTES)
      throw this.refusal(file, `brings more than the limit of ${MOST_REMOTES} remote bases`);
    const graft = `${REMOTES}/${this.remotes.size}`;
    const path = this.context.tree.resolve(source.path ?? '', '');
    await withCheckout(this.context, source, async (commit, collector) => {
      const { files } = await gatherSources(collector, collector.bounds.root, [{ kustomize: path || '.' }]);
      for (const [key, bytes] of files) this.files.set(`${graft}/${key}`, bytes);
      this.context.pin(`base ${withoutLogin(reference)}`, commit);
    });
    return this.remotes.set(reference, posix.join(graft, path)).get(reference);
  }

  private documents(file: string, bytes: Uint8Array = new Uint8Array()): unknown[] {
    const { documents, problems } = readDocuments(bytes, this.context.tree.show(file));
    if (problems.length > 0) throw invalidInput(...problems);
    return documents.map(({ value }) => value);
  }

  private refusal(key: string, cause: string, fix?: string): WindlassError {
    return invalidInput({ place: this.context.tree.show(key), cause, fix });
  }
}
