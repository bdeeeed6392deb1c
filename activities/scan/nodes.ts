import { grouped, memoised } from '../../model/data/keyed.js';
import type { KubeObject } from '../../model/kubernetes/object.js';
import {
  blockedDrains,
  CLAIM_KINDS,
  claimFacts,
  drainsOf,
  type Fleet,
  misshapenNodes,
  nodeFacts,
} from '../../model/scan/nodes.js';
import type { Inconsistency } from '../../model/scan/scan.js';
import type { Cluster } from '../kubernetes/cluster.js';
import type { ListQuery } from '../kubernetes/requests.js';

/** An API server without an index by Node reads every pod for each such list, so many drains share one pass. */
const MOST_LISTS_BY_NODE = 5;

/** The checks of Nodes and claims, which share one reading of both. */
export function nodeChecks(
  cluster: Cluster,
  signal: AbortSignal,
): Record<'NodeShape' | 'Termination', () => Promise<Inconsistency[]>> {
  async function collect<T>(query: ListQuery, keep: (page: KubeObject[]) => T[]): Promise<T[]> {
    const kept: T[][] = [];
    for await (const page of cluster.pages(query, { signal })) kept.push(keep(page));
    return kept.flat();
  }

  async function readClaims(type: (typeof CLAIM_KINDS)[number]): Promise<Fleet['claims']> {
    const served = await cluster.discovery.resource(type.apiVersion, type.kind);
    return served ? collect(type, (page) => page.map(claimFacts)) : [];
  }

  async function readFleet(): Promise<Fleet> {
    const [nodes, ...claims] = await Promise.all([
      collect({ apiVersion: 'v1', kind: 'Node' }, (page) => page.map(nodeFacts)),
      ...CLAIM_KINDS.map(readClaims),
    ]);
    return { nodes, claims: claims.flat() };
  }

  const fleet = memoised(readFleet);
  return {
    NodeShape: async () => misshapenNodes(await fleet()),

    async Termination() {
      const drains = drainsOf(await fleet());
      if (drains.size === 0) return [];
      const all = await cluster.list({ apiVersion: 'policy/v1', kind: 'PodDisruptionBudget' }, { signal });
      const budgets = grouped(all, ({ metadata }) => metadata.namespace ?? '');
      const selectors =
        drains.size > MOST_LISTS_BY_NODE
          ? [undefined]
          : [...drains.keys()].map((name) => `spec.nodeName=${name}`);
      const blockedAmong = (fieldSelector?: string) =>
        collect({ apiVersion: 'v1', kind: 'Pod', fieldSelector }, (pods) =>
          blockedDrains(drains, pods, budgets, Date.now()),
        );
      return (await Promise.all(selectors.map(blockedAmong))).flat();
    },
  };
}
