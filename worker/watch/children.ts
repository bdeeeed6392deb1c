import { LRUCache } from 'lru-cache';
import type { ListQuery } from '../../activities/kubernetes/requests.js';
import type { WatchEvent } from '../../activities/kubernetes/watch.js';
import { signalIfRunning } from '../../client/addresses.js';
import { healthOf } from '../../model/health/health.js';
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
  /** Whether its owner follows it anyway, so that it has nothing to learn until the object has first been healthy. */
  isAwaited?(object: KubeObject): boolean;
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
  const seen = new Map<string, { id: string; digest: string; starting: boolean }>();
  /** What comes back after a deletion may have been put back by anyone. */
  const missed = new LRUCache<string, true>({ max: 10_000 });
  const labelSelector = `${OWNER.type}=${owner.workflowType}`;

  const onChange = ({ type, object }: WatchEvent, isLive: boolean): void => {
    const before = seen.get(identity(object));
    const id = before?.id ?? object.metadata.annotations?.[OWNER.id];
    if (!id?.startsWith(`${owner.idPrefix}:`)) return;
    if (type === 'deleted') {
      seen.delete(identity(object));
      missed.set(identity(object), true);
      return before && signalObserve(id);
    }
    const isNew = before?.starting ?? (isLive && !missed.has(identity(object)));
    const [digest, quiet] = [children.digest(object), isNew && children.isAwaited?.(object) === true];
    seen.set(identity(object), { id, digest, starting: quiet && healthOf(object).state !== 'healthy' });
    if (digest !== before?.digest && !quiet) signalObserve(id);
  };
  const fieldSelector = namespaces.map((namespace) => `metadata.namespace!=${namespace}`).join();
  const scopes = [...namespaces.map((namespace) => ({ namespace })), ...(beyond ? [{ fieldSelector }] : [])];
  const watchIn = (query: ListQuery): Promise<void> => {
    let isLive = false;
    const options = { onSynced: () => (isLive = true), optional: 'fieldSelector' in query };
    return keepWatching(host, query, (change) => onChange(change, isLive), options);
  };
  await Promise.all(
    kinds.flatMap((kind) => scopes.map((scope) => watchIn({ ...kind, ...scope, labelSelector }))),
  );
}
