import { createHmac, randomBytes } from 'node:crypto';
import { existsSync } from 'node:fs';
import { join } from 'node:path';
import { LRUCache } from 'lru-cache';
import { type ArtifactRef, artifactRef } from '../model/artifact.js';
import { WindlassError, invalidInput, parseInput } from '../model/failure.js';
import { LIMITS } from '../model/limits.js';
import { type StoreOptions, isRemote, openBlobs } from './blobs/blobs.js';
import { FOLDERS, damaged, readEnvelope, seal, sha256 } from './envelope.js';
import { windlassHome } from './home.js';
import { createKeyFile, readKeyFile } from './key-file.js';
import { keyRing } from './keys.js';
import { SEALING, publishKey } from './public-key.js';
import { writeReport } from './reports.js';

/** Counted as JSON text. Parsed, it takes a few times as much. */
const CACHE_BYTES = 48 * 1024 * 1024;

/** The worker's side of the store. */
export interface Artifacts {
  /** The value must be plain JSON, and must not be changed afterwards: it is kept in memory, and shared. */
  put(kind: string, value: unknown): Promise<ArtifactRef>;
  /** Only a holder of the workers' key can have made the value, and only as this kind. Treat it as read-only. */
  get<T>(kind: string, ref: ArtifactRef): Promise<T>;
  /** What a caller sealed. Anyone can have made it. */
  openUpload(ref: ArtifactRef): Promise<Buffer>;
  /** A keyed hash, in hex. All workers of one key file agree on it, before and after a rotation. */
  fingerprint(text: string): string;
  /** Whoever has the reference can read the report, so mask it first. */
  publish(report: unknown): Promise<ArtifactRef>;
}

export interface ArtifactOptions extends StoreOptions {
  /** Default: `WINDLASS_KEY_FILE`, else `keys.json` in the home folder, which is made if need be. */
  keyFile?: string;
}

/** Also puts the public half of the current key in the store, where callers look for it. */
export async function openArtifacts(options: ArtifactOptions = {}): Promise<Artifacts> {
  const blobs = openBlobs(options);
  const keyFile = await readKeyFile(await settleKeyFile(options));
  const { current, next, previous } = keyRing(keyFile);
  await publishKey(blobs, current.publicKey);
  const recent = new LRUCache<string, { value: unknown }>({ maxSize: CACHE_BYTES, max: 10_000 });

  async function fetchWithKey(folder: string, ref: ArtifactRef) {
    const name = `${folder}/${parseInput(artifactRef, ref, 'artifact').id}`;
    const envelope = await readEnvelope(blobs, name, ref);
    const key = [current, next, ...previous].find(({ id }) => id === envelope.header.key);
    if (key) return { ...envelope, name, key };
    throw new WindlassError(
      'Unreadable',
      `${name} is sealed to the key ${JSON.stringify(envelope.header.key)}, which this worker lacks` +
        '\n  fix: give every worker the same key file, and keep a rotated key until its runs have closed',
    );
  }

  return {
    async put(kind, value) {
      const content = Buffer.from(JSON.stringify(value));
      const id = `artifact-${randomBytes(16).toString('hex')}`;
      const sealing = { key: current.forArtifact(id), purpose: kind, header: { key: current.id } };
      await blobs.write(`${FOLDERS.artifact}/${id}`, await seal(content, sealing));
      recent.set(`${kind} ${id}`, { value }, { size: content.length });
      return { id, bytes: content.length };
    },

    async get<T>(kind: string, ref: ArtifactRef) {
      const held = recent.get(`${kind} ${ref.id}`);
      if (held) return held.value as T;
      const { key, open } = await fetchWithKey(FOLDERS.artifact, ref);
      const value = JSON.parse(String(await open(key.forArtifact(ref.id), kind))) as T;
      recent.set(`${kind} ${ref.id}`, { value }, { size: ref.bytes });
      return value;
    },

    async openUpload(ref) {
      if (ref.bytes > LIMITS.renderBytes) {
        const cause = `is larger than the limit of ${LIMITS.renderBytes / 2 ** 20} MiB`;
        throw invalidInput({ place: 'the upload', cause });
      }
      const { name, key, header, blob, open } = await fetchWithKey(FOLDERS.upload, ref);
      if (ref.id !== `upload-${sha256(blob)}`) throw damaged(blobs, name);
      const { compactDecrypt } = await import('jose/jwe/compact/decrypt');
      const allowed = { keyManagementAlgorithms: [SEALING.alg], contentEncryptionAlgorithms: [SEALING.enc] };
      const { plaintext } = await compactDecrypt(String(header.sealedKey), key.privateKey, allowed).catch(
        () => {
          throw damaged(blobs, name);
        },
      );
      return open(plaintext, 'upload');
    },

    fingerprint: (text) => createHmac('sha256', keyFile.fingerprint).update(text).digest('hex'),
    publish: (report) => writeReport(blobs, report),
  };
}

async function settleKeyFile(options: ArtifactOptions): Promise<string> {
  const { env = process.env, home = windlassHome(env), keyFile = env.WINDLASS_KEY_FILE } = options;
  if (keyFile) return keyFile;
  const path = join(home, 'keys.json');
  // A worker that made up its own key for a shared store could read nothing that the others wrote.
  if (!existsSync(path) && !isRemote(options)) await createKeyFile(path);
  return path;
}
