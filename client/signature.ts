import { invalidInput, messageOf } from '../model/failure.js';

export interface SigningKey {
  /** An Ed25519 private key as `ssh-keygen` writes it. */
  privateKey: string | Uint8Array;
  passphrase?: string;
}

/** The raw Ed25519 signature of a text, in base64. */
export async function sign(text: string, { privateKey, passphrase }: SigningKey): Promise<string> {
  const { default: sshpk } = await import('sshpk');
  try {
    const key = sshpk.parsePrivateKey(Buffer.from(privateKey), 'auto', { passphrase, filename: 'given' });
    if (key.type !== 'ed25519') throw new Error(`it is of type ${key.type}`);
    const signer = key.createSign('sha512');
    signer.update(text);
    return signer.sign().toBuffer('raw').toString('base64');
  } catch (error) {
    throw invalidInput({
      place: 'key',
      cause: `cannot sign with it: ${messageOf(error)}`,
      fix: 'give the private half of a key from `ssh-keygen -t ed25519`, and its passphrase if it has one',
    });
  }
}
