import { afterAll, beforeAll, describe, expect, test } from 'vitest';
import type { Dependencies } from '../../../activities/dependencies.js';
import { fetchPack } from '../../../activities/render/fetch.js';
import type { ToolHost } from '../../../activities/render/renderer.js';
import type { DeployOptions } from '../../../client/deploy.js';
import type { RunStatus } from '../../../model/run/status.js';
import { commitAll, serveGit } from '../../support/git.js';
import { deployment } from '../../support/objects.js';
import { listen, registryProgram, startRegistries } from '../../support/registry.js';
import { chartFiles, configMapText as map, projectText, refusal } from '../../support/render.js';
import { freshNamespace, kube, sandbox, scratchFolder, uniqueName } from '../../support/sandbox.js';
import { ageKey, secretText } from '../../support/sops.js';
import { clientFor, finished, linkFor } from '../../support/windlass.js';
import { startTestWorker, type TestWorker } from '../../support/worker.js';

let central: TestWorker;
let edge: TestWorker;
const key = await ageKey();

beforeAll(async () => {
  const [main, second] = sandbox().contexts;
  const [centralQueue, edgeQueue] = [uniqueName('central'), uniqueName('edge')];
  const policy = { namespaces: ['fenced-*'] };
  const config = {
    defaultCluster: 'main',
    clusters: {
      main: { context: main, taskQueue: centralQueue },
      edge: { context: second, taskQueue: edgeQueue },
      fenced: { context: main, taskQueue: centralQueue, policy },
      delegated: {
        context: main,
        taskQueue: centralQueue,
        policy,
        impersonate: { serviceAccount: 'deployer' },
      },
    },
  };
  const render = {
    chartUrls: ['http://127.0.0.1:*/listed/*'],
    sops: [{ namespaces: ['*'], ageKeyFile: key.file }],
  };
  const knowing = (clusters: object) => ({
    ...config,
    render,
    clusters: { ...config.clusters, ...clusters },
  });
  const onEdge = { context: second, taskQueue: edgeQueue };
  central = await startTestWorker({
    config: knowing({ strict: onEdge, lax: { ...onEdge, policy }, inner: { context: main } }),
    taskQueue: centralQueue,
  });
  edge = await startTestWorker({
    config: knowing({ strict: { ...onEdge, policy }, lax: onEdge }),
    taskQueue: edgeQueue,
    home: central.home,
  });
});
afterAll(() => Promise.all([central, edge].map((worker) => worker?.stop())));

async function deploy(options: DeployOptions) {
  const name = options.namespace ?? uniqueName('render');
  return {
    ...(await finished((await clientFor(central)).deploy({ name, namespace: name, ...options }))),
    name,
  };
}

async function byTemporal(request: object): Promise<RunStatus> {
  const { temporal, taskQueue } = await linkFor();
  const name = uniqueName('inline');
  return temporal.workflow.execute('deploy', {
    taskQueue,
    workflowId: name,
    args: [{ name, namespace: name, ...request }],
  });
}

async function configMaps(namespace: string, context?: string) {
  const all = await (await kube(context)).list({ apiVersion: 'v1', kind: 'ConfigMap', namespace });
  return all.map(({ metadata }) => metadata.name).filter((name) => name !== 'kube-root-ca.crt');
}

test.concurrent('a caller without our client may send manifests inline, but no Secret', async () => {
  expect(await byTemporal({ source: { manifests: map('a') }, planOnly: true })).toMatchObject({
    outcome: 'planned',
  });
  const secret = { apiVersion: 'v1', kind: 'Secret', metadata: { name: 's' } };
  const refused = byTemporal({
    source: {
      manifests: [
        { kind: 'List', items: [] },
        { kind: 'List', items: [secret] },
      ],
    },
  });
  await expect(refused).rejects.toMatchObject({
    cause: { type: 'InvalidInput', message: expect.stringContaining('source.manifests:2: holds a Secret') },
  });
});

