import { randomBytes } from 'node:crypto';
import type { ArtifactRef } from '../model/run/artifact.js';
import type { Report } from '../model/run/status.js';
import { type StoreOptions, openBlobs } from './blobs/open.js';
import { FOLDERS, seal, sha256 } from './envelope.js';
import { type PublicKey, SEALING, findPublicKey, keyId, unlessUnpinned } from './public-key.js';
import { sealFor } from './recipient.js';
import { readReport } from './reports.js';

/** The caller's side of the store. It holds no key. */
export interface Uploads {
  /** For messages. */
  location: string;
  /** Compresses the bytes and seals them, so that only a worker can open them. */
  upload(bytes: Uint8Array): Promise<ArtifactRef>;
  /** Seals a small value to a key that a worker has given. It travels in a request, and not through the store. */
  inline(key: PublicKey, value: unknown): Promise<string>;
  readReport<T = Report>(ref: ArtifactRef): Promise<T>;
}

export function openUploads(options: StoreOptions = {}): Uploads {
  const blobs = openBlobs(options);
  const pinned = (options.env ?? process.env).WINDLASS_KEY_IDS;
  return {
    location: blobs.location,
    readReport: (ref) => readReport(blobs, ref),
    inline: async (key, value) => (await sealFor(unlessUnpinned(key, 'a worker', pinned), value)).sealed,
    async upload(bytes) {
      const [publicKey, { CompactEncrypt }] = await Promise.all([
        findPublicKey(blobs, pinned),
        import('jose/jwe/compact/encrypt'),
      ]);
      const key = randomBytes(32);
      const sealedKey = await new CompactEncrypt(key).setProtectedHeader(SEALING).encrypt(publicKey);
      const blob = await seal(bytes, {
        key,
        purpose: 'upload',
        header: { key: keyId(publicKey), sealedKey },
      });
      // Anyone can seal. The id is the hash of the sealed bytes, so nobody can put others in their place.
      const id = `upload-${sha256(blob)}`;
      await blobs.write(`${FOLDERS.upload}/${id}`, blob);
      return { id, bytes: bytes.length };
    },
  };
}
