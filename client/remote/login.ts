// Which server a caller goes through, if any, and with what.
import { readFile, rm } from 'node:fs/promises';
import { join } from 'node:path';
import * as z from 'zod';
import { jsonIn } from '../../model/data/json.js';
import { invalidInput } from '../../model/failure.js';
import { isMissing, writeWhole } from '../../store/blobs/folder.js';
import { type EnvVars, windlassHome } from '../../store/home.js';
import { withLockAt } from '../../store/lock.js';

const OWNER_ONLY = 0o600;

const storedLogin = z.object({ server: z.string(), token: z.string() });
export type StoredLogin = z.infer<typeof storedLogin>;

export interface ServerAccess {
  server: string;
  token?: string;
  /** The file of the login that the token is from. */
  loginFile?: string;
}

const fileOf = (env: EnvVars): string => join(windlassHome(env), 'login.json');

export function readLogin(env: EnvVars = process.env): Promise<StoredLogin | undefined> {
  return loginIn(fileOf(env));
}

async function loginIn(file: string): Promise<StoredLogin | undefined> {
  const text = await readFile(file, 'utf8').catch((error: unknown) =>
    isMissing(error) || (error as NodeJS.ErrnoException).code === 'ENOTDIR'
      ? undefined
      : Promise.reject(error),
  );
  if (text === undefined) return undefined;
  const { data } = storedLogin.safeParse(jsonIn(text));
  // To go on without it would be to deploy with the kubeconfig.
  if (!data)
    throw invalidInput({
      place: file,
      cause: 'is damaged',
      fix: 'run `windlass logout`, and log in again',
    });
  return data;
}

export function saveLogin(login: StoredLogin, file = fileOf(process.env)): Promise<void> {
  return writeWhole(file, `${JSON.stringify(login)}\n`, OWNER_ONLY);
}

/** A provider may take each refresh token only once, so the commands of one home take turns, each with the newest. */
export async function renewLogin(
  { server, token = '', loginFile }: ServerAccess,
  renew: (token: string) => Promise<string>,
): Promise<string> {
  if (!loginFile) return renew(token);
  return withLockAt(`${loginFile}.lock`, async () => {
    const stored = await loginIn(loginFile);
    if (stored?.server !== server) return renew(token);
    const renewed = await renew(stored.token);
    await saveLogin({ server, token: renewed }, loginFile);
    return renewed;
  });
}

export function removeLogin(): Promise<void> {
  return rm(fileOf(process.env), { force: true });
}

export function serverUrl(given: string, place: string): string {
  const url = URL.canParse(given) ? new URL(given) : undefined;
  if (url && /^https?:$/.test(url.protocol) && url.href === `${url.origin}/`) return url.origin;
  throw invalidInput({
    place,
    cause: 'expected a URL without a path or a login, such as https://windlass.example.com',
  });
}

/** What is given goes before the environment, and that before a login, whose token goes to no other server. */
export async function findServer(
  options: { env?: EnvVars; server?: string; token?: string; address?: string } = {},
): Promise<ServerAccess | undefined> {
  const { env = process.env } = options;
  const named = options.server ?? (options.address === undefined ? env.WINDLASS_SERVER : undefined);
  if (!named && (options.address ?? (env.TEMPORAL_ADDRESS || env.TEMPORAL_PROFILE))) return undefined;
  const token = (options.token ?? env.WINDLASS_TOKEN)?.trim() || undefined;
  if (token && !/^[!-~]+$/.test(token))
    throw invalidInput({ place: 'WINDLASS_TOKEN', cause: 'has a space, or a character that is not ASCII' });
  const login = named && token ? undefined : await readLogin(env);
  const server = named ? serverUrl(named, 'WINDLASS_SERVER') : login?.server;
  if (server && !token && login?.server === server) return { ...login, loginFile: fileOf(env) };
  if (server) return { server, token };
  if (token)
    throw invalidInput({
      place: 'WINDLASS_TOKEN',
      cause: 'is set, but no server is',
      fix: 'set WINDLASS_SERVER too',
    });
  return undefined;
}
