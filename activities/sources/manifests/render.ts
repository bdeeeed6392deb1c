import { posix } from 'node:path';
import { isManifestEntry } from '../../../model/project/file-names.js';
import { sourceTypes } from '../../../model/project/source.js';
import type { SourceType } from '../../../model/project/source-type.js';
import type { Piece } from '../../../model/render/items.js';
import { piecesOf } from '../../render/pieces.js';
import type { RenderContext, Renderer } from '../../render/renderer.js';

export const render: Renderer<string[]> = manifestsAt;

/** Encrypted files are decrypted at once. The others are parsed as their documents are asked for. */
export async function manifestsAt(
  paths: readonly string[],
  context: RenderContext,
): Promise<Iterable<Piece>> {
  const { tree, decryption } = context;
  const found = paths
    .map((path) => tree.resolve(path))
    .flatMap((key) => (tree.files.has(key) ? key : [...folderOfManifests(key, context)]));
  const parts = await Promise.all(
    found.map(async (key) => {
      if (typeof key !== 'string') return [key];
      const [bytes, shown] = [tree.read(key), tree.show(key)];
      const decrypted = await decryption.manifests({ bytes, shown });
      return fileOfManifests(key, decrypted ?? piecesOf(bytes, shown), context);
    }),
  );
  return (function* () {
    for (const pieces of parts) yield* pieces;
  })();
}

/** A generator that fails often leaves an empty file. The plan blocks if the file held something before. */
function* fileOfManifests(
  key: string,
  pieces: Iterable<Piece>,
  { tree, warn, reads }: RenderContext,
): Generator<Piece> {
  reads(key);
  const file = tree.show(key);
  let isEmpty = true;
  for (const piece of pieces) {
    isEmpty = false;
    yield piece;
  }
  if (isEmpty) {
    warn(
      file,
      'holds no objects',
      'check what writes the file; if this is meant, write {} in it or remove it',
    );
  }
}

/** The keys of its manifests, and a piece for each flaw. */
function* folderOfManifests(folder: string, context: RenderContext): Generator<string | Piece> {
  const { tree } = context;
  const keys = [...tree.under(folder).keys()]
    .filter((path) =>
      path.split('/').every((name, index, all) => isManifestEntry(name, index < all.length - 1)),
    )
    .map((path) => posix.join(folder, path));
  if (keys.length === 0) {
    const fix = 'check the path and the ignore files';
    yield {
      value: undefined,
      place: tree.show(folder),
      flaw: { cause: 'holds no .yaml, .yml or .json file', fix },
    };
  }
  // Templates and patches would give a flood of errors, or worse, pass for whole objects.
  const markers = keys.filter((key) => typeMarkedBy(key));
  for (const key of markers) {
    const cause = `is part of a ${typeMarkedBy(key)?.noun}, among plain manifests`;
    const fix = 'name its folder as a source of its own, apart from the manifests';
    yield { value: undefined, place: tree.show(key), flaw: { cause, fix } };
  }
  const foreign = markers.map((key) => key.slice(0, key.lastIndexOf('/') + 1));
  // An ignored file is in the tree if a source names it, and that source reads it.
  const named = new Set(
    context.job.sources.flatMap(({ manifests = [] }) => manifests.map((path) => tree.resolve(path))),
  );
  for (const key of keys) {
    if (!named.has(key) && !foreign.some((prefix) => key.startsWith(prefix))) yield key;
  }
}

function typeMarkedBy(key: string): SourceType | undefined {
  return sourceTypes.find(({ barePath }) => barePath?.markers?.includes(posix.basename(key)));
}
