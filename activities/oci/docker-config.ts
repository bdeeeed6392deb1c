import { readFile } from 'node:fs/promises';
import { homedir } from 'node:os';
import { join } from 'node:path';
import { jsonIn } from '../../model/data/json.js';
import { memoised } from '../../model/data/keyed.js';
import { DOCKER_HUB, type ImageReference } from '../../model/images/reference.js';
import { at, type Fields } from '../../model/kubernetes/object.js';
import {
  basicCredential,
  credentialsIn,
  isKeyFor,
  type RegistryCredential,
} from '../../model/preflight/registry/credentials.js';
import { decodeLossy } from '../../source/text.js';
import { runCredentialProgram } from '../kubernetes/credential-program.js';
import { NoAnswer, type Reach } from './http.js';

/** The name under which `docker login` keeps Docker Hub's credentials. */
const HUB_KEY = 'https://index.docker.io/v1/';

/** Gives the worker's own credentials for an image. The file is read, and each helper called, at most once. */
export function dockerCredentials(reach: Reach): (image: ImageReference) => Promise<RegistryCredential[]> {
  const { env } = reach;
  const file = join(env.DOCKER_CONFIG || join(env.HOME || homedir(), '.docker'), 'config.json');
  const load = memoised(() => readConfig(file));
  const ask = memoised((helper: string, server: string) => askHelper(helper, server, reach));
  return async (image) => {
    const config = await load();
    const helpers = Object.entries(at<Fields>(config, 'credHelpers') ?? {});
    const helper = helpers.find(([key]) => isKeyFor(key, image))?.[1] ?? at(config, 'credsStore');
    const server = image.registry === DOCKER_HUB ? HUB_KEY : image.registry;
    const kept = typeof helper === 'string' && /^[\w.-]+$/.test(helper) ? await ask(helper, server) : [];
    return [...kept, ...credentialsIn(at(config, 'auths'), image)];
  };
}

/** A file that cannot be read may hold the credentials, so a registry's refusal then proves nothing. */
async function readConfig(file: string): Promise<unknown> {
  const text = await readFile(file).then(decodeLossy, ({ code }: NodeJS.ErrnoException) => {
    if (code === 'ENOENT' || code === 'ENOTDIR') return '';
    throw new NoAnswer(`the worker's ${file} cannot be read (${code})`);
  });
  const config = jsonIn(text.trim() || '{}');
  if (config === undefined) throw new NoAnswer(`the worker's ${file} is not JSON`);
  return config;
}

async function askHelper(helper: string, server: string, reach: Reach): Promise<RegistryCredential[]> {
  const program = `docker-credential-${helper}`;
  const { stdout, stderr, exitCode } = await runCredentialProgram(program, ['get'], {
    ...reach,
    input: server,
  });
  // A helper that fails may hold something, unless it says in the protocol's words that it does not.
  if (exitCode === undefined) throw new NoAnswer(`${program} is not installed, or did not answer in time`);
  if (exitCode !== 0 && stdout.includes('credentials not found in native keychain')) return [];
  const answer = jsonIn(stdout);
  if (exitCode !== 0 || answer === undefined) {
    // Helpers explain on either stream, but what looks like an answer may hold the secret.
    const said = stderr?.trim() || (exitCode === 0 || stdout.includes('{') ? '' : stdout.trim());
    throw new NoAnswer(
      `${program} failed: ${said.slice(-300) || `exit code ${exitCode}, and no credentials`}`,
    );
  }
  const [username, secret] = [at(answer, 'Username'), at(answer, 'Secret')];
  if (typeof username !== 'string' || typeof secret !== 'string' || !secret) return [];
  return [username === '<token>' ? { identityToken: secret } : basicCredential(username, secret)];
}
