import { setFlagsFromString } from 'node:v8';
import { FREE_KEYSPACES } from '../../activities/tenant/keyspaces.js';
import { currentRevision } from '../../activities/tenant/revisions.js';
import { settingsOf } from '../../activities/tenant/settings.js';
import { openWorkflows, OWNER } from '../../model/controller/kind.js';
import { canonical } from '../../model/data/canonical.js';
import { invalidInput, messageOf } from '../../model/failure.js';
import { healthOf } from '../../model/health/health.js';
import { ANNOTATIONS } from '../../model/kubernetes/names.js';
import { at, type KubeObject } from '../../model/kubernetes/object.js';
import { isOurs } from '../../model/plan/managed-fields.js';
import { quoted } from '../../model/run/messages.js';
import { POOL_CONFIG_MAP, TENANT, TENANT_LABELS, tenantTaskQueue } from '../../model/tenant/kind.js';
import { WORKLOAD_KINDS } from '../../model/tenant/objects.js';
import type { TenantSettings } from '../../model/tenant/settings.js';
import { otherCluster, PHASES } from '../../model/tenant/state.js';
import { readSecretFile } from '../../source/text.js';
import type { Host, Stop } from '../services.js';
import { observeSignaller, watchChildren } from '../watch/children.js';
import { keepWatching, KeyedQueue, startWatches, type WatchHost } from '../watch/host.js';
import { watchResources } from '../watch/resources.js';
import { limitedActivities } from './limit.js';
import { specOfResource } from './sealed-spec.js';

/** Each takes about a mebibyte. An idle tenant that has left the cache is replayed at its next reconcile. */
const CACHED_TENANTS = 300;
/** A task that finds no poll waiting is written to Temporal's database, and read back. */
const WORKFLOW_POLLS = 40;

/** Polls the tenants' own task queue, so that they never starve a deploy, and watches on their behalf. */
export async function tenants(host: Host): Promise<Stop | undefined> {
  const { deps, embedded } = host;
  if (!deps.config.tenants || embedded) return undefined;
  const settings = settingsOf(deps);
  const { cluster, namespaces, mirror } = settings;
  if (deps.clusters.route(cluster).taskQueue) {
    const fix = "move this section to the configuration of that queue's workers";
    throw invalidInput({
      place: 'tenants.cluster',
      cause: `${cluster} is served from another task queue`,
      fix,
    });
  }
  await checkTemplates(host, settings);
  if (mirror) await readSecretFile('tenants.mirror.urlFile', mirror.urlFile);

  // Where memory is plentiful, V8 lets a heap grow to four times what is live. Hundreds of cached tenants are live.
  setFlagsFromString('--heap-growing-percent=50');
  const taskQueue = tenantTaskQueue(host.taskQueue);
  await host.poll(taskQueue, {
    activities: await limitedActivities(host, settings),
    maxCachedWorkflows: CACHED_TENANTS,
    maxConcurrentWorkflowTaskPolls: WORKFLOW_POLLS,
  });
  await countByPhase(host, taskQueue);

  const accepts = ({ metadata }: KubeObject): boolean => !otherCluster(metadata.labels, cluster);
  const binding = { namespaces, accepts, specToSend: specOfResource.bind(undefined, deps) };
  return startWatches(host, settings, { kind: TENANT, taskQueue }, (watchHost) =>
    Promise.all([watchPools(watchHost, settings), host.watch && watchResources(watchHost, binding)]),
  );
}

/** Only a warning: the other pools, and every deletion, must still be served. A git remote is not asked this early. */
async function checkTemplates({ deps, log }: Host, { pools }: TenantSettings): Promise<void> {
  for (const pool of pools) {
    for (const each of [pool.template, pool.auditRotation]) {
      if (each === undefined || (typeof each === 'object' && 'git' in each)) continue;
      await currentRevision(deps, { ...pool, template: each }).catch((error: unknown) =>
        log.warn("a pool's template cannot be read", { pool: pool.name, error: messageOf(error) }),
      );
    }
  }
}

