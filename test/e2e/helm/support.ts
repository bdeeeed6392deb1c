import { execa } from 'execa';
import { join } from 'node:path';
import { expect } from 'vitest';
import { findTool } from '../../../embedded/tools/find.js';
import { configMap, deployment, type PodOverrides } from '../../support/objects.js';
import { newRelease } from '../../support/release.js';
import { freshNamespace, kube, sandbox, scratchFolder } from '../../support/sandbox.js';
import { clientFor, finished, type TestDeployOptions, windlass } from '../../support/windlass.js';

export const PASSWORD = 'correct-horse-battery';
const NAME = '{{ .Release.Name }}';

export const when = (value: string, object: object): string =>
  `{{ if .Values.${value} }}\n${JSON.stringify(object)}\n{{ end }}`;

/** The chart `shop`: a Deployment, a Secret and, on request, a ConfigMap. */
export function chartFiles(
  more: Record<string, string> = {},
  pod: PodOverrides = {},
): Record<string, string> {
  const app = deployment(NAME, {
    image: 'example.com/app:{{ .Values.tag }}',
    behavior: '{{ .Values.behavior }}',
    ...pod,
  });
  const files = {
    'Chart.yaml': 'apiVersion: v2\nname: shop\nversion: 1.2.3\nappVersion: "9"\n',
    'values.yaml': 'tag: "1"\nbehavior: "slow:0s"\npassword: default\n',
    'templates/app.yaml': `# The app\n${JSON.stringify(app)}`,
    'templates/secret.yaml': `apiVersion: v1\nkind: Secret\nmetadata: {name: "${NAME}"}\nstringData: {password: "{{ .Values.password }}"}`,
    'templates/extra.yaml': when('extra', configMap(`${NAME}-extra`)),
    ...more,
  };
  return Object.fromEntries(Object.entries(files).map(([path, text]) => [`shop/${path}`, text]));
}

interface Setting extends Pick<TestDeployOptions, 'worker' | 'cluster' | 'namespace'> {
  files?: Record<string, string>;
  driver?: string;
}

/** The release `app` in a namespace of its own, as both tools see it. */
export async function helmRelease({ files = chartFiles(), driver, ...options }: Setting = {}) {
  const namespace = options.namespace ?? (await freshNamespace('helm', options.cluster));
  const release = newRelease({ ...options, namespace }, options.cluster);
  const home = scratchFolder(files);
  const chart = join(home, 'shop');
  const where = { ...release.id, cluster: options.cluster };
  const client = () => clientFor(options.worker);
  const tryHelm = async (line: string) =>
    execa(await findTool('helm'), [...line.split(' '), '-n', namespace], {
      ...{ cwd: home, reject: false },
      env: {
        HOME: home,
        KUBECONFIG: sandbox().kubeconfig,
        HELM_DRIVER: driver,
        HELM_KUBECONTEXT: options.cluster,
      },
    });
  const helm = async (line: string): Promise<string> => {
    const { exitCode, stdout, stderr } = await tryHelm(line);
    expect(exitCode, `helm ${line}: ${stderr}`).toBe(0);
    return stdout;
  };
  const recordsOf = (kind: string) => release.list(kind, 'owner=helm');
  return {
    ...release,
    ...{ home, chart, helm, tryHelm },
    startImport: async (more = {}) => (await client()).importHelm({ ...where, ...more }),
    startForget: async (more = {}) => (await client()).forget({ ...where, ...more }),
    deployChart: (more: TestDeployOptions = {}) =>
      finished(
        client().then((c) =>
          c.deploy({ paths: [chart], ...where, settle: '0s', failureGrace: '1s', ...more }),
        ),
      ),
    cli: (line: string, cwd: string, env = {}) =>
      windlass(line.split(' '), { cwd, env, worker: options.worker }),
    helmRecords: async () =>
      [...(await recordsOf('Secret')), ...(await recordsOf('ConfigMap'))].map(
        ({ metadata }) => metadata.name,
      ),
    numbered: async () =>
      (await release.record())?.head.revisions.map(
        ({ number, operation, outcome }) => `${number} ${operation} ${outcome}`,
      ),
    image: async () =>
      (await release.get('Deployment', 'app')).spec.template.spec.containers[0].image as string,
    /** A pod restarts only under a new ReplicaSet. */
    replicaSets: async () => {
      const cluster = await kube(options.cluster);
      return (await cluster.list({ apiVersion: 'apps/v1', kind: 'ReplicaSet', namespace })).length;
    },
  };
}

export type HelmRelease = Awaited<ReturnType<typeof helmRelease>>;

export async function succeeds(run: Parameters<typeof finished>[0] | ReturnType<typeof finished>) {
  const started = await run;
  const status = 'outcome' in started ? started : await finished(started);
  expect(status.outcome, JSON.stringify([status.failures, status.findings])).toBe('succeeded');
  return status;
}
