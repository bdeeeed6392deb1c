// An answer that only the caller who asked can open.
import { generateKeyPairSync } from 'node:crypto';
import { invalidInput, messageOf } from '../model/failure.js';
import { type PublicKey, SEALING } from './public-key.js';

/** A compact JWE of JSON. */
export interface SealedAnswer {
  sealed: string;
}

export interface Recipient {
  key: PublicKey;
  open<T>(answer: SealedAnswer): Promise<T>;
}

/** The private key never leaves this process, and serves one request. */
export function newRecipient(): Recipient {
  const { publicKey, privateKey } = generateKeyPairSync('ec', { namedCurve: 'P-256' });
  return {
    key: publicKey.export({ format: 'jwk' }) as PublicKey,
    async open<T>({ sealed }: SealedAnswer): Promise<T> {
      const { compactDecrypt } = await import('jose/jwe/compact/decrypt');
      return JSON.parse(Buffer.from((await compactDecrypt(sealed, privateKey)).plaintext).toString()) as T;
    },
  };
}

export async function sealFor(key: PublicKey, answer: unknown): Promise<SealedAnswer> {
  const { CompactEncrypt } = await import('jose/jwe/compact/encrypt');
  const sealing = new CompactEncrypt(Buffer.from(JSON.stringify(answer))).setProtectedHeader(SEALING);
  const sealed = await sealing.encrypt(key).catch((error: unknown) => {
    throw invalidInput({ place: 'showSecretsTo', cause: messageOf(error), fix: 'give a P-256 public key' });
  });
  return { sealed };
}
