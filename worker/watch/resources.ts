import { EventEmitter, once } from 'node:events';
import { setTimeout as sleep } from 'node:timers/promises';
import { guardedWrite } from '../../activities/controller/guarded-write.js';
import type { WatchEvent } from '../../activities/kubernetes/watch.js';
import { signalIfRunning, signalOrStart } from '../../client/addresses.js';
import { canonical } from '../../model/data/canonical.js';
import { at, type Fields, type KubeObject } from '../../model/kubernetes/object.js';
import {
  nameInWorkflowId,
  openWorkflows,
  type ResourceName,
  resourceRef,
  workflowIdOf,
} from '../../model/controller/kind.js';
import {
  type ApplyMessage,
  type DeleteMessage,
  FORCE_DELETE,
  RESOURCE_MESSAGES,
} from '../../model/controller/messages.js';
import { milliseconds } from '../../model/text/duration.js';
import { keepWatching, KeyedQueue, type WatchHost } from './host.js';

export interface Binding {
  /** The namespaces whose resources count. All, if left out. */
  namespaces?: string[];
  /** For a kind whose workflows are named for their cluster too. */
  cluster?: string;
  /** False for a resource that is somebody else's. It gets no finalizer, no workflow and no deletion. */
  accepts?(resource: KubeObject): boolean;
  /** What history gets in place of the message's spec, for a kind whose spec may hold a secret. */
  specToSend?(name: ResourceName, message: ApplyMessage): Fields;
}

interface OpenWorkflow {
  name: ResourceName;
  /** A resource started it. */
  watched: boolean;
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
 * A resource whose workflow is gone is sent again within the longest pause of `retry`.
 */
export async function watchResources(host: WatchHost, binding: Binding): Promise<void> {
  const { temporal, kind, taskQueue } = host;
  const { namespaces = [undefined] } = binding;
  const queue = new KeyedQueue(host);
  const statuses = new EventEmitter();
  const seen = new Map<string, { name: ResourceName; digest: string; ours: boolean }>();

  const onChange = (change: WatchEvent): void => {
    const { object } = change;
    const uid = object.metadata.uid ?? '';
    if (object.status || change.type === 'deleted') statuses.emit(uid);
    const ours = binding.accepts?.(object) !== false;
    if (change.type === 'deleted') seen.delete(uid);
    else if (seen.get(uid)?.digest === digest(object)) return;
    else seen.set(uid, { name: nameOf(object, binding), digest: digest(object), ours });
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

  /** Temporal's list lags, which only delays what follows from it, or repeats a signal. */
  const listOpen = async (): Promise<Map<string, OpenWorkflow>> => {
    const open = new Map<string, OpenWorkflow>();
    for await (const { workflowId, memo } of temporal.workflow.list({
      query: openWorkflows(kind, taskQueue),
    })) {
      const name = { ...nameInWorkflowId(workflowId), cluster: binding.cluster };
      open.set(workflowIdOf(kind, name), { name, watched: !!memo?.watched });
    }
    return open;
  };

  /** A resource that vanished while no worker watched has left no event, so its workflow is asked to observe. */
  const sweep = async (): Promise<void> => {
    const open = await listOpen();
    for (const { name } of seen.values()) open.delete(workflowIdOf(kind, name));
    for (const { name, watched } of open.values())
      if (watched) await signalIfRunning(temporal, { ...name, kind, taskQueue }, RESOURCE_MESSAGES.observe);
  };

  /** A workflow that was terminated, or lost with Temporal's data, leaves no event either. */
  const revive = async (): Promise<void> => {
    const open = await listOpen();
    for (const [uid, { name, ours }] of seen)
      if (ours && !open.has(workflowIdOf(kind, name)) && !queue.has(uid))
        queue.add(uid, async () => {
          const object = await (await host.cluster()).get(resourceRef(kind, name), { signal: host.signal });
          if (object) await passOn(uid, { type: 'modified', object });
        });
  };
  const keepReviving = async (): Promise<void> => {
    const { retry, signal } = host;
    while (await sleep(milliseconds(retry.maximum), true, { signal }).catch(() => false))
      queue.add('revive', revive);
  };

  const watchIn = (namespace?: string): Promise<void> =>
    keepWatching(host, { apiVersion: kind.apiVersion, kind: kind.kind, namespace }, onChange, {
      onSynced: () => queue.add('sweep', sweep),
    });
  await Promise.all([keepReviving(), ...namespaces.map(watchIn)]);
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
  const given: ApplyMessage = { ...address, labels, spec: at<Fields>(object, 'spec') ?? {} };
  const apply = (): ApplyMessage => ({ ...given, spec: binding.specToSend?.(to, given) ?? given.spec });
  const remove: DeleteMessage = { ...address, force: forced(object) };
  const send = (signal: string, message: ApplyMessage | DeleteMessage): Promise<unknown> =>
    signalOrStart(temporal, to, [signal, message], { watched: true });

  if (binding.accepts?.(object) === false) {
    // If it was ours until now, its workflow must hear that it no longer is.
    if (held) await signalIfRunning(temporal, to, RESOURCE_MESSAGES.apply, apply());
  } else if (type === 'deleted' || deletionTimestamp) {
    if (held) await send(RESOURCE_MESSAGES.delete, remove);
    else await signalIfRunning(temporal, to, RESOURCE_MESSAGES.delete, remove);
  } else if (held) {
    await send(RESOURCE_MESSAGES.apply, apply());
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
