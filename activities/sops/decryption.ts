import { invalidInput, WindlassError } from '../../model/failure.js';
import { at, type Fields, isFields, leaves } from '../../model/kubernetes/object.js';
import { Masker } from '../../model/mask/masker.js';
import {
  isCiphertext,
  plaintexts,
  withoutIdentity,
  withoutMetadata,
  withPlaintext,
} from '../../model/render/ciphertext.js';
import type { Piece } from '../../model/render/items.js';
import { isDecryptedInCluster } from '../../model/render/sops.js';
import { encryptedParts, type Part } from '../../source/documents/encrypted.js';
import { documentsIn, eachDocument } from '../../source/documents/read.js';
import { readValues } from '../../source/documents/values.js';
import type { Decryption, NamedFile } from '../render/renderer.js';
import type { Keyring } from './keyring.js';
import { DecryptionError } from './program.js';

export class SopsDecryption implements Decryption {
  private readonly found = new Set<string>();

  constructor(private readonly keyring: Keyring) {}

  get data(): string[] {
    return [...this.found];
  }

  has(value: unknown): boolean {
    return this.found.has(Buffer.from(String(value)).toString('base64'));
  }

  async values(layers: Fields[], files: readonly NamedFile[]): Promise<Fields[]> {
    const parts = files.flatMap(({ bytes, shown }) =>
      (encryptedParts(bytes, shown) ?? []).flatMap((part) => (part.format ? { part, shown } : [])),
    );
    if (parts.length === 0) return layers;
    const wanted = new Set(leaves(layers).filter(isCiphertext));
    const pairs = await Promise.all(
      parts.map(async ({ part, shown }) => {
        const encrypted = readValues(Buffer.from(part.text), shown);
        const own = leaves(encrypted).filter(isCiphertext);
        // A file whose ciphertext has all been overwritten by hand must still fail its MAC check.
        if (own.length > 0 && !own.some((text) => wanted.has(text))) return [];
        return plaintexts(encrypted, readValues(await this.keyring.decrypt(part, shown), shown));
      }),
    );
    const known = new Map(pairs.flat().filter(([ciphertext]) => wanted.has(ciphertext)));
    this.note([...known.values()]);
    return known.size > 0 ? layers.map((layer) => withPlaintext(layer, known)) : layers;
  }

  async manifests({ bytes, shown }: NamedFile): Promise<Piece[] | undefined> {
    const parts = encryptedParts(bytes, shown);
    return parts && (await Promise.all(parts.map((part) => this.piecesOf(part, shown)))).flat();
  }

  async content({ bytes, shown }: NamedFile): Promise<Buffer | undefined> {
    const parts = encryptedParts(bytes, shown);
    if (!parts) return undefined;
    const contents = await Promise.all(parts.map((part) => this.open(part, shown)));
    return contents.length === 1 ? contents[0] : Buffer.from(contents.join('\n---\n'));
  }

  hide(text: string): string {
    return this.found.size > 0 ? new Masker([], this.data).text(text) : text;
  }

  /** An error of the render may quote what it has read. */
  masked(error: unknown): unknown {
    if (this.found.size === 0 || !(error instanceof WindlassError) || error instanceof DecryptionError)
      return error;
    if (error.problems.length === 0) return new WindlassError(error.type, this.hide(error.message));
    const masker = new Masker([], this.data);
    return invalidInput(
      ...error.problems.map(({ place, cause, fix }) => ({
        place,
        cause: masker.text(cause),
        fix: fix && masker.text(fix),
      })),
    );
  }

  private async piecesOf(part: Part, shown: string): Promise<Piece[]> {
    const stored = documentsIn(Buffer.from(part.text));
    const staysEncrypted = stored.length > 0 && stored.every(isDecryptedInCluster);
    const content = staysEncrypted ? Buffer.from(part.text) : await this.open(part, shown);
    return [...eachDocument(content, shown)].map((found, index): Piece => {
      const place = `${shown}:${part.lines[index] ?? part.lines[0]}`;
      if (!('value' in found))
        return { value: undefined, place, flaw: { cause: found.cause, fix: found.fix } };
      return { value: isDecryptedInCluster(found.value) ? stored[index] : found.value, place };
    });
  }

  private async open(part: Part, shown: string): Promise<Buffer> {
    if (!part.format) return Buffer.from(part.text);
    const content = await this.keyring.decrypt(part, shown);
    if (part.format === 'binary') {
      this.found.add(content.toString('base64'));
      this.note(
        documentsIn(content)
          .filter((document) => at(document, 'kind'))
          .map(withoutIdentity),
      );
    } else if (part.format === 'dotenv' || part.format === 'ini') {
      this.note([...content.toString().matchAll(/^[^#;=\n]+= *(.*)$/gm)].map(([, value]) => value));
    } else {
      const encrypted = documentsIn(Buffer.from(part.text)).filter(isFields).map(withoutMetadata);
      this.note(plaintexts(encrypted.map(withoutIdentity), documentsIn(content)).map(([, value]) => value));
    }
    return content;
  }

  private note(values: unknown[]): void {
    for (const text of leaves(values)) if (text) this.found.add(Buffer.from(text).toString('base64'));
  }
}
