import { statSync } from 'node:fs';
import { readFile } from 'node:fs/promises';
import { homedir } from 'node:os';
import { delimiter, dirname, join, resolve } from 'node:path';
import { parse } from 'yaml';
import * as z from 'zod';
import { invalidInput, problemsOf } from '../../model/failure.js';
import { decodeText } from '../../source/text.js';

const text = z.string().nullish();
const texts = z.array(z.string()).nullish();

const serverEntry = z.looseObject({
  server: text,
  'certificate-authority': text,
  'certificate-authority-data': text,
  'insecure-skip-tls-verify': z.boolean().nullish(),
  'tls-server-name': text,
  'proxy-url': text,
  'disable-compression': z.boolean().nullish(),
  extensions: z.array(z.object({ name: text, extension: z.unknown() })).nullish(),
});

const execEntry = z.looseObject({
  apiVersion: text,
  command: z.string(),
  args: texts,
  env: z.array(z.object({ name: z.string(), value: z.string() })).nullish(),
  installHint: text,
  interactiveMode: z.enum(['Never', 'IfAvailable', 'Always', '']).nullish(),
  provideClusterInfo: z.boolean().nullish(),
});

const userEntry = z.looseObject({
  'client-certificate': text,
  'client-certificate-data': text,
  'client-key': text,
  'client-key-data': text,
  token: text,
  tokenFile: text,
  username: text,
  password: text,
  as: text,
  'as-uid': text,
  'as-groups': texts,
  'as-user-extra': z.record(z.string(), z.array(z.string())).nullish(),
  exec: execEntry.nullish(),
  'auth-provider': z
    .looseObject({ name: z.string(), config: z.record(z.string(), z.unknown()).nullish() })
    .nullish(),
});

const contextEntry = z.object({ cluster: text, user: text, namespace: text });

const kubeconfigFile = z.object({
  'current-context': text,
  clusters: z.array(z.object({ name: z.string(), cluster: serverEntry })).nullish(),
  users: z.array(z.object({ name: z.string(), user: userEntry.nullish() })).nullish(),
  contexts: z.array(z.object({ name: z.string(), context: contextEntry })).nullish(),
});

export type ServerEntry = z.output<typeof serverEntry>;
export type UserEntry = z.output<typeof userEntry>;
export type ExecEntry = z.output<typeof execEntry>;

/** The file that defines a user, and the user's name there. */
export interface UserOrigin {
  file: string;
  name: string;
}

export interface Kubeconfig {
  files: string[];
  currentContext?: string;
  contexts: Map<string, z.output<typeof contextEntry>>;
  clusters: Map<string, ServerEntry>;
  users: Map<string, { user: UserEntry; origin: UserOrigin }>;
}

/** `paths` has the form of KUBECONFIG, which is its default. */
function kubeconfigFiles(paths = process.env.KUBECONFIG): string[] {
  const files = (paths ?? '').split(delimiter).filter(Boolean);
  return files.length > 0 ? files.map((file) => resolve(file)) : [join(homedir(), '.kube', 'config')];
}

/** Differs whenever one of the files has been written, replaced or removed. */
export function kubeconfigStamp(paths?: string): string {
  return kubeconfigFiles(paths)
    .map((file) => {
      const found = statSync(file, { throwIfNoEntry: false });
      return `${file} ${found?.ino} ${found?.size} ${found?.ctimeMs}`;
    })
    .join('\n');
}

/** Merges as kubectl does: the first file to set a name wins, and a missing file is skipped. */
export async function readKubeconfig(paths?: string): Promise<Kubeconfig> {
  const files = kubeconfigFiles(paths);
  const merged: Kubeconfig = { files, contexts: new Map(), clusters: new Map(), users: new Map() };
  for (const file of files.toReversed()) {
    const config = await readOne(file);
    const locate = (path?: string | null) => (path ? resolve(dirname(file), path) : undefined);
    if (config['current-context']) merged.currentContext = config['current-context'];
    for (const { name, context } of config.contexts ?? []) merged.contexts.set(name, context);
    for (const { name, cluster } of config.clusters ?? []) {
      merged.clusters.set(name, {
        ...cluster,
        'certificate-authority': locate(cluster['certificate-authority']),
      });
    }
    for (const entry of config.users ?? []) {
      const user = entry.user ?? {};
      for (const key of ['client-certificate', 'client-key', 'tokenFile'] as const)
        user[key] = locate(user[key]);
      // A bare command is looked up on PATH.
      if (user.exec && /[\\/]/.test(user.exec.command))
        user.exec.command = resolve(dirname(file), user.exec.command);
      merged.users.set(entry.name, { user, origin: { file, name: entry.name } });
    }
  }
  return merged;
}

/** The entry as it is now, if the file can be read again, which a pipe cannot. */
export async function readUser({ file, name }: UserOrigin): Promise<UserEntry | undefined> {
  if (!statSync(file, { throwIfNoEntry: false })?.isFile()) return undefined;
  const config = await readOne(file).catch(() => undefined);
  return config?.users?.findLast((entry) => entry.name === name)?.user ?? undefined;
}

async function readOne(file: string): Promise<z.output<typeof kubeconfigFile>> {
  let value: unknown;
  try {
    value = parse(decodeText(await readFile(file)), { logLevel: 'error', merge: true });
  } catch (error) {
    // A parser's message quotes the line, which may hold a token.
    const { code, linePos } = error as { code?: string; linePos?: { line: number }[] };
    if (code === 'ENOENT') return {};
    const place = linePos?.[0] ? `${file}:${linePos[0].line}` : file;
    throw invalidInput({ place, cause: `cannot be read as a kubeconfig (${code ?? 'not YAML'})` });
  }
  const parsed = kubeconfigFile.safeParse(value ?? {});
  if (parsed.success) return parsed.data;
  const problems = problemsOf(parsed.error, 'kubeconfig');
  throw invalidInput(...problems.map((problem) => ({ ...problem, place: `${file}: ${problem.place}` })));
}
