import { createHmac, randomBytes } from 'node:crypto';
import { existsSync } from 'node:fs';
import { join } from 'node:path';
import { LRUCache } from 'lru-cache';
import { type ArtifactRef, artifactRef } from '../model/run/artifact.js';
import { WindlassError, invalidInput, parseInput } from '../model/failure.js';
import { LIMITS } from '../model/limits.js';
import { type StoreOptions, isRemote, openBlobs } from './blobs/open.js';
import { FOLDERS, damaged, readEnvelope, seal, sha256 } from './envelope.js';
import { windlassHome } from './home.js';
import { createKeyFile, keyRing, lastingSecrets, readKeyFile } from './key-file.js';
import { type LastingCipher, lastingCipher } from './lasting.js';
import { type PublicKey, SEALING, publishKey } from './public-key.js';
import { UNWRITTEN_REPORT, writeReport } from './reports.js';

/** Counted as JSON text. Parsed, it takes a few times as much. */
const CACHE_BYTES = 48 * 1024 * 1024;

/** In base64, three of these fit in one payload of Temporal's, as when a plan is made again. */
const MOST_INLINE_BYTES = 480 * 1024;

export interface PutOptions {
  /**
   * The work must go on though the store refuses it. An artifact then travels sealed in its reference, or if it is too
   * large stays in this worker's memory, and a report is dropped.
   */
  storeOptional?: boolean;
  /** A small value that must outlast the store's retention travels sealed in its reference, and nowhere else. */
  inline?: boolean;
}

/** The worker's side of the store. */
export interface Artifacts {
  /** The value must be plain JSON, and must not be changed afterwards: it is kept in memory, and shared. */
  put(kind: string, value: unknown, options?: PutOptions): Promise<ArtifactRef>;
  /** Only a holder of the workers' key can have made the value, and only as this kind. Treat it as read-only. */
  get<T>(kind: string, ref: ArtifactRef): Promise<T>;
  /** What a caller sealed. Anyone can have made it. */
  openUpload(ref: ArtifactRef): Promise<Buffer>;
  /** The same, of what a caller sealed to `publicKey` and sent in its request. */
  openInline(sealed: string): Promise<Buffer>;
  publicKey: PublicKey;
  /** A keyed hash, in hex. All workers of one key file agree on it, before and after a rotation. */
  fingerprint(text: string): string;
  lasting: LastingCipher;
  /** Whoever has the reference can read the report, so mask it first. */
  publish(report: unknown, options?: PutOptions): Promise<ArtifactRef>;
  /** Puts the public half of the current key in the store, where callers look for it, unless it is there. */
  announceKey(): Promise<void>;
}

export interface ArtifactOptions extends StoreOptions, PutOptions {
  /** Default: `WINDLASS_KEY_FILE`, else `keys.json` in the home folder, which is made if need be. */
  keyFile?: string;
}

/** Also announces the key. */
export async function openArtifacts(options: ArtifactOptions = {}): Promise<Artifacts> {
  const blobs = openBlobs(options);
  const keyFile = await readKeyFile(await settleKeyFile(options));
  const { current, next, previous } = keyRing(keyFile);
  const announceKey = (): Promise<void> => publishKey(blobs, current.publicKey);
  await announceKey().catch(tolerated(options));
  const recent = new LRUCache<string, { value: unknown }>({ maxSize: CACHE_BYTES, max: 10_000 });

  async function fetchWithKey(folder: string, ref: ArtifactRef) {
    const name = `${folder}/${parseInput(artifactRef, { id: ref.id, bytes: ref.bytes }, 'artifact').id}`;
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
    async put(kind, value, writing) {
      const content = Buffer.from(JSON.stringify(value));
      const id = `artifact-${randomBytes(16).toString('hex')}`;
      const sealing = { key: current.forArtifact(id), purpose: kind, header: { key: current.id } };
      const blob = await seal(content, sealing);
      const stored =
        !writing?.inline &&
        (await blobs.write(`${FOLDERS.artifact}/${id}`, blob).then(() => true, tolerated(writing)));
      recent.set(`${kind} ${id}`, { value }, { size: content.length });
      const ref = { id, bytes: content.length };
      return stored || blob.length > MOST_INLINE_BYTES ? ref : { ...ref, inline: blob.toString('base64') };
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
      const contentKey = await decrypted(String(header.sealedKey), key.privateKey).catch(() => {
        throw damaged(blobs, name);
      });
      return open(contentKey, 'upload');
    },

    async openInline(sealed) {
      const tries = [current, next, ...previous].map(({ privateKey }) => decrypted(sealed, privateKey));
      const content = await Promise.any(tries).catch(() => {
        const cause = 'the request is damaged, or sealed to a key that this worker lacks';
        throw new WindlassError('Unreadable', `${cause}\n  fix: give every worker the same key file`);
      });
      return Buffer.from(content);
    },

    publicKey: current.publicKey,
    fingerprint: (text) => createHmac('sha256', keyFile.fingerprint).update(text).digest('hex'),
    lasting: lastingCipher(lastingSecrets(keyFile)),
    publish: async (report, writing) =>
      (await writeReport(blobs, report).catch(tolerated(writing))) ?? UNWRITTEN_REPORT,
    announceKey,
  };
}

async function decrypted(jwe: string, key: PublicKey & { d: string }): Promise<Uint8Array> {
  const { compactDecrypt } = await import('jose/jwe/compact/decrypt');
  const allowed = { keyManagementAlgorithms: [SEALING.alg], contentEncryptionAlgorithms: [SEALING.enc] };
  return (await compactDecrypt(jwe, key, allowed)).plaintext;
}

function tolerated({ storeOptional }: PutOptions = {}): (error: unknown) => undefined {
  return (error) => {
    if (!storeOptional || !(error instanceof WindlassError)) throw error;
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
