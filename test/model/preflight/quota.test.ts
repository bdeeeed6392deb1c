import {
  claim,
  configMap,
  daemonSet,
  deployment,
  job,
  namespace,
  pod,
  service,
  statefulSet,
  type PodOverrides,
} from '../../support/objects.js';
import { changed, hook, node, object, table, unchanged, unverified } from './world.js';

const quota = (hard: object, used: object = {}, spec: object = {}) =>
  object('v1', 'ResourceQuota', 'team', { spec: { hard, ...spec }, status: { used } });
const cpu = (amount: string, more: PodOverrides = {}): PodOverrides => ({
  container: { resources: { requests: { cpu: amount } } },
  ...more,
});
const ONE_CPU = quota({ 'requests.cpu': '1' });
const api = (amount: string, replicas: number, more: PodOverrides = {}) =>
  deployment('api', cpu(amount, { replicas, ...more }));
const podsOfApi = (amount: string, count: number) =>
  Array.from({ length: count }, (_, index) =>
    pod(
      `api-h-${index}`,
      cpu(amount, {
        metadata: { ownerReferences: [{ kind: 'ReplicaSet', name: 'api-h', controller: true }] },
      }),
    ),
  ).map((each) => ({
    ...each,
    metadata: { ...each.metadata, labels: { app: 'api', 'pod-template-hash': 'h' } },
  }));
const needs = (amount: string) =>
  new RegExp(`^block ResourceQuota/shop/team allows .* the namespace needs ${amount}(,|;)`);
const running = [ONE_CPU, ...podsOfApi('500m', 2)];
const upgraded = (more: PodOverrides = {}) =>
  changed(api('500m', 2), api('500m', 2, { image: 'example.com/app:2', ...more }));
const init = (amount: string, more: object = {}) => ({
  name: `i${amount}`,
  resources: { requests: { cpu: amount } },
  ...more,
});
const database = statefulSet('db', { replicas: 3, spec: { volumeClaimTemplates: [claim('data')] } });
const refused = {
  object: configMap('b'),
  predicted: undefined,
  refusal: { reason: 'quota', message: 'exceeded quota' },
} as const;

