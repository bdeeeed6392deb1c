import { accountFor, type ClusterConfig, policyFor, type WorkerConfig } from '../model/settings/worker.js';
import { WindlassError, invalidInput } from '../model/failure.js';
import { listed, nearest } from '../model/text/words.js';
import type { EnvVars } from '../store/home.js';
import type { WorkerClusters } from './dependencies.js';
import { Connections, listContexts } from './kubernetes/connect.js';
import type { Terminal } from './kubernetes/exec-plugin.js';

interface Known {
  clusters: Map<string, ClusterConfig>;
  current?: string;
}

/** The clusters of a worker that polls `taskQueue`. A configuration that gives no access to one is refused here. */
export async function openClusters(
  config: WorkerConfig,
  taskQueue: string,
  env: EnvVars,
  terminal?: Terminal,
): Promise<WorkerClusters> {
  const isElsewhere = (cluster: ClusterConfig) => (cluster.taskQueue ?? taskQueue) !== taskQueue;
  const { clusters, current } = config.clusters
    ? await configured(config.clusters, isElsewhere, env)
    : await discovered(env);
  const names = [...clusters.keys()];
  const fallback = config.defaultCluster ?? current;
  const connections = new Connections(terminal);

  function find(name: string, place = 'cluster'): ClusterConfig {
    const found = clusters.get(name);
    if (found) return found;
    const guess = nearest(name, names);
    const cause = `this worker knows no cluster or context ${JSON.stringify(name)}`;
    throw invalidInput({
      place,
      cause: guess ? `${cause}; did you mean "${guess}"?` : cause,
      fix: choices(names),
    });
  }
  if (config.defaultCluster) find(config.defaultCluster, 'defaultCluster');

  return {
    list: () => names.map((name) => ({ name, default: name === fallback })),

    route(name = fallback) {
      if (name === undefined) {
        const cause = 'none was named, and the worker has no default cluster or current context';
        throw invalidInput({ place: 'cluster', cause, fix: choices(names) });
      }
      const found = find(name);
      return isElsewhere(found) ? { cluster: name, taskQueue: found.taskQueue } : { cluster: name };
    },

    async open(name, namespace) {
      const found = find(name);
      if (isElsewhere(found)) {
        throw new WindlassError(
          'PolicyDenied',
          `${name} is served only from the task queue ${found.taskQueue}`,
        );
      }
      const { inCluster, context = name, kubeconfig = env.KUBECONFIG } = found;
      const own = await connections.get(inCluster ? { inCluster } : { kubeconfig, context });
      const account = accountFor(found, namespace);
      return account ? own.as(account) : own;
    },

    policy: (name, origin) => policyFor(config, find(name), origin),
  };
}

function choices(names: string[]): string {
  return names.length > 0
    ? `name one of: ${listed(names, 20)}`
    : 'set KUBECONFIG, or try "windlass sandbox up" for a local cluster';
}

async function configured(
  given: Record<string, ClusterConfig>,
  isElsewhere: (cluster: ClusterConfig) => boolean,
  env: EnvVars,
): Promise<Known> {
  const clusters = new Map(Object.entries(given));
  for (const [name, cluster] of clusters) {
    if (!isElsewhere(cluster)) await checkAccess(name, cluster, env);
  }
  return { clusters, current: clusters.size === 1 ? [...clusters.keys()][0] : undefined };
}

async function checkAccess(name: string, cluster: ClusterConfig, env: EnvVars): Promise<void> {
  if (cluster.inCluster) {
    if (env.KUBERNETES_SERVICE_HOST) return;
    throw invalidInput({
      place: `clusters.${name}.inCluster`,
      cause: 'this worker is not in a pod: KUBERNETES_SERVICE_HOST is not set',
      fix: 'name a kubeconfig "context" instead',
    });
  }
  const { context = name, kubeconfig = env.KUBECONFIG } = cluster;
  const known = (await listContexts(kubeconfig)).names;
  if (known.includes(context)) return;
  const cause = `the kubeconfig has no context ${JSON.stringify(context)}`;
  throw invalidInput({ place: `clusters.${name}.context`, cause, fix: choices(known) });
}

async function discovered(env: EnvVars): Promise<Known> {
  const { names, current } = await listContexts(env.KUBECONFIG);
  if (names.length === 0 && env.KUBERNETES_SERVICE_HOST) {
    return { clusters: new Map([['in-cluster', { inCluster: true }]]), current: 'in-cluster' };
  }
  return { clusters: new Map(names.map((name) => [name, {}])), current };
}
