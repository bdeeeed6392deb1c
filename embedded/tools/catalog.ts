/** One file of a maker's release. `member` is the program's path inside it, where the file is a tar.gz. */
export interface ToolRelease {
  url: string;
  checksums: string;
  member?: string;
}

export interface Tool {
  purpose: string;
  /** Where people read how to install it. */
  instructions: string;
  /** Absent for a tool that only the project's own tests use, which `doctor` leaves out. */
  versionArguments?: string[];
  /** A conda-forge package, with its version. */
  conda?: string;
  /** Takes the system and the processor as Go names them. */
  release?: (os: string, arch: string) => ToolRelease | undefined;
}

const KUBERNETES = '1.34.3';
const TEMPORAL = '1.7.0';
const HELM = '4.2.0';
const KUSTOMIZE = '5.8.1';
const SOPS = '3.13.1';
const ETCD = '3.6.5';

function kubernetesRelease(name: string, os: string, arch: string): ToolRelease {
  const url = `https://dl.k8s.io/release/v${KUBERNETES}/bin/${os}/${arch}/${name}`;
  return { url, checksums: `${url}.sha256` };
}

function gitHubRelease(
  repository: string,
  tag: string,
  file: string,
  sums: string,
  member?: string,
): ToolRelease {
  const folder = `https://github.com/${repository}/releases/download/${encodeURIComponent(tag)}`;
  return { url: `${folder}/${file}`, checksums: `${folder}/${sums}`, member };
}

function controlPlane(name: string): Tool {
  return {
    purpose: 'the sandbox',
    instructions: 'https://kubernetes.io/releases/download/',
    versionArguments: ['--version'],
    conda: `kubernetes-server=${KUBERNETES}`,
    release: (os, arch) => (os === 'linux' ? kubernetesRelease(name, os, arch) : undefined),
  };
}

function nodeProgram(name: string): Tool {
  return { ...controlPlane(name), purpose: 'tests', versionArguments: undefined };
}

const forTests = (conda: string, instructions: string): Tool => ({ purpose: 'tests', instructions, conda });
const postgres = forTests('postgresql=18', 'https://www.postgresql.org/download/');

export const TOOLS: Readonly<Record<string, Tool>> = {
  temporal: {
    purpose: 'embedded mode and the sandbox',
    instructions: 'https://docs.temporal.io/cli',
    versionArguments: ['--version'],
    conda: `temporalio-cli=${TEMPORAL}`,
    release: (os, arch) => {
      const file = `temporal_cli_${TEMPORAL}_${os}_${arch}.tar.gz`;
      return gitHubRelease('temporalio/cli', `v${TEMPORAL}`, file, 'checksums.txt', 'temporal');
    },
  },
  helm: {
    purpose: 'Helm charts',
    instructions: 'https://helm.sh/docs/intro/install/',
    versionArguments: ['version', '--short'],
    conda: `kubernetes-helm=${HELM}`,
    release: (os, arch) => {
      const url = `https://get.helm.sh/helm-v${HELM}-${os}-${arch}.tar.gz`;
      return { url, checksums: `${url}.sha256sum`, member: `${os}-${arch}/helm` };
    },
  },
  kustomize: {
    purpose: 'kustomizations',
    instructions: 'https://kubectl.docs.kubernetes.io/installation/kustomize/',
    versionArguments: ['version'],
    conda: `kustomize=${KUSTOMIZE}`,
    release: (os, arch) => {
      const file = `kustomize_v${KUSTOMIZE}_${os}_${arch}.tar.gz`;
      const tag = `kustomize/v${KUSTOMIZE}`;
      return gitHubRelease('kubernetes-sigs/kustomize', tag, file, 'checksums.txt', 'kustomize');
    },
  },
  sops: {
    purpose: 'encrypted values and manifests',
    instructions: 'https://getsops.io/docs/',
    versionArguments: ['--version', '--disable-version-check'],
    conda: `go-sops=${SOPS}`,
    release: (os, arch) =>
      gitHubRelease('getsops/sops', `v${SOPS}`, `sops-v${SOPS}.${os}.${arch}`, `sops-v${SOPS}.checksums.txt`),
  },
  git: {
    purpose: 'git sources',
    instructions: 'https://git-scm.com/downloads',
    versionArguments: ['--version'],
  },
  kcl: { purpose: 'KCL sources', instructions: 'https://www.kcl-lang.io', versionArguments: ['--version'] },
  nickel: {
    purpose: 'Nickel sources',
    instructions: 'https://nickel-lang.org',
    versionArguments: ['--version'],
  },
  etcd: {
    purpose: 'the sandbox',
    instructions: 'https://etcd.io/docs/latest/install/',
    versionArguments: ['--version'],
    conda: 'etcd>=3.4.16',
    release: (os, arch) => {
      if (os !== 'linux') return undefined;
      const name = `etcd-v${ETCD}-${os}-${arch}`;
      return gitHubRelease('etcd-io/etcd', `v${ETCD}`, `${name}.tar.gz`, 'SHA256SUMS', `${name}/etcd`);
    },
  },
  'kube-apiserver': controlPlane('kube-apiserver'),
  'kube-controller-manager': controlPlane('kube-controller-manager'),
  'kube-scheduler': controlPlane('kube-scheduler'),
  kubelet: nodeProgram('kubelet'),
  'kube-proxy': nodeProgram('kube-proxy'),
  kubectl: {
    ...forTests(`kubernetes-client=${KUBERNETES}`, 'https://kubernetes.io/docs/tasks/tools/'),
    release: (os, arch) => kubernetesRelease('kubectl', os, arch),
  },
  'age-keygen': forTests('age=1', 'https://age-encryption.org'),
  weed: forTests('seaweedfs=4', 'https://github.com/seaweedfs/seaweedfs'),
  actionlint: forTests('actionlint=1', 'https://github.com/rhysd/actionlint'),
  fish: forTests('fish=4', 'https://fishshell.com'),
  prometheus: forTests('prometheus=2', 'https://prometheus.io/download/'),
  postgres,
  initdb: postgres,
};