/** Asked of Temporal at each scrape, so every worker of a queue reports the same figures. */
async function countByPhase({ deps, registry, log }: Host, taskQueue: string): Promise<void> {
  if (!registry || !deps.searchAttributes) return;
  const { Gauge } = await import('prom-client');
  const open = openWorkflows(TENANT, taskQueue);
  const count = async (phase: string) => {
    const { count } = await deps.temporal.workflow.count(`${open} AND WindlassPhase = ${quoted(phase)}`);
    gauge.set({ phase }, count);
  };
  const gauge = new Gauge({
    name: 'windlass_tenants',
    help: 'Tenants, by phase.',
    labelNames: ['phase'],
    registers: [registry],
    async collect() {
      await Promise.all(PHASES.map(count)).catch((error: unknown) =>
        log.warn('tenants could not be counted', { error }),
      );
    },
  });
}

/** For this long, a new workload is taken to be awaited by the deploy that made it. */
const AWAITED_MS = 30_000;

const CONFIG_MAPS = { apiVersion: 'v1', kind: 'ConfigMap' };

const keyOf = ({ metadata }: KubeObject): string | undefined => metadata.labels?.[TENANT_LABELS.key];

/** A few watches signal the tenants that have reason to reconcile: no idle tenant polls. */
async function watchPools(host: WatchHost, { pools, keyspaces }: TenantSettings): Promise<void> {
  const withKeyspaces = Object.values(keyspaces ?? {});
  const namespaces = [...new Set(pools.map(({ namespace }) => namespace))];
  const queue = new KeyedQueue(host, host.gatherMs);
  const signalObserve = observeSignaller(host);

  const labelled = async (labelSelector: string, within: string[]): Promise<KubeObject[]> => {
    const cluster = await host.cluster();
    const list = (namespace: string) =>
      cluster.list({ ...CONFIG_MAPS, namespace, labelSelector, metadataOnly: true }, { signal: host.signal });
    return (await Promise.all(within.map(list))).flat();
  };
  const requeueHolders = async (within: string[], except = new Set<string | undefined>()): Promise<void> => {
    for (const reservation of await labelled(TENANT_LABELS.reservation, within)) {
      const id = reservation.metadata.annotations?.[OWNER.id];
      if (id && !except.has(keyOf(reservation))) signalObserve(id);
    }
  };
  /** A tenant reserves its name before it picks a keyspace, so those that wait are the reservations without one. */
  const requeueWaiting = async (): Promise<void> => {
    const claimed = await labelled(`${TENANT_LABELS.keyspace}=claimed`, withKeyspaces);
    await requeueHolders(namespaces, new Set(claimed.map(keyOf)));
  };
  const watchKeyspaces = (namespace: string): Promise<void> =>
    keepWatching(host, { ...FREE_KEYSPACES, namespace, metadataOnly: true }, ({ type }) => {
      if (type !== 'deleted') queue.add('keyspaces', requeueWaiting);
    });
  const watchLimit = (namespace: string): Promise<void> =>
    keepWatching(host, { ...CONFIG_MAPS, namespace, fieldSelector: `metadata.name=${POOL_CONFIG_MAP}` }, () =>
      queue.add(`pool ${namespace}`, () => requeueHolders([namespace])),
    );

  const digest = (workload: KubeObject): string =>
    canonical([
      workload.metadata.generation,
      healthOf(workload).state,
      at(workload, 'status', 'readyReplicas'),
    ]);
  const isAwaited = ({ metadata }: KubeObject): boolean =>
    metadata.generation === 1 &&
    metadata.managedFields?.some(isOurs) === true &&
    !metadata.annotations?.[ANNOTATIONS.wait] &&
    Date.now() - Date.parse(metadata.creationTimestamp ?? '') < AWAITED_MS;
  await Promise.all([
    watchChildren(host, { kinds: WORKLOAD_KINDS, namespaces, beyond: true, digest, isAwaited }),
    ...withKeyspaces.map(watchKeyspaces),
    ...namespaces.map(watchLimit),
  ]);
}
