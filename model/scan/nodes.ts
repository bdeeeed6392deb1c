import { grouped } from '../data/keyed.js';
import { countOf } from '../health/verdict.js';
import { at, conditionOf, display, type KubeObject, type ObjectRef } from '../kubernetes/object.js';
import { parseQuantity } from '../kubernetes/quantity.js';
import { matchesSelector } from '../kubernetes/selector.js';
import { milliseconds } from '../text/duration.js';
import type { Inconsistency } from './scan.js';

export const CLAIM_KINDS = [
  { apiVersion: 'karpenter.sh/v1', kind: 'NodeClaim' },
  { apiVersion: 'karpenter.sh/v1alpha5', kind: 'Machine' },
] as const;

type ResourceList = Record<string, string | number>;

/** All that a scan keeps of a Node. A whole one, with its images and managed fields, is many times the size. */
export interface NodeFacts {
  ref: ObjectRef & { metadata: { uid?: string } };
  providerId?: string;
  deleting: boolean;
  capacity: ResourceList;
}

export interface ClaimFacts extends NodeFacts {
  initialized: boolean;
  requests: ResourceList;
}

export interface Fleet {
  nodes: NodeFacts[];
  claims: ClaimFacts[];
}

export function nodeFacts(node: KubeObject): NodeFacts {
  const { name, uid, deletionTimestamp } = node.metadata;
  return {
    ref: { apiVersion: node.apiVersion, kind: node.kind, metadata: { name, uid } },
    providerId: at(node, 'spec', 'providerID'),
    deleting: deletionTimestamp !== undefined,
    capacity: at(node, 'status', 'capacity') ?? {},
  };
}

export function claimFacts(claim: KubeObject): ClaimFacts {
  const initialized = conditionOf(claim, 'Initialized') ?? conditionOf(claim, 'MachineInitialized');
  return {
    ...nodeFacts(claim),
    providerId: at(claim, 'status', 'providerID'),
    initialized: initialized?.status === 'True',
    requests: at(claim, 'spec', 'resources', 'requests') ?? {},
  };
}

/** Each claim with the one Node that has its provider id. A claim with no id, no Node or several is left out. */
function pairsOf({ nodes, claims }: Fleet): { claim: ClaimFacts; node: NodeFacts }[] {
  const byId = grouped(nodes, ({ providerId }) => providerId ?? '');
  return claims.flatMap((claim) => {
    const same = claim.providerId ? byId.get(claim.providerId) : undefined;
    return same?.length === 1 ? [{ claim, node: same[0] }] : [];
  });
}

const LEAST_PERCENT = 90n;

/** Nodes that came up smaller than their claim promised, so that pods planned for them will not fit. */
export function misshapenNodes(fleet: Fleet): Inconsistency[] {
  return pairsOf(fleet)
    .filter(({ claim }) => claim.initialized && !claim.deleting)
    .flatMap(({ claim, node }) =>
      resourcesOf(claim).flatMap((resource): Inconsistency[] => {
        const message = shortfall(claim, node, resource);
        return message ? [{ check: 'NodeShape', object: claim.ref, subject: resource, message }] : [];
      }),
    );
}

/** A NodeClaim lists all that its instance type could offer, such as devices whose plugin nobody installed. */
function resourcesOf({ ref, capacity, requests }: ClaimFacts): string[] {
  return Object.keys(capacity).filter(
    (resource) => ref.kind === 'Machine' || parseQuantity(requests[resource]),
  );
}

function shortfall(claim: ClaimFacts, node: NodeFacts, resource: string): string | undefined {
  const expected = parseQuantity(claim.capacity[resource]);
  const found = parseQuantity(node.capacity[resource]);
  if (!expected || (found ?? 0n) * 100n >= expected * LEAST_PERCENT) return undefined;
  const opening = `expects ${claim.capacity[resource]} of ${resource}, and Node ${node.ref.metadata.name} has`;
  if (found === undefined) return `${opening} none`;
  // Rounded down, so that a finding never reads as 90%.
  return `${opening} ${node.capacity[resource]} (${Number((found * 1000n) / expected) / 10}%)`;
}

