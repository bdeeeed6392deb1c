import { expect, test } from 'vitest';
import { display } from '../../../model/kubernetes/object.js';
import { blockedDrains, claimFacts, drainsOf, nodeFacts } from '../../../model/scan/nodes.js';
import { claim, node } from './fleet.js';

const NOW = Date.parse('2026-01-01T12:00:00Z');

function pod(metadata: object = {}, { phase = 'Running', ready = 'True', nodeName = 'a' } = {}): any {
  return {
    apiVersion: 'v1',
    kind: 'Pod',
    metadata: { name: 'web', namespace: 'shop', labels: { app: 'web' }, ...metadata },
    spec: { nodeName },
    status: { phase, startTime: '2026-01-01T10:00:00Z', conditions: [{ type: 'Ready', status: ready }] },
  };
}

function budget(spec: object = {}, status: object = {}, name = 'web'): any {
  return {
    apiVersion: 'policy/v1',
    kind: 'PodDisruptionBudget',
    metadata: { name, namespace: 'shop' },
    spec: { selector: { matchLabels: { app: 'web' } }, ...spec },
    status: { disruptionsAllowed: 0, currentHealthy: 1, desiredHealthy: 2, ...status },
  };
}

function messages(subject: any, budgets: any[]): string[] {
  const drains = drainsOf({ nodes: [node('a', { deleting: true }), node('b')].map(nodeFacts), claims: [] });
  return blockedDrains(drains, [subject], new Map([['shop', budgets]]), NOW).map(({ message }) => message);
}

const unready = pod({}, { ready: 'False' });
const open = { disruptionsAllowed: 1 };
const always = { unhealthyPodEvictionPolicy: 'AlwaysAllow' };
const marked = { annotations: { 'karpenter.sh/do-not-disrupt': 'true' } };
const markedFor = (value: string) => pod({ annotations: { 'karpenter.sh/do-not-disrupt': value } });
const spent = 'is covered by PodDisruptionBudget/shop/web, which has no disruption left';

test.each([
  ['a budget with no disruption left', pod(), [budget()], spent],
  ['a budget with an empty selector', pod(), [budget({ selector: {} })], spent],
  ['a budget of too few healthy pods, for an unready pod', unready, [budget()], spent],
  ['AlwaysAllow, for a ready pod', pod(), [budget(always)], spent],
  [
    'two budgets that both have room',
    unready,
    [budget(always, open), budget(always, open, 'all')],
    'is covered by PodDisruptionBudget/shop/web and PodDisruptionBudget/shop/all, and a pod with several budgets cannot be evicted',
  ],
  ['do-not-disrupt', pod(marked), [], 'is marked karpenter.sh/do-not-disrupt'],
  [
    'a duration that has not passed',
    markedFor('2h30m'),
    [],
    'is marked karpenter.sh/do-not-disrupt for 2h30m from its start',
  ],
  [
    'do-not-evict',
    pod({ annotations: { 'karpenter.sh/do-not-evict': 'true' } }),
    [],
    'is marked karpenter.sh/do-not-evict',
  ],
])('a drain is blocked by %s', (_title, subject, budgets, reason) => {
  expect(messages(subject, budgets)).toEqual([`cannot drain: Pod/shop/web ${reason}`]);
});

test.each([
  ['a budget with room', pod(), [budget({}, open)]],
  ['a budget of other pods', pod({ labels: { app: 'db' } }), [budget()]],
  ['a budget of another namespace', pod({ namespace: 'other' }), [budget()]],
  ['a budget without a selector', pod(), [budget({ selector: undefined })]],
  ['AlwaysAllow, for an unready pod', unready, [budget(always)]],
  ['a budget that is met, for an unready pod', unready, [budget({}, { currentHealthy: 2 })]],
  ['a budget, for a pod that has not started', pod({}, { phase: 'Pending' }), [budget()]],
  ['a mark that says false', pod({ annotations: { 'karpenter.sh/do-not-disrupt': 'false' } }), []],
  ['a duration that has passed', markedFor('90m'), []],
  ['a duration that Karpenter does not read', markedFor('7d'), []],
  ['a pod on another Node', pod(marked, { nodeName: 'b' }), [budget()]],
  [
    "a DaemonSet's pod",
    pod({ ...marked, ownerReferences: [{ apiVersion: 'apps/v1', kind: 'DaemonSet' }] }),
    [budget()],
  ],
  [
    'a pod that its Node owns',
    pod({ ...marked, ownerReferences: [{ apiVersion: 'v1', kind: 'Node' }] }),
    [budget()],
  ],
  ['a mirror pod', pod({ annotations: { 'kubernetes.io/config.mirror': 'x' } }), [budget()]],
  ['a pod that succeeded', pod(marked, { phase: 'Succeeded' }), [budget()]],
  ['a pod that failed', pod(marked, { phase: 'Failed' }), [budget()]],
  ['a terminating pod', pod({ ...marked, deletionTimestamp: '2026-01-01T00:00:00Z' }), [budget()]],
])('a drain is not blocked by %s', (_title, subject, budgets) => {
  expect(messages(subject, budgets)).toEqual([]);
});

test('a drain belongs to the claim that is being deleted, or else to the Node', () => {
  const deleting = true;
  const nodes = [node('both', { deleting }), node('claim'), node('node', { deleting }), node('neither')];
  const claims = [
    claim('both', { deleting }),
    claim('claim', { deleting, kind: 'Machine' }),
    claim('node'),
    claim('neither'),
    claim('gone', { deleting }),
  ];
  const drains = drainsOf({ nodes: nodes.map(nodeFacts), claims: claims.map(claimFacts) });
  expect([...drains.values()].map(display).sort()).toEqual(['Machine/claim', 'Node/node', 'NodeClaim/both']);
});