test('an inline Secret is accepted where payloads are encrypted', async () => {
  const source = { manifests: [{ apiVersion: 'v1', kind: 'Secret', metadata: { name: 's' } }] };
  const pack = await fetchPack({ payloadsEncrypted: true } as Dependencies, {} as ToolHost, { source });
  expect(pack.files.size).toBe(1);
});

test.concurrent('a chart for a cluster with a queue of its own is rendered and applied there', async () => {
  const cwd = scratchFolder(chartFiles('web'));
  const { outcome, name } = await deploy({ cwd, paths: ['web'], cluster: 'edge' });
  expect(outcome).toBe('succeeded');
  expect([await configMaps(name), await configMaps(name, sandbox().contexts[1])]).toEqual([[], ['web']]);
});

test.concurrent(
  'one render is routed over clusters that no one worker reaches, and assumes nothing',
  async () => {
    const cwd = scratchFolder({
      ...chartFiles('web'),
      'k8s/a.yaml': [
        map('api', '  labels: {app.kubernetes.io/name: api}\n'),
        map('pinned', '  labels: {windlass.dev/cluster: main}\n'),
      ].join('---\n'),
      'windlass.yaml': projectText({
        sources: [{ manifests: 'k8s' }, { helm: { name: 'web', chart: 'web' } }],
        environments: {
          prod: { stages: [{ clusters: ['edge', 'main'] }], apps: { api: { cluster: 'edge' } } },
        },
      }),
    });
    const { outcome, name, findings } = await deploy({ cwd });
    expect(outcome).toBe('succeeded');
    expect([await configMaps(name), await configMaps(name, sandbox().contexts[1])]).toEqual([
      ['pinned', 'web'],
      ['api', 'web'],
    ]);
    expect(findings.filter(({ check }) => check === 'render')).toEqual([]);
  },
);

test.concurrent(
  'where namespaces are limited, lookup needs a ServiceAccount, and sees only what that may',
  async () => {
    const [cluster, namespace] = [await kube(), await freshNamespace('fenced')];
    await cluster.create({
      apiVersion: 'rbac.authorization.k8s.io/v1',
      kind: 'RoleBinding',
      metadata: { name: 'deployer', namespace },
      roleRef: { apiGroup: 'rbac.authorization.k8s.io', kind: 'ClusterRole', name: 'cluster-admin' },
      subjects: [{ kind: 'ServiceAccount', name: 'deployer', namespace }],
    });
    const cwd = scratchFolder(
      chartFiles('web', {
        'templates/values.yaml': map('a', '# {{ lookup "v1" "Secret" .Values.from "s" | len }}'),
      }),
    );
    const plan = (where: string, from: string) =>
      deploy({ cwd, paths: ['web'], namespace, cluster: where, values: { from }, planOnly: true });
    expect((await refusal(plan('fenced', namespace))).message).toContain(
      'allows only under a ServiceAccount',
    );
    expect(await plan('delegated', namespace)).toMatchObject({ outcome: 'planned' });
    expect((await refusal(plan('delegated', 'default'))).message).toContain('is forbidden');
  },
);

test.concurrent(
  'a worker fetches no remote that its configuration does not list, as a source or as a base',
  async () => {
    const folder = scratchFolder({ 'kustomization.yaml': 'resources: [a.yaml]', 'a.yaml': map('a') });
    commitAll(folder);
    using remote = await serveGit(folder);
    const cwd = scratchFolder({ 'kustomization.yaml': `resources: ["${remote.url}//"]` });
    for (const source of [{ git: { url: remote.url } }, { cwd, paths: ['.'] }]) {
      expect((await refusal(deploy(source))).message).toContain(`may not fetch ${remote.url}`);
    }
  },
);

