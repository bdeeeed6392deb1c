import { ed25519 } from '@noble/curves/ed25519';
import * as z from 'zod';

export const sshPublicKey = z
  .string()
  .regex(
    /^ssh-ed25519 AAAAC3NzaC1lZDI1NTE5AAAAI[A-Za-z0-9+/]{43}( .*)?$/,
    'expected an SSH Ed25519 public key',
  );

/** Whether the signature, in base64, is that of this `ssh-ed25519 AAAA...` over the text. */
export function verifies(publicKey: string, signature: string, text: string): boolean {
  try {
    // An SSH Ed25519 key is its type's name, then the 32 bytes of the key.
    const key = fromBase64(publicKey.split(' ')[1] ?? '').slice(-32);
    return ed25519.verify(fromBase64(signature), new TextEncoder().encode(text), key);
  } catch {
    return false;
  }
}

const BASE64 = 'ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz0123456789+/';

/** Workflows have neither Buffer nor atob. */
function fromBase64(text: string): Uint8Array {
  const bits = [...text.replace(/=+$/, '')]
    .map((digit) => BASE64.indexOf(digit).toString(2).padStart(6, '0'))
    .join('');
  return Uint8Array.from(bits.match(/.{8}/g) ?? [], (byte) => parseInt(byte, 2));
}
