import { type Problem, invalidInput, messageOf } from '../model/failure.js';
import { agentSignature } from './ssh-agent.js';

interface PrivateKey {
  /** An Ed25519 private key as `ssh-keygen` writes it. */
  privateKey: string | Uint8Array;
  passphrase?: string;
}

interface AgentKey {
  /** `ssh-ed25519 AAAA...`, whose private half is in ssh-agent. */
  publicKey: string;
  /** The agent's socket. Default: `SSH_AUTH_SOCK`. */
  agent?: string;
}

export type SigningKey = PrivateKey | AgentKey;

/** The raw Ed25519 signature of a text, in base64. */
export function sign(text: string, key: SigningKey): Promise<string> {
  return 'privateKey' in key ? signItself(text, key) : signInAgent(text, key);
}

async function signInAgent(
  text: string,
  { publicKey, agent = process.env.SSH_AUTH_SOCK }: AgentKey,
): Promise<string> {
  const refuse = (cause: string, fix: string): never => {
    throw invalidInput({ place: 'key', cause, fix });
  };
  if (!publicKey.trim().startsWith('ssh-ed25519 '))
    refuse('is no Ed25519 key', 'make one with `ssh-keygen -t ed25519`');
  const absent = (why: string): never =>
    refuse(
      `is a public key, and ssh-agent cannot be reached (${why})`,
      'start the agent, or give the private key',
    );
  const signature = await agentSignature(agent || absent('SSH_AUTH_SOCK is not set'), publicKey, text).catch(
    (error: unknown) => absent(messageOf(error)),
  );
  return (
    signature?.toString('base64') ??
    refuse('ssh-agent does not hold it, or would not sign', 'add it with `ssh-add`')
  );
}

async function signItself(text: string, { privateKey, passphrase }: PrivateKey): Promise<string> {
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
  const fix = 'add it to ssh-agent, or give its passphrase, which the CLI reads from WINDLASS_KEY_PASSPHRASE';
  if (error instanceof Error && error.name === 'KeyEncryptedError')
    return { cause: 'is protected by a passphrase', fix };
  if (message.startsWith('Incorrect passphrase')) return { cause: 'the passphrase does not open it', fix };
  return {
    cause: `cannot sign with it: ${message}`,
    fix: 'give the private half of a key from `ssh-keygen -t ed25519`',
  };
}
