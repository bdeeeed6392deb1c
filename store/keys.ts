import { createECDH, hkdfSync } from 'node:crypto';
import type { KeyFile } from './key-file.js';
import { type PublicKey, keyId } from './public-key.js';

/** All that one secret of the key file stands for. */
export interface WorkerKey {
  id: string;
  publicKey: PublicKey;
  privateKey: PublicKey & { d: string };
  /** A key for one artifact only, so no key meets the limit on random nonces. */
  forArtifact(id: string): Buffer;
}

export interface KeyRing {
  current: WorkerKey;
  next: WorkerKey;
  previous: WorkerKey[];
}

export function keyRing({ current, next, previous }: KeyFile): KeyRing {
  return { current: workerKey(current), next: workerKey(next), previous: previous.map(workerKey) };
}

function workerKey(secret: string): WorkerKey {
  const derive = (use: string) =>
    Buffer.from(hkdfSync('sha256', Buffer.from(secret, 'hex'), 'windlass-v1', use, 32));

  const scalar = derive('uploads');
  // Without its top bit, the scalar is always below the order of the curve.
  scalar[0] = scalar.readUInt8(0) & 0x7f;
  const pair = createECDH('prime256v1');
  pair.setPrivateKey(scalar);
  const point = pair.getPublicKey();
  const [x, y] = [point.toString('base64url', 1, 33), point.toString('base64url', 33)];
  const publicKey: PublicKey = { kty: 'EC', crv: 'P-256', x, y };

  return {
    id: keyId(publicKey),
    publicKey,
    privateKey: { ...publicKey, d: scalar.toString('base64url') },
    forArtifact: (id) => derive(`artifact ${id}`),
  };
}
