// Which encrypted files kustomize reads in the clear: as for Flux, resources, patches and those of a secretGenerator.
import { grouped } from '../../../model/data/keyed.js';
import { invalidInput } from '../../../model/failure.js';
import { at } from '../../../model/kubernetes/object.js';
import type { Piece } from '../../../model/render/items.js';
import { isDecryptedInCluster } from '../../../model/render/sops.js';
import { writeYaml } from '../../../source/documents/bulk.js';
import { mayBeEncrypted } from '../../../source/documents/encrypted.js';
import type { Files } from '../../../source/pack/tree.js';
import type { RenderContext } from '../../render/renderer.js';
import { referencesOf, under } from './definition.js';

/** A generator's file is `content`, or stays `ciphertext`. Any other is read as `objects`. */
export type Use = 'objects' | 'content' | 'ciphertext';

/** `document` is a kustomization, or the configuration of a plugin. */
export function useOf(reference: string, document: unknown): Use {
  const naming = (field: string, kind: string): unknown[] =>
    (at(document, 'kind') === kind ? [document] : under([document], field)).filter((generator) =>
      referencesOf(generator).includes(reference),
    );
  if (naming('configMapGenerator', 'ConfigMapGenerator').length > 0) return 'ciphertext';
  const [generator] = naming('secretGenerator', 'SecretGenerator');
  if (!generator) return 'objects';
  const options = [...under([generator], 'options'), ...under([document], 'generatorOptions')];
  return options.some((metadata) => isDecryptedInCluster({ metadata })) ? 'ciphertext' : 'content';
}

export async function decryptedFiles(
  uses: readonly [key: string, use: Use][],
  files: Files,
  { tree, decryption }: RenderContext,
): Promise<[key: string, plaintext: Uint8Array][]> {
  const decrypt = async ([[key, use], ...others]: [(typeof uses)[number], ...typeof uses]) => {
    const bytes = files.get(key);
    if (!bytes || use === 'ciphertext' || others.some(([, other]) => other === 'ciphertext')) return [];
    if (!mayBeEncrypted(bytes)) return [];
    const file = { bytes, shown: tree.show(key) };
    const plaintext =
      use === 'content' ? await decryption.content(file) : asStream(await decryption.manifests(file));
    return plaintext ? [[key, plaintext] as [string, Uint8Array]] : [];
  };
  return (await Promise.all([...grouped(uses, ([key]) => key).values()].map(decrypt))).flat();
}

function asStream(pieces: Piece[] | undefined): Buffer | undefined {
  const problems = pieces?.flatMap(({ place, flaw }) => (flaw ? { place, ...flaw } : [])) ?? [];
  if (problems.length > 0) throw invalidInput(...problems);
  return pieces && Buffer.from(pieces.map(({ value }) => writeYaml(value)).join('---\n'));
}
