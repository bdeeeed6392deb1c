import { writeFile } from 'node:fs/promises';
import type { Credentials } from './credentials.js';

/** One context for each cluster, under the cluster's name. The first is the current one. */
export async function writeKubeconfig(
  file: string,
  clusters: { name: string; server: string }[],
  { tls, token }: Credentials,
): Promise<void> {
  const authority = Buffer.from(tls.ca).toString('base64');
  const config = {
    apiVersion: 'v1',
    kind: 'Config',
    'current-context': clusters[0]?.name,
    clusters: clusters.map(({ name, server }) => ({
      name,
      cluster: { server, 'certificate-authority-data': authority },
    })),
    contexts: clusters.map(({ name }) => ({ name, context: { cluster: name, user: 'sandbox-admin' } })),
    users: [{ name: 'sandbox-admin', user: { token } }],
  };
  await writeFile(file, `${JSON.stringify(config, null, 2)}\n`, { mode: 0o600 });
}
