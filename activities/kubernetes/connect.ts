import { contextAccess, podAccess, SERVICE_ACCOUNT_FOLDER } from './access.js';
import { Cluster } from './cluster.js';
import type { Terminal } from './exec-plugin.js';
import { kubeconfigStamp, readKubeconfig } from './kubeconfig.js';
import { Requester } from './requester.js';
import { DEFAULT_TUNING, type Tuning } from './tuning.js';

export interface ClusterOptions {
  /** A path, or several as in KUBECONFIG. By default KUBECONFIG, else ~/.kube/config. */
  kubeconfig?: string;
  /** By default the current one. */
  context?: string;
  /** Use the pod's ServiceAccount. A string is the folder where it is mounted, if not the usual one. */
  inCluster?: boolean | string;
  tuning?: Partial<Tuning>;
}

/** Reads the settings. The first request opens the connection. */
export async function connect(options: ClusterOptions = {}, terminal?: Terminal): Promise<Cluster> {
  const { kubeconfig, context, inCluster, tuning } = options;
  const access = inCluster
    ? podAccess(inCluster === true ? SERVICE_ACCOUNT_FOLDER : inCluster)
    : await contextAccess(kubeconfig, context);
  return new Cluster(access, new Requester(access, { ...DEFAULT_TUNING, ...tuning }, terminal));
}

/** Empty when there is no kubeconfig. */
export async function listContexts(kubeconfig?: string): Promise<{ current?: string; names: string[] }> {
  const { currentContext, contexts } = await readKubeconfig(kubeconfig);
  return { current: currentContext, names: [...contexts.keys()] };
}

/** Keeps one `Cluster` for each set of options, and makes a new one when the kubeconfig has changed. */
export class Connections {
  private readonly kept = new Map<string, { stamp: string; cluster: Promise<Cluster> }>();

  constructor(private readonly terminal?: Terminal) {}

  get(options: ClusterOptions = {}): Promise<Cluster> {
    const key = JSON.stringify(options);
    const stamp = options.inCluster ? '' : kubeconfigStamp(options.kubeconfig);
    const kept = this.kept.get(key);
    if (kept?.stamp === stamp) return kept.cluster;
    // The old one is left to those who hold it. Its connections close once they are idle.
    const cluster = connect(options, this.terminal);
    this.kept.set(key, { stamp, cluster });
    cluster.catch(() => this.kept.delete(key));
    return cluster;
  }
}
