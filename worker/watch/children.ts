import type { WatchEvent } from '../../activities/kubernetes/watch.js';
import { signalIfRunning } from '../../client/addresses.js';
import { identity, type KubeObject } from '../../model/kubernetes/object.js';
import { nameInWorkflowId, OWNER } from '../../model/controller/kind.js';
import { RESOURCE_MESSAGES } from '../../model/controller/messages.js';
import { keepWatching, KeyedQueue, type WatchHost } from './host.js';

export interface Children {
  kinds: { apiVersion: string; kind: string }[];
  /** All, if left out. */
  namespaces?: string[];
  /** Also watch every other namespace, if the worker may. */
  beyond?: boolean;
  /** What of an object matters to its owner. A change that leaves this alone sends nothing. */
  digest(object: KubeObject): string;
}

/** A function that asks a workflow to reconcile. Calls for one workflow are gathered into one signal. */
export function observeSignaller(host: WatchHost): (workflowId: string) => void {
  const { temporal, kind, taskQueue } = host;
  const queue = new KeyedQueue(host, host.gatherMs);
  return (id) =>
    queue.add(id, () =>
      signalIfRunning(temporal, { ...nameInWorkflowId(id), kind, taskQueue }, RESOURCE_MESSAGES.observe),
    );
}

/** One watch per kind serves all owners, so an idle one costs nothing. Objects are found by their `ownerMarks`. */
export async function watchChildren(host: WatchHost, children: Children): Promise<void> {
  const { kinds, namespaces = [undefined], beyond } = children;
  const owner = host.kind;
  const signalObserve = observeSignaller(host);
  const seen = new Map<string, { id: string; digest: string }>();
  const labelSelector = `${OWNER.type}=${owner.workflowType}`;

  const onChange = ({ type, object }: WatchEvent): void => {
    const before = seen.get(identity(object));
    const id = before?.id ?? object.metadata.annotations?.[OWNER.id];
    if (!id?.startsWith(`${owner.idPrefix}:`)) return;
    const digest = type === 'deleted' ? undefined : children.digest(object);
    if (digest === undefined) seen.delete(identity(object));
    else seen.set(identity(object), { id, digest });
    if (digest !== before?.digest) signalObserve(id);
  };
  const fieldSelector = namespaces.map((namespace) => `metadata.namespace!=${namespace}`).join();
  const scopes = [...namespaces.map((namespace) => ({ namespace })), ...(beyond ? [{ fieldSelector }] : [])];
  const watches = kinds.flatMap((kind) =>
    scopes.map((scope) =>
      keepWatching(host, { ...kind, ...scope, labelSelector }, onChange, {
        optional: 'fieldSelector' in scope,
      }),
    ),
  );
  await Promise.all(watches);
}
