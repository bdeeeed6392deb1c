import { type Caller, callerOf } from '../../model/access/attestation.js';
import { covers, EVERYWHERE } from '../../model/access/coverage.js';
import { checkScope } from '../../model/access/scope.js';
import { WindlassError } from '../../model/failure.js';
import { confined, type Mandate } from '../../model/follow/mandate.js';
import { at } from '../../model/kubernetes/object.js';
import { installedCharts } from '../../model/release/inventory.js';
import type { Release } from '../../model/release/release.js';
import { nextRevision, withUnfinished } from '../../model/release/revisions.js';
import type { Origin } from '../../model/settings/policy.js';
import type { Dependencies } from '../dependencies.js';
import { isInstalled, listRevisions } from '../helm/storage.js';
import type { Cluster } from '../kubernetes/cluster.js';
import { readInventory, readRecord } from '../release/record.js';
import { withSops } from '../sops/program.js';
import { lastRender } from './chart-revisions.js';
import type { ChartRelease, ClusterFacts, RenderHost } from './renderer.js';

export interface HostOptions {
  runId: string;
  origin: Origin;
  follower?: Mandate;
  caller?: Caller;
  signal?: AbortSignal;
}

/** Renders with the worker's tools, settings and clusters. */
export function workerHost(deps: Dependencies, options: HostOptions): RenderHost {
  const { runId, origin, follower, signal } = options;
  const caller = callerOf(options);
  const facts = async (name: string, release: Release): Promise<ClusterFacts> => {
    checkScope(caller, { cluster: name, release });
    const cluster = await deps.clusters.open(name, release.namespace);
    const [version, record] = await Promise.all([cluster.version({ signal }), readRecord(cluster, release)]);
    const inventory = await readInventory(cluster, record);
    const charts = installedCharts(inventory);
    const ofHelm = (chart: ChartRelease): Promise<number> => {
      if (chart.adopting) checkScope(caller, { cluster: name, release: chart });
      return helmRevision(cluster, chart);
    };
    return {
      cluster: name,
      inventory,
      kubeVersion: version.gitVersion,
      apiVersions: () => cluster.discovery.refresh().then(() => cluster.discovery.names()),
      hasChart: async (chart) => charts.has(chart.name) || (await ofHelm(chart)) > 0,
      revisionOf: async (chart) =>
        Math.max(
          nextRevision(record && { revisions: withUnfinished(record.head) }),
          (await ofHelm(chart)) + 1,
        ),
      lastRender: (chart) => lastRender(cluster, record, chart),
      discovery: cluster.discovery,
      access: async () =>
        checkedAccess(
          await cluster.kubeconfigFor(release.namespace),
          confined(deps.clusters.policy(name, origin), follower).namespaces !== undefined ||
            (caller !== undefined && !covers(caller.scope, { cluster: name, namespace: EVERYWHERE })),
        ),
    };
  };
  return {
    ...withSops({
      settings: deps.config.render,
      home: deps.home,
      findTool: (name) => deps.findTool(name),
      signal,
    }),
    policy: (name) => deps.clusters.policy(name, origin),
    runId,
    facts,
  };
}

/** Helm's last revision of a chart that is adopted, or 0. To adopt what Helm has installed is to upgrade it. */
async function helmRevision(cluster: Cluster, { name, namespace, adopting }: ChartRelease): Promise<number> {
  if (!adopting) return 0;
  const stored = await listRevisions(cluster, { name, namespace });
  const worked = stored.some(({ status }) => status === 'deployed' || status === 'superseded');
  return worked && isInstalled(stored) ? (stored.at(-1)?.number ?? 0) : 0;
}

/** With the worker's own credentials, a chart could copy any Secret into a namespace that its author may read. */
function checkedAccess(kubeconfig: string, isBounded: boolean): string {
  const actingAs = at<string>(JSON.parse(kubeconfig), 'users', 0, 'user', 'as');
  if (!isBounded || actingAs?.startsWith('system:serviceaccount:')) return kubeconfig;
  const message =
    'the chart uses "lookup", which a policy or a grant that limits namespaces allows only under a ServiceAccount';
  throw new WindlassError(
    'PolicyDenied',
    `${message}: set "impersonate" for the cluster in the worker's configuration`,
  );
}
