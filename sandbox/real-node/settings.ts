import {
  API_PORT,
  IMAGES,
  NODE_ADDRESS,
  POD_RANGE,
  REAL,
  REGISTRY,
  SERVICE_RANGE,
  SPARE_REGISTRIES,
} from './names.js';

/** In the node's own memory, like all that it writes. The servers run here, and each has its log here. */
export const STATE = '/run/node';
export const CERTIFICATE = `${STATE}/certs/apiserver.crt`;

const containerd = (bin: string): string => `
version = 2
disabled_plugins = ["io.containerd.internal.v1.opt"]

[plugins."io.containerd.grpc.v1.cri"]
sandbox_image = "${IMAGES.busybox}"
# The node may write no cgroup, load no profile, and lower no process's OOM score.
disable_cgroup = true
disable_apparmor = true
restrict_oom_score_adj = true
# This one copies files, and so needs no overlay mount.
containerd.snapshotter = "native"
cni.bin_dir = "${bin}"
cni.conf_dir = "${STATE}"
registry.config_path = "${STATE}/registries"
`;

const network = {
  cniVersion: '1.0.0',
  name: 'pods',
  plugins: [
    {
      type: 'bridge',
      bridge: 'pods',
      isDefaultGateway: true,
      hairpinMode: true,
      ipam: { type: 'host-local', ranges: [[{ subnet: POD_RANGE, gateway: NODE_ADDRESS }]] },
    },
  ],
};

/** Whatever bears on timing, such as the back-off, is left at its default: that is what the tests are about. */
const kubelet = {
  apiVersion: 'kubelet.config.k8s.io/v1beta1',
  kind: 'KubeletConfiguration',
  featureGates: { KubeletInUserNamespace: true },
  containerRuntimeEndpoint: 'unix:///run/containerd/containerd.sock',
  authentication: { anonymous: { enabled: true }, webhook: { enabled: false } },
  authorization: { mode: 'AlwaysAllow' },
  cgroupsPerQOS: false,
  enforceNodeAllocatable: [],
  resolvConf: '',
  volumePluginDir: `${STATE}/volume-plugins`,
  // The state of the machine's disk and memory must not decide a test.
  failSwapOn: false,
  localStorageCapacityIsolation: false,
  evictionHard: { 'nodefs.available': '0%' },
  imageGCHighThresholdPercent: 100,
};

const kubeconfig = (token: string): object => ({
  apiVersion: 'v1',
  kind: 'Config',
  'current-context': REAL,
  clusters: [
    {
      name: REAL,
      cluster: { server: `https://${NODE_ADDRESS}:${API_PORT}`, 'certificate-authority': CERTIFICATE },
    },
  ],
  users: [{ name: REAL, user: { token } }],
  contexts: [{ name: REAL, context: { cluster: REAL, user: REAL } }],
});

/** The files of `STATE` that the servers read. */
export function settingFiles(bin: string, token: string): Record<string, string> {
  const registry = {
    version: '0.1',
    http: { addr: `127.0.0.1:${REGISTRY.port}` },
    storage: { filesystem: { rootdirectory: '/var/lib/registry' } },
  };
  const hosts = [REGISTRY, ...SPARE_REGISTRIES].map(({ name, port }) => [
    `registries/${name}/hosts.toml`,
    `server = "http://127.0.0.1:${port}"\n[host]\n`,
  ]);
  return {
    ...Object.fromEntries(hosts),
    'containerd.toml': containerd(bin),
    'pods.conflist': JSON.stringify(network),
    'kubelet.yaml': JSON.stringify(kubelet),
    'registry.yaml': JSON.stringify(registry),
    kubeconfig: JSON.stringify(kubeconfig(token)),
    'tokens.csv': `${token},admin,admin,system:masters\n`,
  };
}

const controller = [
  '--kubeconfig=kubeconfig',
  '--leader-elect=false',
  '--secure-port=0',
  '--kube-api-qps=200',
];

export const ARGUMENTS = {
  etcd: ['--data-dir=/var/lib/etcd'],
  containerd: ['--config=containerd.toml'],
  'docker-registry': ['serve', 'registry.yaml'],
  'kube-apiserver': [
    '--etcd-servers=http://127.0.0.1:2379',
    `--advertise-address=${NODE_ADDRESS}`,
    `--secure-port=${API_PORT}`,
    '--cert-dir=certs',
    '--token-auth-file=tokens.csv',
    '--authorization-mode=RBAC',
    '--service-account-issuer=https://kubernetes.default.svc',
    '--service-account-key-file=signing.key',
    '--service-account-signing-key-file=signing.key',
    `--service-cluster-ip-range=${SERVICE_RANGE}`,
    '--kubelet-preferred-address-types=InternalIP',
    '--allow-privileged',
  ],
  'kube-controller-manager': [
    ...controller,
    `--root-ca-file=${CERTIFICATE}`,
    '--service-account-private-key-file=signing.key',
    '--flex-volume-plugin-dir=volume-plugins',
  ],
  'kube-scheduler': controller,
  kubelet: ['--kubeconfig=kubeconfig', '--config=kubelet.yaml', `--node-ip=${NODE_ADDRESS}`],
  'kube-proxy': [
    '--kubeconfig=kubeconfig',
    '--proxy-mode=nftables',
    // Answers then return through the node, even where the kernel does not filter bridged traffic.
    '--masquerade-all',
    // Zero leaves alone these settings, which belong to the machine.
    '--conntrack-max-per-core=0',
    '--conntrack-tcp-timeout-established=0',
    '--conntrack-tcp-timeout-close-wait=0',
  ],
};