describe.concurrent("the policy that decides on decryption is that of the cluster's own worker", () => {
  async function plan(clusters: string[], sources: object[] = [{ manifests: 'k8s' }]) {
    const cwd = scratchFolder({
      ...chartFiles('web'),
      'k8s/a.yaml': await key.encrypt(secretText('db', 'hunter22')),
      'windlass.yaml': projectText({ sources, environments: { prod: { stages: [{ clusters }] } } }),
    });
    return deploy({ cwd, planOnly: true });
  }

  test('where only that forbids the namespace', async () => {
    expect((await refusal(plan(['strict']))).message).toContain(
      "the worker's policy does not allow namespace",
    );
  });

  test("where only the rendering worker's forbids it", async () => {
    expect(await plan(['lax'])).toMatchObject({ outcome: 'planned' });
  });

  test('where the rendering worker does not know the cluster', async () => {
    const sources = [{ manifests: 'k8s' }, { helm: { name: 'web', chart: 'web' } }];
    expect(await plan(['edge', 'inner'], sources)).toMatchObject({ outcome: 'planned' });
  });
});

test.concurrent.for(['a schema', 'a repository', 'a registry', 'a dependency'] as const)(
  'a worker does not contact %s that its configuration does not list',
  async (kind, { onTestFinished }) => {
    const { host, requests, close } = await listen((_, response) =>
      response.end('{"const": "internal-text"}'),
    );
    onTestFinished(close);
    const [repo, version] = [`http://${host}`, '1.0.0'];
    const dependencies = [{ name: 'db', repository: repo, version }];
    const [files, helm] = {
      'a schema': [
        {
          'values.schema.json': JSON.stringify({ properties: { a: { $ref: `${repo}/a` } } }),
          'values.yaml': 'a: 1',
        },
      ],
      'a repository': [{}, { repo, version }],
      'a registry': [{}, { chart: `oci://${host}/web`, version }],
      'a dependency': [
        { 'Chart.yaml': JSON.stringify({ apiVersion: 'v2', name: 'web', version, dependencies }) },
      ],
    }[kind];
    const cwd = scratchFolder({
      ...chartFiles('web', files as Record<string, string>),
      'windlass.yaml': projectText({ sources: [{ helm: { name: 'web', chart: 'web', ...helm } }] }),
    });
    const { message } = await refusal(deploy({ cwd, planOnly: true }));
    expect(message).toMatch(new RegExp(`may not fetch \\w+://${host}/.*render\\.chartUrls`));
    expect(requests).toEqual([]);
  },
);

test.concurrent('a worker fetches the schemas and indexes that it lists', async ({ onTestFinished }) => {
  const { host, requests, close } = await listen((_, response) => response.end('{}'));
  onTestFinished(close);
  const repo = `http://${host}/listed`;
  const cwd = scratchFolder({
    ...chartFiles('web', { 'values.schema.json': JSON.stringify({ $ref: `${repo}/a.json` }) }),
    'windlass.yaml': projectText({
      sources: [{ helm: { name: 'db', chart: 'db', repo, version: '1.0.0' } }],
    }),
  });
  expect(await deploy({ cwd, paths: ['web'], planOnly: true })).toMatchObject({ outcome: 'planned' });
  expect((await refusal(deploy({ cwd, planOnly: true }))).message).toContain('not a valid chart repository');
  expect(requests.map(({ url }) => url)).toEqual(['/listed/a.json', '/listed/index.yaml']);
});

test
  .skipIf(!registryProgram)
  .concurrent('with resolveDigests, each tag is pinned to its own digest before the plan', async () => {
    const registries = await startRegistries();
    try {
      const digests = [
        await registries.push('a:1', 'linux/amd64'),
        await registries.push('b:1', 'linux/amd64', 'linux/arm64'),
      ];
      const images = ['a:1', 'b:1'].map((image) => `${registries.open}/${image}`);
      const manifests = images.map((image, index) => deployment(`d${index}`, { image, replicas: 0 }));
      const { name } = await deploy({ manifests, resolveDigests: true });
      const live: any[] = await (
        await kube()
      ).list({ apiVersion: 'apps/v1', kind: 'Deployment', namespace: name });
      expect(live.map(({ spec }) => spec.template.spec.containers[0].image)).toEqual(
        images.map((image, index) => `${image}@${digests[index]}`),
      );
    } finally {
      await registries.stop();
    }
  });
