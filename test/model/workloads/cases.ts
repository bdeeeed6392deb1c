/** Entries of a `workloads` list, shared by the tests of the schemas and of the Nickel library. */

export function deploymentWith(container: object = {}, pod: object = {}, spec: object = {}): any {
  const containers = [{ name: 'api', image: 'example.com/api:1', ...container }];
  return {
    kind: 'Deployment',
    metadata: { name: 'api' },
    spec: { template: { spec: { containers, ...pod } }, ...spec },
  };
}

export function serviceWith(spec: object): any {
  return { kind: 'Service', metadata: { name: 'api' }, spec };
}

const solo = { preset: 'solo', name: 'api' };
const enterprise = { preset: 'enterprise', name: 'api', replicas: 2 };
const digest = `sha256:${'0123456789abcdef'.repeat(4)}`;

export const IMAGES: [image: string, version: string, pullPolicy: string][] = [
  ['example.com/api:1.4.2', '1.4.2', 'IfNotPresent'],
  ['example.com/api:latest', 'latest', 'Always'],
  ['example.com:5000/api', 'latest', 'Always'],
  [`example.com/api@${digest}`, '0123456789ab', 'IfNotPresent'],
  [`example.com:5000/api:2@${digest}`, '2', 'IfNotPresent'],
  [`api:_${'a'.repeat(61)}-tail`, 'a'.repeat(61), 'IfNotPresent'],
];

export const OVERRIDDEN = {
  ...enterprise,
  container: {
    imagePullPolicy: 'Never',
    env: [
      { name: 'POD_NAME', value: 'fixed' },
      { name: 'LEVEL', value: 'debug' },
    ],
    resources: { limits: { cpu: null } },
    readinessProbe: { tcpSocket: { port: 'http' } },
    livenessProbe: null,
  },
  pod: { nodeSelector: null, containers: [{ name: 'proxy', image: 'example.com/proxy:1' }] },
  deployment: { metadata: { labels: { tier: 'staging' } }, spec: { strategy: { type: 'Recreate' } } },
  service: { spec: { type: 'ClusterIP', ports: [{ name: 'http', port: 80 }] } },
};

export const REAL_SERVICE = deploymentWith(
  {
    args: ['serve'],
    ports: [
      { containerPort: 53, protocol: 'UDP' },
      { containerPort: 65535, name: 'http' },
    ],
    env: [
      { name: 'A', value: '' },
      { name: 'B', valueFrom: { fieldRef: { fieldPath: 'status.podIP' } } },
      { name: 'C', valueFrom: { configMapKeyRef: { name: 'settings', key: 'c', optional: true } } },
      { name: 'D', valueFrom: { secretKeyRef: { name: 'db', key: 'd' } } },
    ],
    envFrom: [{ configMapRef: { name: 'settings' } }],
    resources: {
      requests: { cpu: '1000m', memory: '1Gi', 'ephemeral-storage': '1e3', 'example.com/a': '.5' },
      limits: { cpu: 1, memory: '1024Mi', 'ephemeral-storage': '1k', 'example.com/a': '1.' },
    },
    readinessProbe: { httpGet: { path: '/', port: 'http' } },
    livenessProbe: { tcpSocket: { port: 1 } },
    startupProbe: { exec: { command: ['true'] } },
    volumeMounts: [{ name: 'settings', mountPath: '/etc/api', readOnly: true }],
    securityContext: { runAsNonRoot: true },
  },
  {
    volumes: [
      { name: 'settings', configMap: { name: 'settings' } },
      { name: 'cache', emptyDir: {} },
    ],
    nodeSelector: { pool: 'general' },
    tolerations: [{ key: 'dedicated', value: 'api' }],
  },
);

function selecting(selector: object): object {
  const { template } = deploymentWith().spec;
  return deploymentWith(
    {},
    {},
    { selector, template: { ...template, metadata: { labels: { role: 'web' } } } },
  );
}

