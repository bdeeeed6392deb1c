import { readFile } from 'node:fs/promises';
import type { SigningKey } from '../../client/signature.js';
import { agentKeys } from '../../client/ssh-agent.js';
import { invalidInput, messageOf, isWindlassError } from '../../model/failure.js';
import { decodeLossy } from '../../source/text.js';

const textOf = (file: string): Promise<string> => readFile(file).then(decodeLossy);

async function keysInAgent(): Promise<string[]> {
  const { SSH_AUTH_SOCK: agent } = process.env;
  return agent ? agentKeys(agent).catch(() => []) : [];
}

/** As with `ssh -i`, the file is either half of the key, and the agent signs if it holds the key. */
export async function readKey(file: string): Promise<SigningKey> {
  const text = await textOf(file).catch((error: unknown) => {
    throw invalidInput({ place: '--key', cause: messageOf(error) });
  });
  if (/^\s*(ssh|ecdsa|sk)-\S+ AAAA/.test(text)) return { publicKey: text };
  const beside = await textOf(`${file}.pub`).catch(() => '');
  const publicKey = (await keysInAgent()).find((key) => beside.startsWith(key));
  return publicKey ? { publicKey } : { privateKey: text, passphrase: process.env.WINDLASS_KEY_PASSPHRASE };
}

/** Offers the agent's keys in turn, as ssh does. A vote that does not count leaves no trace. */
export async function withAgentKeys(vote: (key?: SigningKey) => Promise<void>): Promise<void> {
  const keys = (await keysInAgent()).map((publicKey) => ({ publicKey }));
  const last = keys.pop();
  for (const key of keys) {
    try {
      return await vote(key);
    } catch (error) {
      if (!isWindlassError(error) || error.type !== 'InvalidInput') throw error;
    }
  }
  return vote(last);
}
