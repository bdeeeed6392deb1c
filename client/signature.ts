import { type Problem, invalidInput, messageOf } from '../model/failure.js';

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
    throw invalidInput({ place: 'key', ...faultOf(error) });
  }
}

/** The parser's own words speak of its options and formats. */
function faultOf(error: unknown): Omit<Problem, 'place'> {
  const message = messageOf(error).replace(/^Failed to parse .*? format key: /, '');
  const fix = 'give its passphrase, which the CLI reads from WINDLASS_KEY_PASSPHRASE';
  if (error instanceof Error && error.name === 'KeyEncryptedError')
    return { cause: 'is protected by a passphrase', fix };
  if (message.startsWith('Incorrect passphrase')) return { cause: 'the passphrase does not open it', fix };
  return {
    cause: `cannot sign with it: ${message}`,
    fix: 'give the private half of a key from `ssh-keygen -t ed25519`',
  };
}
