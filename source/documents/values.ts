import { invalidInput } from '../../model/failure.js';
import { type Fields, isFields } from '../../model/kubernetes/object.js';
import { withoutMetadata } from '../../model/render/ciphertext.js';
import { type InputFile, stateOf } from '../../model/render/inputs.js';
import { hasSopsMetadata } from '../../model/render/sops.js';
import { mergeValues } from '../../model/render/values.js';
import { decodeText } from '../text.js';
import { encryptedParts } from './encrypted.js';
import { eachDocument } from './read.js';

/** No file of comments is this large, so a larger one is not decoded to find out. */
const LARGEST_EMPTY = 1024 * 1024;

/**
 * As Helm reads them: the last of a repeated key counts, and each document overrides those before it. What SOPS has
 * encrypted stays ciphertext, for the render to decrypt.
 */
export function readValues(bytes: Uint8Array, file: string): Fields {
  const format = encryptedParts(bytes, file)?.[0]?.format;
  if (format && format !== 'yaml' && format !== 'json') {
    const fix = 'encrypt it as YAML or JSON: SOPS goes by its extension, or by --input-type';
    throw invalidInput({
      place: file,
      cause: `is encrypted in the format ${format}, which holds no values`,
      fix,
    });
  }
  const layers = [...eachDocument(bytes, file, { floats: true })].map((found) => {
    if ('cause' in found) throw invalidInput(found);
    if (isFields(found.value))
      return hasSopsMetadata(found.value) ? withoutMetadata(found.value) : found.value;
    throw invalidInput({ place: `${file}:${found.line}`, cause: 'expected a map of values' });
  });
  return mergeValues(...layers);
}

/** A template may hash or compare a value, so that the ciphertext would do harm without showing in the output. */
export function refuseEncrypted(bytes: Uint8Array, file: string): void {
  if (!encryptedParts(bytes, file)) return;
  const fix = 'put its values in an encrypted file under "valuesFiles", or give that with --values';
  throw invalidInput({
    place: file,
    cause: 'is encrypted with SOPS, and is not decrypted in this place',
    fix,
  });
}

export function inputFileOf(bytes: Uint8Array, path: string, shown: string): InputFile {
  const state = bytes.length > LARGEST_EMPTY ? 'filled' : stateOfBytes(bytes);
  return { path, state, ...(state === 'empty' && { shown }) };
}

function stateOfBytes(bytes: Uint8Array): InputFile['state'] {
  try {
    return stateOf(decodeText(bytes));
  } catch {
    // What is not text is not empty, and whoever parses it says what is wrong.
    return 'filled';
  }
}