const DO_NOT_DISRUPT = 'karpenter.sh/do-not-disrupt';
const MARKS = [DO_NOT_DISRUPT, 'karpenter.sh/do-not-evict'];
/** Karpenter ignores anything else, such as `7d`. */
const GO_DURATION = /^\+?(\d+(\.\d+)?(ns|us|µs|ms|s|m|h))+$/;

/** By the name of a Node that must drain: what is being deleted. */
export type Drains = Map<string, NodeFacts['ref']>;

/** Karpenter deletes a claim and its Node together. That is one drain, and it is reported on the claim. */
export function drainsOf(fleet: Fleet): Drains {
  const drains: Drains = new Map();
  for (const { ref, deleting } of fleet.nodes) if (deleting) drains.set(ref.metadata.name, ref);
  for (const { claim, node } of pairsOf(fleet))
    if (claim.deleting) drains.set(node.ref.metadata.name, claim.ref);
  return drains;
}

/** One finding for each pod that holds up a drain. `budgets` are by namespace. Pods may come a page at a time. */
export function blockedDrains(
  drains: Drains,
  pods: KubeObject[],
  budgets: ReadonlyMap<string, KubeObject[]>,
  now: number,
): Inconsistency[] {
  return pods.flatMap((pod): Inconsistency[] => {
    const object = drains.get(at(pod, 'spec', 'nodeName') ?? '');
    if (!object || !mustBeEvicted(pod)) return [];
    const reason = markOn(pod, now) ?? budgetOver(pod, budgets.get(pod.metadata.namespace ?? '') ?? []);
    if (!reason) return [];
    const subject = display(pod);
    return [{ check: 'Termination', object, subject, message: `cannot drain: ${subject} ${reason}` }];
  });
}

function mustBeEvicted(pod: KubeObject): boolean {
  const { deletionTimestamp, ownerReferences = [], annotations = {} } = pod.metadata;
  const phase = at(pod, 'status', 'phase');
  if (deletionTimestamp || phase === 'Succeeded' || phase === 'Failed') return false;
  if ('kubernetes.io/config.mirror' in annotations) return false;
  return !ownerReferences.some(({ apiVersion, kind }) =>
    ['apps/v1 DaemonSet', 'v1 Node'].includes(`${apiVersion} ${kind}`),
  );
}

/** A duration counts from the pod's start, so all of it is still ahead of a pod that has not started. */
function markOn(pod: KubeObject, now: number): string | undefined {
  const { annotations = {} } = pod.metadata;
  const mark = MARKS.find((key) => annotations[key] === 'true');
  if (mark) return `is marked ${mark}`;
  const given = annotations[DO_NOT_DISRUPT] ?? '';
  if (!GO_DURATION.test(given)) return undefined;
  const started = Date.parse(at(pod, 'status', 'startTime') ?? '') || now;
  return started + milliseconds(given) > now
    ? `is marked ${DO_NOT_DISRUPT} for ${given} from its start`
    : undefined;
}

/** Follows the eviction API, which asks no budget about a pod that has not started. */
function budgetOver(pod: KubeObject, budgets: KubeObject[]): string | undefined {
  if (at(pod, 'status', 'phase') === 'Pending') return undefined;
  const covering = budgets.filter((each) =>
    matchesSelector(at(each, 'spec', 'selector'), pod.metadata.labels),
  );
  const names = covering.map(display).join(' and ');
  if (covering.length > 1) return `is covered by ${names}, and a pod with several budgets cannot be evicted`;
  const [budget] = covering;
  return budget && !allowsEviction(budget, pod)
    ? `is covered by ${names}, which has no disruption left`
    : undefined;
}

function allowsEviction(budget: KubeObject, pod: KubeObject): boolean {
  if (countOf(budget, 'disruptionsAllowed') > 0) return true;
  if (conditionOf(pod, 'Ready')?.status === 'True') return false;
  if (at(budget, 'spec', 'unhealthyPodEvictionPolicy') === 'AlwaysAllow') return true;
  const desired = countOf(budget, 'desiredHealthy');
  return desired > 0 && countOf(budget, 'currentHealthy') >= desired;
}
