import { Context } from '@temporalio/activity';
import { invalidInput } from '../../model/failure.js';
import { tenantTaskQueue } from '../../model/tenant/kind.js';
import { recordNamespaceOf, type SettingsView, type TenantSettings } from '../../model/tenant/settings.js';
import type { Dependencies } from '../dependencies.js';
import type { Cluster } from '../kubernetes/cluster.js';

/** The worker's `tenants` section, with its cluster settled. */
export function settingsOf({ config, clusters }: Dependencies): TenantSettings & { cluster: string } {
  if (!config.tenants) {
    const fix = 'add that section, and start tenants on the task queue whose name ends in "-tenants"';
    throw invalidInput({ place: 'tenants', cause: "is missing from this worker's configuration", fix });
  }
  return { ...config.tenants, cluster: clusters.route(config.tenants.cluster).cluster };
}

export function openTenantCluster(deps: Dependencies): Promise<Cluster> {
  return deps.clusters.open(settingsOf(deps).cluster);
}

export function readTenantSettings(deps: Dependencies): SettingsView {
  const { cluster, deleteGrace, retry, observeEvery, quietPeriod, historyEvents, ...rest } = settingsOf(deps);
  const pools = rest.pools.map(({ name, namespace, version, minReplicas, auditRotation }) => ({
    ...{ name, namespace, version, minReplicas },
    audits: auditRotation !== undefined,
  }));
  // A workflow must not judge this itself: under replay it is told the replayer's queue.
  const { taskQueue } = Context.current().info;
  return {
    moveTo: taskQueue.endsWith(tenantTaskQueue('')) ? undefined : tenantTaskQueue(taskQueue),
    ...{ cluster, pools, deleteGrace, retry, observeEvery, quietPeriod, historyEvents },
    mirrors: rest.mirror !== undefined,
    searchAttributes: deps.searchAttributes,
    home: rest.keyspaces ? undefined : recordNamespaceOf(rest),
    notifies: deps.config.notifications !== undefined,
    largestBatch: Math.ceil(deps.config.maxActivities / 4),
    currentSteps: true,
    servers: deps.clusters.policy(cluster, 'request').servers,
  };
}
