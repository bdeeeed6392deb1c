// Finds what SOPS has encrypted in a file. The content tells the format, since such files go by many names.
import { jsonIn } from '../../model/data/json.js';
import { at } from '../../model/kubernetes/object.js';
import { hasSopsMetadata } from '../../model/render/sops.js';
import { decodeLossy, decodeText, DocumentError } from '../text.js';
import { documentsIn } from './read.js';
import { sections } from './split.js';

const MARK = 'ENC[AES256_GCM,';

/** Documents that were encrypted together, and so share a MAC. Without a format, they are not encrypted. */
export interface Part {
  format?: 'yaml' | 'json' | 'dotenv' | 'ini' | 'binary';
  text: string;
  /** The line of the file at which each of its documents starts. */
  lines: number[];
}

/** Rules out nearly every file without decoding it. */
export function mayBeEncrypted(bytes: Uint8Array): boolean {
  const isUtf16 = bytes[0] === 0xff || bytes[0] === 0xfe;
  const searched = isUtf16 ? decodeLossy(bytes) : Buffer.from(bytes.buffer, bytes.byteOffset, bytes.length);
  return searched.includes(MARK);
}

/**
 * Undefined unless SOPS has encrypted the file, or some of the files that were joined to make it. One that only quotes
 * an encrypted resource is not encrypted.
 */
export function encryptedParts(bytes: Uint8Array, name: string): Part[] | undefined {
  const text = mayBeEncrypted(bytes) ? textOf(bytes) : undefined;
  if (text === undefined) return undefined;
  if (/^sops_mac=ENC\[/m.test(text)) return [{ format: 'dotenv', text, lines: [1] }];
  if (/^\[sops\]$/m.test(text) && /^mac *= *ENC\[/m.test(text)) return [{ format: 'ini', text, lines: [1] }];
  const parts: Part[] = [];
  let lastMac: unknown;
  for (const { text: own, line } of sections(text)) {
    const [document] = documentsIn(Buffer.from(own));
    const format = hasSopsMetadata(document) ? formatOf(own, name) : undefined;
    const mac = format === 'yaml' ? at(document, 'sops', 'mac') : undefined;
    const last = mac && mac === lastMac ? parts.at(-1) : undefined;
    if (last) Object.assign(last, { text: `${last.text}\n---\n${own}`, lines: [...last.lines, line] });
    else parts.push({ format, text: own, lines: [line] });
    lastMac = mac;
  }
  return parts.some(({ format }) => format) ? parts : undefined;
}

/** SOPS stores a file whose extension it does not know as one text, under `data`. */
function formatOf(text: string, name: string): Part['format'] {
  const json = jsonIn(text);
  if (!json) return 'yaml';
  const isWrapped = Object.keys(json).length === 2 && typeof at(json, 'data') === 'string';
  return isWrapped && !name.endsWith('.json') ? 'binary' : 'json';
}

/** Whoever parses a file that is not text says what is wrong with it. */
function textOf(bytes: Uint8Array): string | undefined {
  try {
    return decodeText(bytes);
  } catch (error) {
    if (error instanceof DocumentError) return undefined;
    throw error;
  }
}
