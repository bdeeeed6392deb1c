// A destroy or a forget erases the record, and leaves its place in line twice: in the cluster, where runs of any Temporal find it,
// and in Temporal, where it outlasts the release's namespace.
import { jsonIn } from '../../model/data/json.js';
import { ANNOTATIONS, LABELS } from '../../model/kubernetes/names.js';
import type { KubeObject, ObjectRef } from '../../model/kubernetes/object.js';
import type { Plan } from '../../model/plan/plan.js';
import { isOlder, type Tombstone, tombstone } from '../../model/release/order.js';
import type { RecordState } from '../../model/release/protocol.js';
import { releaseKey } from '../../model/release/release.js';
import type { Dependencies } from '../dependencies.js';
import { isApiError, unlessForbidden } from '../kubernetes/api-error.js';
import type { Cluster } from '../kubernetes/cluster.js';
import type { Execution } from './lease.js';
import { unlessMissing } from './peers.js';

const LEASE = { apiVersion: 'coordination.k8s.io/v1', kind: 'Lease' };
const KEPT_MS = 30 * 24 * 3600_000;

/** A record that the plan knows has the last destroy among its landed claims, or something newer. */
export async function tombstoneFor(
  { deps, plan, cluster }: Execution,
  record: RecordState | undefined,
): Promise<Tombstone | undefined> {
  if (plan.origin !== 'request' || (record && record.uid === (plan.recordUid ?? record.uid)))
    return undefined;
  const [ours, anyones] = await Promise.all([
    readFromTemporal(deps, plan),
    cluster.get(leaseOf(plan)).catch(unlessForbidden).then(tombstoneIn),
  ]);
  return anyones && isNews(anyones, ours) ? anyones : ours;
}

export async function leaveTombstone({ deps, plan, cluster }: Execution): Promise<void> {
  if (plan.origin !== 'request') return;
  const left = { claim: plan.claim, recordUid: plan.recordUid };
  await Promise.all([
    leaveInTemporal(deps, plan, left),
    leaveInCluster(cluster, plan, left).catch(unlessRefused),
  ]);
}

const isNews = (next: Tombstone, last: Tombstone | undefined): boolean =>
  !last || isOlder(last.claim, next.claim);

/** In Temporal it is the result of a workflow with this id. Unlike a list, a read by id never lags. */
const workflowIdOf = ({ clusterId, release }: Plan): string =>
  `destroyed:${clusterId}:${releaseKey(release)}`;

async function readFromTemporal({ temporal }: Dependencies, plan: Plan): Promise<Tombstone | undefined> {
  const run = await temporal.workflow.getHandle(workflowIdOf(plan)).describe().catch(unlessMissing);
  // The record is erased only after its tombstone is complete.
  if (run?.status.name !== 'COMPLETED') return undefined;
  return tombstone.safeParse(await temporal.workflow.getHandle(run.workflowId, run.runId).result()).data;
}

async function leaveInTemporal(deps: Dependencies, plan: Plan, left: Tombstone): Promise<void> {
  if (!isNews(left, await readFromTemporal(deps, plan))) return;
  await deps.temporal.workflow.execute('releaseDestroyed', {
    workflowId: workflowIdOf(plan),
    taskQueue: deps.taskQueue,
    args: [left],
    workflowIdConflictPolicy: 'TERMINATE_EXISTING',
    workflowExecutionTimeout: '1m',
  });
}

function leaseOf({ release }: Plan): ObjectRef {
  return { ...LEASE, metadata: { name: `windlass-tombstone.${release.name}`, namespace: release.namespace } };
}

function tombstoneIn(lease: KubeObject | undefined): Tombstone | undefined {
  return tombstone.safeParse(jsonIn(lease?.metadata.annotations?.[ANNOTATIONS.tombstone] ?? '')).data;
}

/** By compare-and-swap, so that a stalled request cannot put an older destroy in the place of a newer one. */
async function leaveInCluster(cluster: Cluster, plan: Plan, left: Tombstone): Promise<void> {
  const ref = leaseOf(plan);
  const last = await cluster.get(ref);
  if (!isNews(left, tombstoneIn(last))) return;
  const metadata = {
    ...ref.metadata,
    resourceVersion: last?.metadata.resourceVersion,
    labels: { [LABELS.destroyed]: 'true' },
    annotations: { [ANNOTATIONS.tombstone]: JSON.stringify(left) },
  };
  try {
    await cluster[last ? 'replace' : 'create']({ ...ref, metadata });
  } catch (error) {
    if (!isApiError(error, 'conflict', 'already-exists')) throw error;
    return leaveInCluster(cluster, plan, left);
  }
  await sweep(cluster, plan);
}

/** Or a namespace with a release for each pull request would fill up with them. */
async function sweep(cluster: Cluster, { release: { namespace }, claim }: Plan): Promise<void> {
  const leases = await cluster.list({ ...LEASE, namespace, labelSelector: LABELS.destroyed });
  for (const lease of leases) {
    const { uid, resourceVersion } = lease.metadata;
    if ((tombstoneIn(lease)?.claim.startedAt ?? Infinity) < claim.startedAt - KEPT_MS)
      await cluster.delete(lease, { uid, resourceVersion });
  }
}

/** The namespace may be going, or the account may have no right to Leases. Neither undoes the destroy. */
function unlessRefused(error: unknown): void {
  if (!isApiError(error) || error.retryable) throw error;
}
