import { claim, deployment, statefulSet } from '../../support/objects.js';
import { node, object, table, type Row } from './world.js';

const mounts = (claimName: string) => ({ volumes: [{ name: 'data', persistentVolumeClaim: { claimName } }] });
const api = (podSpec: Record<string, unknown>) => deployment('api', { podSpec });
const NEEDS = [
  [{ serviceAccountName: 'x' }, object('v1', 'ServiceAccount', 'x')],
  [mounts('x'), claim('x')],
  [{ priorityClassName: 'x' }, object('scheduling.k8s.io/v1', 'PriorityClass', 'x')],
  [{ runtimeClassName: 'x' }, object('node.k8s.io/v1', 'RuntimeClass', 'x')],
] as const;
const fast = claim('data', { spec: { storageClassName: 'fast' } });
const database = statefulSet('db', {
  podSpec: mounts('placeholder'),
  spec: { volumeClaimTemplates: [claim('data')] },
});
const requests = (cpu: string) => deployment('api', { container: { resources: { requests: { cpu } } } });
const onArm = api({ nodeSelector: { 'kubernetes.io/arch': 'arm64' } });

table('other-references', [
  ...NEEDS.flatMap(([podSpec, needed]): Row[] => [
    [
      `a missing ${needed.kind} blocks`,
      { plan: [api(podSpec)] },
      new RegExp(`^block .* needs ${needed.kind}/.*x, which does not exist`),
    ],
    [
      `a ${needed.kind} that is pruned blocks`,
      { plan: [api(podSpec)], prune: [needed] },
      /^block .* this deploy prunes/,
    ],
    [`a ${needed.kind} in the cluster passes`, { plan: [api(podSpec)], live: [needed] }],
    [`a ${needed.kind} in the bundle passes`, { plan: [api(podSpec), needed] }],
  ]),
  [
    'a claim that is being deleted blocks',
    { plan: [api(mounts('x'))], live: [claim('x', { metadata: { deletionTimestamp: 'now' } })] },
    /^block .* is being deleted/,
  ],
  ['a claim that a StatefulSet of the bundle makes passes', { plan: [api(mounts('data-db-0')), database] }],
  ['one beyond its replicas blocks', { plan: [api(mounts('data-db-1')), database] }, /^block/],
  [
    'a missing StorageClass warns',
    { plan: [fast] },
    /^warn PersistentVolumeClaim\/shop\/data .* StorageClass\/fast/,
  ],
  [
    'also in a claim template',
    { plan: [statefulSet('db', { spec: { volumeClaimTemplates: [fast] } })] },
    /^warn StatefulSet/,
  ],
  ['one in the bundle passes', { plan: [fast, object('storage.k8s.io/v1', 'StorageClass', 'fast')] }],
  ['a selector that no node matches warns', { plan: [onArm] }, /^warn .* that no node matches/],
  [
    'so do taints on all that match',
    {
      plan: [onArm],
      live: [node('n2', 'arm64', { spec: { taints: [{ key: 'arm', effect: 'NoSchedule' }] } })],
    },
    /^warn .* tolerates none/,
  ],
  [
    'requests that fit no node warn',
    { plan: [requests('4001m')] },
    /^warn .* requests cpu 4001m, which fits no node/,
  ],
  ['those that just fit pass', { plan: [requests('4')] }],
]);

const mount = (name: string, mountPath: string) => ({ name, mountPath });
const volumes = [{ name: 'cache' }, { name: 'logs' }];
const container = (fields: Record<string, unknown>) =>
  deployment('api', { podSpec: { volumes }, container: fields });
const unmounted = container({ volumeMounts: [mount('cach', '/a')] });

table('pod-sanity', [
  [
    'a mount without its volume blocks',
    { plan: [unmounted] },
    /^block .* container "main" that mounts "cach".* did you mean "cache"/,
  ],
  [
    'two mounts at one path block',
    { plan: [container({ volumeMounts: [mount('cache', '/a'), mount('logs', '/a')] })] },
    /^block .* "main" that has more than one mount at \/a/,
  ],
  [
    'one volume at two paths passes',
    { plan: [container({ volumeMounts: [mount('cache', '/a'), mount('cache', '/b')] })] },
  ],
  [
    'a repeated variable blocks',
    { plan: [container({ env: [{ name: 'A' }, { name: 'B' }, { name: 'A' }] })] },
    /^block .* "main" that sets the variable A more than once/,
  ],
  [
    'a claim template is a volume',
    {
      plan: [
        statefulSet('db', {
          container: { volumeMounts: [mount('data', '/d')] },
          spec: { volumeClaimTemplates: [claim('data')] },
        }),
      ],
    },
  ],
  [
    "a custom resource may mount its controller's volumes",
    { plan: [object('example.com/v1', 'Rollout', 'r', { spec: unmounted.spec })] },
  ],
]);
