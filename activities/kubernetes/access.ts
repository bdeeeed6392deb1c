import { existsSync, readFileSync } from 'node:fs';
import { isIPv6 } from 'node:net';
import { join } from 'node:path';
import { invalidInput } from '../../model/failure.js';
import { listed } from '../../model/text/words.js';
import { decodeLossy } from '../../source/text.js';
import { readKubeconfig, type ServerEntry, type UserEntry, type UserOrigin } from './kubeconfig.js';

export const SERVICE_ACCOUNT_FOLDER = '/var/run/secrets/kubernetes.io/serviceaccount';

/** Where one cluster is and who we are there, in the kubeconfig's own terms. */
export interface Access {
  context: string;
  /** The context's default namespace, if it sets one. */
  namespace?: string;
  cluster: ServerEntry & { server: string };
  user: UserEntry;
  userOrigin?: UserOrigin;
}

export async function contextAccess(paths?: string, wanted?: string): Promise<Access> {
  const config = await readKubeconfig(paths);
  const place = config.files.join(', ');
  const name = wanted ?? config.currentContext;
  const context = name === undefined ? undefined : config.contexts.get(name);
  if (name === undefined || !context) {
    const known = [...config.contexts.keys()];
    throw invalidInput({
      place,
      cause: name === undefined ? 'no current context is set' : `there is no context "${name}"`,
      fix:
        known.length > 0 ? `name one of: ${listed(known)}` : 'set KUBECONFIG, or run `windlass sandbox up`',
    });
  }
  const cluster = config.clusters.get(context.cluster ?? '');
  const server = cluster?.server?.includes('://') ? cluster.server : `https://${cluster?.server ?? ''}`;
  if (!/^https?:/.test(server) || !URL.canParse(server)) {
    throw invalidInput({ place, cause: `context "${name}" names no cluster with an http(s) server address` });
  }
  const entry = config.users.get(context.user ?? '');
  if (context.user && !entry)
    throw invalidInput({ place, cause: `context "${name}" names the missing user "${context.user}"` });
  return {
    context: name,
    namespace: context.namespace || undefined,
    cluster: { ...cluster, server: server.replace(/\/+$/, '') },
    user: entry?.user ?? {},
    userOrigin: entry?.origin,
  };
}

/** What the kubelet gives a pod: two variables, and a folder with a token that it rotates. */
export function podAccess(folder: string): Access {
  const { KUBERNETES_SERVICE_HOST: host, KUBERNETES_SERVICE_PORT: port = '443' } = process.env;
  const tokenFile = join(folder, 'token');
  if (!host || !existsSync(tokenFile)) {
    throw invalidInput({
      place: 'inCluster',
      cause: host ? `${tokenFile} is missing` : 'KUBERNETES_SERVICE_HOST is not set',
      fix: 'run in a pod that mounts its ServiceAccount token, or use a kubeconfig',
    });
  }
  const namespaceFile = join(folder, 'namespace');
  return {
    context: 'in-cluster',
    namespace: existsSync(namespaceFile) ? readFileSync(namespaceFile, 'utf8').trim() : undefined,
    cluster: {
      server: `https://${isIPv6(host) ? `[${host}]` : host}:${port}`,
      'certificate-authority': join(folder, 'ca.crt'),
    },
    user: { tokenFile },
  };
}

/** `namespace/name` is a ServiceAccount; anything else is a user's name. It replaces the context's own `as`. */
export function impersonating(access: Access, subject: string): Access {
  const as = subject.replace(/^([a-z0-9-]+)\/([a-z0-9.-]+)$/, 'system:serviceaccount:$1:$2');
  const cleared = { 'as-uid': undefined, 'as-groups': undefined, 'as-user-extra': undefined };
  return { ...access, user: { ...access.user, ...cleared, as } };
}

export function impersonationHeaders({ user }: Access): Record<string, string | string[]> {
  const headers: Record<string, string | string[]> = {};
  if (user.as) headers['impersonate-user'] = user.as;
  if (user['as-uid']) headers['impersonate-uid'] = user['as-uid'];
  if (user['as-groups']) headers['impersonate-group'] = user['as-groups'];
  for (const [key, values] of Object.entries(user['as-user-extra'] ?? {})) {
    headers[`impersonate-extra-${encodeURIComponent(key)}`] = values;
  }
  return headers;
}

export function kubeconfigOf({ context: name, cluster, user, namespace }: Access): string {
  const contexts = [{ name, context: { cluster: name, user: name, namespace } }];
  const entries = { clusters: [{ name, cluster }], users: [{ name, user }], contexts };
  return JSON.stringify({ apiVersion: 'v1', kind: 'Config', 'current-context': name, ...entries });
}

/** A kubeconfig gives each certificate and key either inline, in base64, or as a file. */
export function pemOf(data?: string | null, file?: string | null): string | undefined {
  if (data) return Buffer.from(data, 'base64').toString();
  return file ? readNamedFile(file) : undefined;
}

export function readNamedFile(file: string): string {
  try {
    return decodeLossy(readFileSync(file));
  } catch (error) {
    const cause = `the cluster's credentials name this file, which cannot be read (${(error as NodeJS.ErrnoException).code})`;
    throw invalidInput({ place: file, cause });
  }
}
