// A server keeps no state. What it must know again, it hands out under these keys, which its replicas share.
import { createHmac, hkdfSync } from 'node:crypto';
import { existsSync } from 'node:fs';
import { join } from 'node:path';
import { ed25519 } from '@noble/curves/ed25519';
import { EncryptJWT, type JWTPayload, jwtDecrypt } from 'jose';
import type { ServerSettings } from '../model/settings/server.js';
import { type EnvVars, windlassHome } from '../store/home.js';
import { createKeyFile, readKeyFile } from '../store/key-file.js';

const ENCRYPTION = { alg: 'dir', enc: 'A256GCM' } as const;

/** What an SSH Ed25519 public key has before its 32 bytes. */
const SSH_PREFIX = Buffer.from('\0\0\0\x0bssh-ed25519\0\0\0\x20');

type Purpose = 'session' | 'login' | 'cursor';

export interface ServerKeys {
  /** For a worker's `policy.servers`: the key that signs now, and the one that will after a rotation. */
  publicKeys: { current: string; next: string };
  /** Ed25519, in base64. */
  sign(text: string): string;
  /** A keyed hash, in hex. */
  mac(text: string): string;
  seal(purpose: Purpose, value: object, expiresAt: Date): Promise<string>;
  /** Undefined unless a server has sealed it for this purpose, and it has not expired. */
  open<T>(purpose: Purpose, sealed: string | undefined): Promise<T | undefined>;
}

function derive(secret: string, use: string): Buffer {
  return Buffer.from(hkdfSync('sha256', Buffer.from(secret, 'hex'), 'windlass-server-v1', use, 32));
}

function publicKeyOf(secret: string): string {
  const key = ed25519.getPublicKey(derive(secret, 'attestation'));
  return `ssh-ed25519 ${Buffer.concat([SSH_PREFIX, key]).toString('base64')}`;
}

export async function openServerKeys({ keyFile }: ServerSettings, env: EnvVars): Promise<ServerKeys> {
  const path = keyFile ?? join(windlassHome(env), 'server-keys.json');
  if (!keyFile && !existsSync(path)) await createKeyFile(path);
  const { current, next } = await readKeyFile(path);
  const [signing, hashing, sealing] = [
    derive(current, 'attestation'),
    derive(current, 'mac'),
    derive(current, 'seal'),
  ];
  return {
    publicKeys: { current: publicKeyOf(current), next: publicKeyOf(next) },
    sign: (text) => Buffer.from(ed25519.sign(Buffer.from(text), signing)).toString('base64'),
    mac: (text) => createHmac('sha256', hashing).update(text).digest('hex'),
    seal: (purpose, value, expiresAt) =>
      new EncryptJWT({ value })
        .setProtectedHeader(ENCRYPTION)
        .setAudience(purpose)
        .setExpirationTime(expiresAt)
        .encrypt(sealing),
    open: <T>(purpose: Purpose, sealed = '') =>
      jwtDecrypt<JWTPayload & { value: T }>(sealed, sealing, {
        audience: purpose,
        keyManagementAlgorithms: [ENCRYPTION.alg],
        contentEncryptionAlgorithms: [ENCRYPTION.enc],
      }).then(
        ({ payload }) => payload.value,
        () => undefined,
      ),
  };
}
