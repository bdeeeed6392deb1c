import { EventEmitter, once } from 'node:events';
import { guardedWrite } from '../../activities/controller/guarded-write.js';
import type { WatchEvent } from '../../activities/kubernetes/watch.js';
import { signalIfRunning, signalOrStart } from '../../client/addresses.js';
import { canonical } from '../../model/data/canonical.js';
import { at, type Fields, type KubeObject } from '../../model/kubernetes/object.js';
import {
  nameInWorkflowId,
  openWorkflows,
  type ResourceName,
  workflowIdOf,
} from '../../model/controller/kind.js';
import {
  type ApplyMessage,
  type DeleteMessage,
  FORCE_DELETE,
  RESOURCE_MESSAGES,
} from '../../model/controller/messages.js';
import { keepWatching, KeyedQueue, type WatchHost } from './host.js';

export interface Binding {
  /** The namespaces whose resources count. All, if left out. */
  namespaces?: string[];
  /** For a kind whose workflows are named for their cluster too. */
  cluster?: string;
  /** False for a resource that is somebody else's. It gets no finalizer, no workflow and no deletion. */
  accepts?(resource: KubeObject): boolean;
}

const TAKEN_UP_WITHIN_MS = 5000;

const nameOf = ({ metadata }: KubeObject, { cluster }: Binding): ResourceName => ({
  namespace: metadata.namespace ?? '',
  name: metadata.name,
  ...(cluster && { cluster }),
});

const forced = ({ metadata }: KubeObject): boolean => metadata.annotations?.[FORCE_DELETE] === 'true';

/** All that a workflow cares about. Our own writes of the status change none of it. */
function digest(object: KubeObject): string {
  const { generation, labels, finalizers, deletionTimestamp } = object.metadata;
  return canonical([generation, labels, finalizers, deletionTimestamp, forced(object)]);
}

/**
 * Turns each change of a custom resource into a signal to its workflow, whose input is `{ namespace, name }`.
 * Workflows drop duplicates, so any number of workers may run this, and each start sends everything again.
 */
export async function watchResources(host: WatchHost, binding: Binding): Promise<void> {
  const { temporal, kind, taskQueue } = host;
  const { namespaces = [undefined] } = binding;
  const queue = new KeyedQueue(host);
  const statuses = new EventEmitter();
  const seen = new Map<string, { id: string; digest: string }>();

  const onChange = (change: WatchEvent): void => {
    const { object } = change;
    const uid = object.metadata.uid ?? '';
    if (object.status || change.type === 'deleted') statuses.emit(uid);
    if (change.type === 'deleted') seen.delete(uid);
    else if (seen.get(uid)?.digest === digest(object)) return;
    else seen.set(uid, { id: workflowIdOf(kind, nameOf(object, binding)), digest: digest(object) });
    queue.add(uid, () => passOn(uid, change));
  };

  /**
   * A new resource keeps its place in the queue until it has a status. So a burst is begun only as fast as the workers
   * take it up: thousands of workflows that all wait for their next task would push each other out of the cache.
   */
  const passOn = async (uid: string, change: WatchEvent): Promise<void> => {
    const { status, metadata } = change.object;
    const starts = !status && !metadata.deletionTimestamp && metadata.finalizers?.includes(kind.finalizer);
    const signal = AbortSignal.timeout(TAKEN_UP_WITHIN_MS);
    const takenUp =
      starts && change.type !== 'deleted' && once(statuses, uid, { signal }).catch(() => undefined);
    await signalWorkflow(host, binding, change);
    await takenUp;
  };

  /**
   * A resource that vanished while no worker watched has left no event, so its workflow is asked to observe.
   * Temporal's list lags, which only delays that: the workflow asks the cluster, and does so every `observeEvery`.
   */
  const sweep = async (): Promise<void> => {
    const present = new Set([...seen.values()].map(({ id }) => id));
    const query = openWorkflows(kind, taskQueue);
    for await (const { workflowId, memo } of temporal.workflow.list({ query })) {
      const name = { ...nameInWorkflowId(workflowId), cluster: binding.cluster };
      if (memo?.watched && !present.has(workflowIdOf(kind, name)))
        await signalIfRunning(temporal, { ...name, kind, taskQueue }, RESOURCE_MESSAGES.observe);
    }
  };

  const watchIn = (namespace?: string): Promise<void> =>
    keepWatching(host, { apiVersion: kind.apiVersion, kind: kind.kind, namespace }, onChange, {
      onSynced: () => queue.add('sweep', sweep),
    });
  await Promise.all(namespaces.map(watchIn));
}

async function signalWorkflow(
  host: WatchHost,
  binding: Binding,
  { type, object }: WatchEvent,
): Promise<void> {
  const { temporal, kind, taskQueue } = host;
  const { uid = '', generation = 1, resourceVersion = '', labels, deletionTimestamp } = object.metadata;
  const to = { ...nameOf(object, binding), kind, taskQueue };
  const held = type !== 'deleted' && object.metadata.finalizers?.includes(kind.finalizer);
  const address = { uid, generation, resource: { resourceVersion } };
  const apply: ApplyMessage = { ...address, labels, spec: at<Fields>(object, 'spec') ?? {} };
  const remove: DeleteMessage = { ...address, force: forced(object) };
  const send = (signal: string, message: ApplyMessage | DeleteMessage): Promise<unknown> =>
    signalOrStart(temporal, to, [signal, message], { watched: true });

  if (binding.accepts?.(object) === false) {
    // If it was ours until now, its workflow must hear that it no longer is.
    if (held) await signalIfRunning(temporal, to, RESOURCE_MESSAGES.apply, apply);
  } else if (type === 'deleted' || deletionTimestamp) {
    if (held) await send(RESOURCE_MESSAGES.delete, remove);
    else await signalIfRunning(temporal, to, RESOURCE_MESSAGES.delete, remove);
  } else if (held) {
    await send(RESOURCE_MESSAGES.apply, apply);
  } else {
    // The duty to clean up is recorded before anything is created. The write comes back as a change.
    await holdFinalizer(host, object, kind.finalizer);
  }
}

async function holdFinalizer(host: WatchHost, resource: KubeObject, finalizer: string): Promise<void> {
  const decide = ({ metadata: { deletionTimestamp, finalizers = [] } }: KubeObject) =>
    deletionTimestamp || finalizers.includes(finalizer)
      ? undefined
      : { patch: { metadata: { finalizers: [...finalizers, finalizer] } } };
  await guardedWrite(await host.cluster(), resource, decide, host.signal);
}