table('quota', [
  [
    'a steady state above the quota blocks',
    { plan: [api('400m', 3)], live: [ONE_CPU] },
    /allows 1 of requests.cpu, .* needs 1200m, with Deployment\/shop\/api/,
  ],
  ['an exact fit passes', { plan: [api('0.1', 10)], live: [ONE_CPU] }],
  [
    "others' pods count",
    { plan: [api('500m', 1)], live: [ONE_CPU, pod('other', cpu('501m'))] },
    needs('1001m'),
  ],
  [
    'finished ones do not',
    { plan: [api('500m', 1)], live: [ONE_CPU, pod('other', cpu('1', { status: { phase: 'Succeeded' } }))] },
  ],
  [
    "a workload's own old pods are not counted twice, and its surge only warns",
    { plan: [upgraded()], live: running },
    /^warn .* steady state fits, but the rollout may need 1500m/,
  ],
  [
    'without a surge it passes',
    { plan: [upgraded({ spec: { strategy: { type: 'Recreate' } } })], live: running },
  ],
  [
    'what is pruned makes room, though only at the end',
    { plan: [deployment('next', cpu('1'))], prune: [api('500m', 2)], live: running },
    /^warn .* may need 2,/,
  ],
  [
    'a quota that this deploy raises counts as raised',
    { plan: [changed(ONE_CPU, quota({ 'requests.cpu': '2' })), api('1', 2)] },
  ],
  [
    'one that it lowers must still hold what runs',
    {
      plan: [changed(ONE_CPU, quota({ 'requests.cpu': '900m' })), unchanged(api('500m', 2))],
      live: podsOfApi('500m', 2),
    },
    needs('1'),
  ],
  [
    'a quota that others exceed does not stop a deploy that takes none of it',
    { plan: [configMap('a')], live: [ONE_CPU, pod('other', cpu('2'))] },
  ],
  [
    'a new quota in a new namespace counts',
    { plan: [namespace('shop'), unverified(ONE_CPU), unverified(api('1', 2))] },
    needs('2'),
  ],
  [
    'sidecars add up, and the largest init container counts',
    {
      plan: [
        api('100m', 1, {
          podSpec: { initContainers: [init('300m', { restartPolicy: 'Always' }), init('800m')] },
        }),
      ],
      live: [ONE_CPU],
    },
    needs('1100m'),
  ],
  [
    'a DaemonSet takes one pod per node',
    { plan: [daemonSet('agent', cpu('600m'))], live: [ONE_CPU, node('n2')] },
    needs('1200m'),
  ],
  [
    'a container that states no amount blocks',
    { plan: [deployment('api')], live: [ONE_CPU] },
    /^block Deployment\/shop\/api has a container "main" without requests.cpu/,
  ],
  [
    'a LimitRange of this deploy gives it one',
    {
      plan: [
        object('v1', 'LimitRange', 'l', { spec: { limits: [{ type: 'Container', default: { cpu: '2' } }] } }),
        deployment('api'),
      ],
      live: [ONE_CPU],
    },
    needs('2'),
  ],
  [
    'a quota of another scope does not apply',
    { plan: [api('1', 2)], live: [quota({ cpu: '1' }, {}, { scopes: ['Terminating'] })] },
  ],
  [
    "one for the pod's priority class does",
    {
      plan: [api('1', 2, { podSpec: { priorityClassName: 'high' } })],
      live: [
        quota(
          { cpu: '1' },
          {},
          {
            scopeSelector: {
              matchExpressions: [{ scopeName: 'PriorityClass', operator: 'In', values: ['high'] }],
            },
          },
        ),
      ],
    },
    needs('2'),
  ],
  [
    "a pre hook must fit beside today's pods",
    { plan: [hook(job('migrate', cpu('100m'))), unchanged(api('500m', 2))], live: running },
    /^block Job\/shop\/migrate cannot run/,
  ],
  [
    'on a first deploy it does',
    { plan: [hook(job('migrate', cpu('100m'))), api('500m', 2)], live: [ONE_CPU] },
  ],
  [
    'a post hook must fit beside the new ones',
    { plan: [hook(job('smoke', cpu('100m')), 'post'), api('500m', 2)], live: [ONE_CPU] },
    /^block Job\/shop\/smoke cannot run/,
  ],
  [
    'objects that each fit, but not together, block',
    { plan: [configMap('a'), configMap('b')], live: [quota({ configmaps: '2' }, { configmaps: '1' })] },
    needs('3'),
  ],
  [
    'an update takes no further object',
    {
      plan: [changed(configMap('a'), configMap('a'))],
      live: [quota({ configmaps: '1' }, { configmaps: '1' })],
    },
  ],
  [
    'a new quota counts the objects that are there',
    { plan: [quota({ 'count/configmaps': '1' }), configMap('a')], live: [configMap('b')] },
    needs('2'),
  ],
  [
    'node ports count',
    {
      plan: [service('s', { spec: { type: 'LoadBalancer' } })],
      live: [quota({ 'services.nodeports': '0' })],
    },
    needs('1'),
  ],
  [
    "a StatefulSet's claims count, less those that it has",
    { plan: [database], live: [quota({ 'requests.storage': '2Gi' }), claim('data-db-0')] },
    needs('3Gi'),
  ],
  [
    'a first release record takes a Secret',
    { plan: [configMap('a')], recorded: false, live: [quota({ secrets: '1' }, { secrets: '1' })] },
    /needs 2, with Release\/shop\/shop/,
  ],
  [
    'a later revision may take one',
    { plan: [configMap('a')], recorded: true, live: [quota({ secrets: '1' }, { secrets: '1' })] },
    /^warn .* may need 2, with Release\/shop\/shop/,
  ],
  [
    "the dry run's refusal blocks",
    { plan: [refused] },
    /^block ConfigMap\/shop\/b does not fit: exceeded quota/,
  ],
  [
    'unless this deploy raises the quota',
    { plan: [refused, changed(quota({ configmaps: '0' }), quota({ configmaps: '1' }))] },
  ],
  [
    "a custom resource's pods cannot be counted",
    { plan: [object('example.com/v1', 'Rollout', 'r', { spec: api('1', 1).spec })], live: [ONE_CPU] },
    /^warn .* without the new pods of Rollout/,
  ],
]);
