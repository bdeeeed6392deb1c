import { grouped } from '../../model/data/keyed.js';
import { isMounting } from '../../model/health/pod-trouble.js';
import { byOwner, type RootCause, rootCausesOf, currentPods, hasPods } from '../../model/health/revision.js';
import { at, identity, type KubeObject } from '../../model/kubernetes/object.js';
import { formatSelector, type LabelSelector } from '../../model/kubernetes/selector.js';
import type { Cluster } from '../kubernetes/cluster.js';
import type { ListQuery } from '../kubernetes/requests.js';
import type { WatchEvent } from '../kubernetes/watch.js';
import { subscribe } from './informer.js';
import type { Observed } from './observe.js';
import type { WatchScope } from './watch-scope.js';

/** A workload's pods of the current revision, and those of them that are in trouble. */
export interface PodsOf {
  pods: KubeObject[];
  causes: RootCause[];
}

/** Watches the pods of the workloads that are not yet healthy, and finds those in trouble. */
export class TroubleWatch {
  private readonly children = new Map<string, KubeObject>();
  private readonly events = new Map<string, KubeObject>();
  private readonly followed = new Set<Observed>();
  private readonly asked = new Set<string>();

  constructor(
    private readonly cluster: Cluster,
    private readonly scope: WatchScope,
  ) {}

  observe(pending: readonly Observed[]): Map<Observed, PodsOf> {
    const workloads = pending.flatMap((entry) =>
      entry.live && hasPods(entry.live) ? [[entry, entry.live] as const] : [],
    );
    const fresh = workloads.filter(([entry]) => !this.followed.has(entry));
    for (const [entry] of fresh) this.followed.add(entry);
    for (const query of podQueries(fresh.map(([, live]) => live))) this.follow(query, this.children);
    const owned = byOwner(this.children.values());
    const events = [...this.events.values()];
    const found = new Map<Observed, PodsOf>();
    for (const [entry, live] of workloads) {
      const pods = currentPods(live, owned);
      const causes = rootCausesOf(live, owned, events).filter(
        ({ kind }) => !entry.patient || kind !== 'missing-secret',
      );
      if (pods.some(isMounting)) this.followEvents(live, 'FailedMount');
      if (causes.some(({ kind }) => kind === 'pull')) this.followEvents(live, 'BackOff', 'Pulling');
      found.set(entry, { pods, causes });
    }
    return found;
  }

  private followEvents({ metadata: { namespace } }: KubeObject, ...reasons: string[]): void {
    for (const reason of reasons)
      this.follow(
        { apiVersion: 'v1', kind: 'Event', namespace, fieldSelector: `reason=${reason}` },
        this.events,
      );
  }

  private follow(query: ListQuery, into: Map<string, KubeObject>): void {
    const key = JSON.stringify(query);
    if (this.asked.has(key)) return;
    this.asked.add(key);
    const onChange = ({ type, object }: WatchEvent) => {
      if (type === 'deleted') into.delete(identity(object));
      else into.set(identity(object), object);
      this.scope.wake();
    };
    // Without permission to see pods the wait is still right, only slower to fail.
    subscribe(this.cluster, query, { onChange, onRefused: () => undefined }, this.scope.signal);
  }
}

/** Up to this many workloads of a namespace are followed by their own selectors; more share one query. */
const BY_SELECTOR = 3;

/** The fewest queries that return the pods and ReplicaSets of these workloads, without reading a namespace for one. */
export function podQueries(workloads: readonly KubeObject[]): ListQuery[] {
  const owners = workloads.filter(({ kind }) => kind !== 'Pod');
  const byNamespace = grouped(owners, ({ metadata }) => metadata.namespace ?? '');
  const queries = new Map<string, ListQuery>();
  for (const owner of owners) {
    const { namespace } = owner.metadata;
    const selector = at<LabelSelector>(owner, 'spec', 'selector');
    const isFew = (byNamespace.get(namespace ?? '')?.length ?? 0) <= BY_SELECTOR;
    const labelSelector = selector && isFew ? formatSelector(selector) : undefined;
    const add = (apiVersion: string, kind: string) =>
      queries.set(`${kind}/${namespace}/${labelSelector}`, { apiVersion, kind, namespace, labelSelector });
    add('v1', 'Pod');
    if (owner.kind === 'Deployment') add('apps/v1', 'ReplicaSet');
  }
  return [...queries.values()];
}
