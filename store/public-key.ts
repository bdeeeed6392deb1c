import { jsonIn } from '../model/data/json.js';
import { WindlassError, checkFormat } from '../model/failure.js';
import type { Blobs } from './blobs/blobs.js';
import { sha256 } from './envelope.js';

const NAME = 'public-key.json';
const VERSION = 1;

/** How the key of an upload is sealed. Any JOSE library can do it. */
export const SEALING = { alg: 'ECDH-ES', enc: 'A256GCM' } as const;

export interface PublicKey {
  kty: 'EC';
  crv: 'P-256';
  x: string;
  y: string;
}

/** Computed from the key itself, so a caller that pins an id cannot be handed another key under it. */
export function keyId({ x, y }: PublicKey): string {
  return sha256(`${x}.${y}`).slice(0, 32);
}

export async function publishKey(blobs: Blobs, key: PublicKey): Promise<void> {
  const text = `${JSON.stringify({ version: VERSION, key })}\n`;
  // S3 answers "forbidden" for a missing key to one who may not list the whole bucket.
  const found = await blobs.read(NAME).catch(() => undefined);
  if (String(found) !== text) await blobs.write(NAME, Buffer.from(text));
}

/** `pinned` lists the key ids that the caller accepts, separated by commas. */
export async function findPublicKey(blobs: Blobs, pinned?: string): Promise<PublicKey> {
  const place = `the artifact store ${blobs.location}`;
  const blob = await blobs.read(NAME);
  if (!blob) {
    const fix = "start a worker, or set WINDLASS_STORE to the workers' store";
    throw new WindlassError('NoWorker', `no worker has put its public key in ${place}\n  fix: ${fix}`);
  }
  const { version, key } = jsonIn<{ version?: unknown; key?: PublicKey }>(String(blob)) ?? {};
  checkFormat(`${NAME} in ${place}`, version, VERSION);
  if (typeof key?.x !== 'string' || typeof key.y !== 'string') {
    throw new WindlassError('Unreadable', `${NAME} in ${place} is damaged\n  fix: restart a worker`);
  }
  return unlessUnpinned({ kty: 'EC', crv: 'P-256', x: key.x, y: key.y }, place, pinned);
}

export function unlessUnpinned(key: PublicKey, from: string, pinned?: string): PublicKey {
  if (!pinned || pinned.split(',').some((id) => id.trim() === keyId(key))) return key;
  const message = `${from} offers the key ${keyId(key)}, which WINDLASS_KEY_IDS does not list`;
  throw new WindlassError('Unreadable', `${message}\n  fix: ask who runs the workers whether it was rotated`);
}