export const ACCEPTED: object[] = [
  solo,
  { ...solo, image: 'example.com/api:1', replicas: 3, port: 9000, namespace: 'shop' },
  { ...solo, replicas: null, service: false, container: { env: [] } },
  enterprise,
  { ...enterprise, replicas: 1, port: 9000, nodePort: 30080 },
  { ...enterprise, replicas: 0, container: { image: 'example.com/other:7' } },
  { ...enterprise, deployment: { spec: { replicas: null } } },
  {
    ...enterprise,
    pod: { nodeSelector: { value: 'a' } },
    deployment: { spec: { template: { spec: { nodeSelector: { valueFrom: 'b' } } } } },
  },
  ...IMAGES.map(([image]) => ({ ...enterprise, image })),
  OVERRIDDEN,
  REAL_SERVICE,
  deploymentWith({}, {}, { replicas: null, strategy: { rollingUpdate: { maxSurge: '25%' } } }),
  selecting({
    matchExpressions: [
      { key: 'role', operator: 'In', values: ['web'] },
      { key: 'x', operator: 'DoesNotExist' },
    ],
  }),
  serviceWith({ clusterIP: 'None', selector: { app: 'api' }, ports: [{ port: 80, targetPort: 'http' }] }),
  { kind: 'ConfigMap', metadata: { name: 'settings', namespace: 'shop' }, data: { log_level: '%{debug}' } },
];

const MAIN = 'spec.template.spec.containers[0]';

/** The entry, the path of the field to blame, and words that both the schemas and the Nickel library say. */
export const REFUSED: [title: string, entry: object, path: string, words: string][] = [
  [
    'port 0',
    deploymentWith({ ports: [{ containerPort: 0 }] }),
    `${MAIN}.ports[0].containerPort`,
    'between 1 and 65535',
  ],
  ['port 65536', serviceWith({ ports: [{ port: 65536 }] }), 'spec.ports[0].port', 'between 1 and 65535'],
  [
    'a probe port out of range',
    deploymentWith({ livenessProbe: { tcpSocket: { port: 70000 } } }),
    `${MAIN}.livenessProbe.tcpSocket.port`,
    'between 1 and 65535',
  ],
  [
    'a bad quantity',
    deploymentWith({ resources: { limits: { memory: '512MB' } } }),
    `${MAIN}.resources.limits.memory`,
    'expected a quantity',
  ],
  [
    'a request above its limit',
    deploymentWith({ resources: { requests: { memory: '1Gi' }, limits: { memory: '1G' } } }),
    `${MAIN}.resources.requests.memory`,
    'above its limit',
  ],
  [
    'a probe with no handler',
    deploymentWith({ readinessProbe: {} }),
    `${MAIN}.readinessProbe`,
    'exactly one of exec',
  ],
  [
    'a probe with two handlers',
    deploymentWith({ readinessProbe: { exec: { command: ['true'] }, tcpSocket: { port: 1 } } }),
    `${MAIN}.readinessProbe`,
    'exactly one of exec',
  ],
  [
    'a selector that misses the labels',
    selecting({ matchLabels: { role: 'db' } }),
    'spec.selector',
    "misses the pod's labels",
  ],
  [
    'an expression that misses the labels',
    selecting({ matchExpressions: [{ key: 'role', operator: 'NotIn', values: ['web'] }] }),
    'spec.selector',
    "misses the pod's labels",
  ],
  [
    'Recreate with rolling settings',
    deploymentWith({}, {}, { strategy: { type: 'Recreate', rollingUpdate: { maxSurge: 1 } } }),
    'spec.strategy.rollingUpdate',
    'no rolling settings',
  ],
  [
    'a mount without a volume',
    deploymentWith({ volumeMounts: [{ name: 'data', mountPath: '/data' }] }),
    `${MAIN}.volumeMounts[0].name`,
    'no volume is named "data"',
  ],
  [
    'a volume without a source',
    deploymentWith({}, { volumes: [{ name: 'data' }] }),
    'spec.template.spec.volumes[0]',
    'exactly one of configMap',
  ],
  ['a misspelt field', deploymentWith({ comand: ['true'] }), `${MAIN}.comand`, 'field'],
  ["a preset's port out of range", { ...solo, port: 70000 }, 'port', 'between 1 and 65535'],
  [
    "a request above the preset's limit",
    { ...solo, container: { resources: { requests: { cpu: 1 } } } },
    'container.resources.requests.cpu',
    'above its limit',
  ],
  [
    'a variable added to a preset without a value',
    { ...enterprise, container: { env: [{ name: 'A' }] } },
    'container.env[0]',
    'exactly one of value',
  ],
  [
    'a node port on a ClusterIP preset',
    { ...solo, nodePort: 30080 },
    'service.spec.ports[0].nodePort',
    'needs the type NodePort',
  ],
  [
    "a preset's Service that selects other pods",
    { ...solo, service: { spec: { selector: { app: 'web' } } } },
    'service.spec.selector',
    "misses the pod's labels",
  ],
];
