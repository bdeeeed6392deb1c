import { z } from 'zod';
import { WindlassError } from '../../model/failure.js';
import { type Access, pemOf } from './access.js';
import { runCredentialProgram } from './credential-program.js';
import type { ExecEntry } from './kubeconfig.js';

const execCredential = z.object({
  status: z
    .object({
      token: z.string().nullish(),
      clientCertificateData: z.string().nullish(),
      clientKeyData: z.string().nullish(),
      expirationTimestamp: z.string().nullish(),
    })
    .refine((status) => status.token || (status.clientCertificateData && status.clientKeyData)),
});

/** Runs a credential plugin, without a terminal. Its output is a credential, so no error quotes it. */
export async function runExecPlugin(
  exec: ExecEntry,
  access: Access,
  timeoutMs: number,
): Promise<z.output<typeof execCredential>['status']> {
  const spec = { interactive: false, cluster: exec.provideClusterInfo ? clusterInfo(access) : undefined };
  const env = {
    ...Object.fromEntries((exec.env ?? []).map(({ name, value }) => [name, value])),
    KUBERNETES_EXEC_INFO: JSON.stringify({ apiVersion: exec.apiVersion, kind: 'ExecCredential', spec }),
  };
  const run = await runCredentialProgram(exec.command, exec.args ?? [], { env, timeoutMs });
  const plugin = `the credential plugin ${exec.command} of context "${access.context}"`;
  if (run.code === 'ENOENT') {
    throw new WindlassError('ToolMissing', `${plugin} is not installed. ${exec.installHint ?? ''}`.trim());
  }
  if (run.timedOut) throw new WindlassError('Unreachable', `${plugin} did not answer in time`);
  if (run.code === 'EACCES') throw new WindlassError('ToolMissing', `${plugin} cannot be started (EACCES)`);
  if (run.exitCode !== 0) {
    const ending = run.exitCode === undefined ? (run.code ?? 'it was killed') : `exit code ${run.exitCode}`;
    throw new WindlassError('Unreachable', `${plugin} failed: ${run.stderr.trim().slice(-1000) || ending}`);
  }
  try {
    return execCredential.parse(JSON.parse(run.stdout)).status;
  } catch {
    throw new WindlassError('Refused', `${plugin} printed no ExecCredential with a token or a certificate`);
  }
}

function clusterInfo({ cluster }: Access) {
  const authority = pemOf(cluster['certificate-authority-data'], cluster['certificate-authority']);
  return {
    server: cluster.server,
    'tls-server-name': cluster['tls-server-name'],
    'insecure-skip-tls-verify': cluster['insecure-skip-tls-verify'],
    'certificate-authority-data': authority && Buffer.from(authority).toString('base64'),
    'proxy-url': cluster['proxy-url'],
    config: cluster.extensions?.find(({ name }) => name === 'client.authentication.k8s.io/exec')?.extension,
  };
}
