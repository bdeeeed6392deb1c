import { canonical, sameValue, sha256Hex } from '../../model/data/canonical.js';
import { FOLLOWER } from '../../model/follow/resource.js';
import { WindlassError } from '../../model/failure.js';
import { at, type Fields, type KubeObject, refTo } from '../../model/kubernetes/object.js';
import { REGISTRY } from '../../model/registry/resource.js';
import { eventAbout, type ResourceEvent, type WriteBack } from '../../model/controller/status.js';
import { type Incarnation, type ResourceKind, resourceRef } from '../../model/controller/kind.js';
import { TENANT } from '../../model/tenant/kind.js';
import type { Dependencies } from '../dependencies.js';
import { isApiError } from '../kubernetes/api-error.js';
import type { Cluster } from '../kubernetes/cluster.js';
import { abortSignal } from '../lifecycle.js';
import { type GuardedWrite, guardedWrite } from './guarded-write.js';

/** Undefined if the resource is gone, even where another has taken its name. */
export async function liveResource(
  cluster: Cluster,
  kind: ResourceKind,
  resource: Incarnation,
): Promise<KubeObject | undefined> {
  const live = await cluster.get(resourceRef(kind, resource), { signal: abortSignal() });
  return live?.metadata.uid === resource.uid ? live : undefined;
}

export async function writeBack(deps: Dependencies, input: WriteBack & { cluster: string }): Promise<void> {
  const { kind, resource, status, events = [], release } = input;
  // Any workflow can schedule this, and no policy stands between it and the cluster.
  if (![TENANT, REGISTRY, FOLLOWER].some((ours) => sameValue(ours, kind)))
    throw new WindlassError(
      'PolicyDenied',
      'a status is written only to a TenantCluster, an MCPRegistry or a GitFollower',
    );
  const cluster = await deps.clusters.open(input.cluster);
  const found = await liveResource(cluster, kind, resource);
  if (!found) return;
  const signal = abortSignal();
  const decide = (live: KubeObject) => status && statusWrite(live, status);
  const written = await guardedWrite(cluster, found, decide, signal).catch((error: unknown) => {
    // A last status that the cluster refuses must not keep the resource from going.
    if (release && isApiError(error, 'invalid', 'forbidden', 'denied', 'not-found')) return found;
    throw error;
  });
  if (!written) return;
  for (const event of events) await publishEvent(cluster, written, event);
  if (release) await guardedWrite(cluster, written, (live) => finalizerRelease(live, kind.finalizer), signal);
}

function statusWrite(live: KubeObject, status: Fields): GuardedWrite | undefined {
  const generationOf = (of: unknown): number => at<number>(of, 'observedGeneration') ?? 0;
  // An attempt that timed out may arrive after its successor. A status restored from a backup may be ahead for good.
  const written = generationOf(live.status);
  const overtaken = written > generationOf(status) && written <= (live.metadata.generation ?? 0);
  return overtaken || sameValue(live.status, status) ? undefined : { status };
}

async function publishEvent(cluster: Cluster, live: KubeObject, event: ResourceEvent): Promise<void> {
  const { name, namespace, uid } = live.metadata;
  const suffix = sha256Hex(canonical([uid, event])).slice(0, 16);
  const ref = refTo('v1', 'Event', `${name.slice(0, 200).replace(/[.-]+$/, '')}.${suffix}`, namespace);
  // A namespace that is being deleted takes no new Event, and waits for the finalizer that comes after this.
  await cluster
    .create({ ...ref, ...eventAbout(live, event) }, { signal: abortSignal() })
    .catch((error: unknown) => {
      if (!isApiError(error, 'already-exists', 'not-found', 'terminating', 'forbidden', 'denied', 'quota'))
        throw error;
    });
}

function finalizerRelease({ metadata }: KubeObject, finalizer: string): GuardedWrite | undefined {
  const { finalizers = [], deletionTimestamp } = metadata;
  // On a resource that is not being deleted, the watch would put it back, and start its workflow again.
  if (!deletionTimestamp || !finalizers.includes(finalizer)) return undefined;
  return { patch: { metadata: { finalizers: finalizers.filter((other) => other !== finalizer) } } };
}
