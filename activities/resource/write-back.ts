import { createHash } from 'node:crypto';
import { canonical, sameValue } from '../../model/canonical.js';
import { FIELD_MANAGER } from '../../model/names.js';
import { at, type Fields, type KubeObject } from '../../model/object.js';
import { timestamp } from '../../model/resource/conditions.js';
import { type Incarnation, type ResourceKind, resourceRef } from '../../model/resource/kind.js';
import type { ResourceEvent, WriteBack } from '../../model/resource/write-back.js';
import type { Dependencies } from '../dependencies.js';
import { isApiError } from '../kubernetes/api-error.js';
import type { Cluster } from '../kubernetes/cluster.js';
import { abortSignal } from '../lifecycle.js';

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
  const cluster = await deps.clusters.open(input.cluster);
  for (;;) {
    let live = await liveResource(cluster, kind, resource);
    if (!live) return;
    try {
      if (status) live = await writeStatus(cluster, live, status);
      for (const event of events) await publishEvent(cluster, live, event);
      if (release) await releaseFinalizer(cluster, live, kind.finalizer);
      return;
    } catch (error) {
      if (!isApiError(error, 'conflict', 'not-found')) throw error;
    }
  }
}

async function writeStatus(cluster: Cluster, live: KubeObject, status: Fields): Promise<KubeObject> {
  const generationOf = (of: unknown): number => at<number>(of, 'observedGeneration') ?? 0;
  // An attempt that timed out may arrive after its successor. A status restored from a backup may be ahead for good.
  const written = generationOf(live.status);
  const overtaken = written > generationOf(status) && written <= (live.metadata.generation ?? 0);
  if (overtaken || sameValue(live.status, status)) return live;
  return cluster.replace({ ...live, status }, { subresource: 'status', signal: abortSignal() });
}

async function publishEvent(cluster: Cluster, live: KubeObject, event: ResourceEvent): Promise<void> {
  const { name, namespace, uid } = live.metadata;
  const suffix = createHash('sha256')
    .update(canonical([uid, event]))
    .digest('hex')
    .slice(0, 16);
  const object = {
    apiVersion: 'v1',
    kind: 'Event',
    metadata: { name: `${name.slice(0, 200).replace(/[.-]+$/, '')}.${suffix}`, namespace },
    involvedObject: { apiVersion: live.apiVersion, kind: live.kind, name, namespace, uid },
    type: event.type,
    reason: event.reason,
    message: event.message,
    source: { component: FIELD_MANAGER },
    count: 1,
    firstTimestamp: timestamp(event.at),
    lastTimestamp: timestamp(event.at),
  };
  // A namespace that is being deleted takes no new Event, and waits for the finalizer that comes after this.
  await cluster.create(object, { signal: abortSignal() }).catch((error: unknown) => {
    if (!isApiError(error, 'already-exists', 'terminating', 'forbidden', 'quota')) throw error;
  });
}

async function releaseFinalizer(cluster: Cluster, live: KubeObject, finalizer: string): Promise<void> {
  const { finalizers = [], resourceVersion } = live.metadata;
  if (!finalizers.includes(finalizer)) return;
  const metadata = { resourceVersion, finalizers: finalizers.filter((other) => other !== finalizer) };
  await cluster.patch(live, { metadata }, { type: 'merge', signal: abortSignal() });
}
