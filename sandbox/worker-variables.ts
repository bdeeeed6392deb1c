import { matchesGlob } from '../model/text/patterns.js';

/** What a worker with the default file has a use for. */
const NEEDED = [
  'PATH HOME TMPDIR TZ LANG LC_* XDG_* NODE_OPTIONS WINDLASS_*',
  'HTTP_PROXY HTTPS_PROXY ALL_PROXY NO_PROXY SSL_CERT_FILE SSL_CERT_DIR NODE_EXTRA_CA_CERTS',
  // Where the logins for charts and images are.
  'DOCKER_CONFIG HELM_CONFIG_HOME HELM_REGISTRY_CONFIG HELM_REPOSITORY_CONFIG',
  // To fetch a tool.
  'CONDA* MAMBA* *_CA_BUNDLE',
].flatMap((line) => line.split(' '));

/** Those of another Temporal would switch TLS on, and a worker never calls a Windlass server. */
const WITHHELD = ['TEMPORAL_*', 'WINDLASS_TOKEN'];

/** The variables of the user's shell that the sandbox's worker gets. A file of the user's own may need any of them. */
export function workerVariables(shell: NodeJS.ProcessEnv, hasOwnConfig: boolean): NodeJS.ProcessEnv {
  const store = shell.WINDLASS_STORE?.startsWith('s3://') ? ['AWS_*'] : [];
  const needed = hasOwnConfig ? ['*'] : [...NEEDED, ...store];
  const isAmong = (patterns: string[], name: string): boolean =>
    patterns.some((pattern) => matchesGlob(pattern, name.toUpperCase()));
  return Object.fromEntries(
    Object.entries(shell).filter(([name]) => isAmong(needed, name) && !isAmong(WITHHELD, name)),
  );
}
