import { join } from 'node:path';
import { afterAll, beforeAll, expect, test } from 'vitest';
import { eventually } from '../support/eventually.js';
import { configMap, deployment } from '../support/objects.js';
import { freshNamespace, kube, kubectl, sandbox, scratchFolder, uniqueName } from '../support/sandbox.js';
import { clientFor, deploy, finished, windlass } from '../support/windlass.js';
import { type TestWorker, startTestWorker } from '../support/worker.js';

const [main, context] = sandbox().contexts;
const onEdge = (...args: string[]) => kubectl('--context', context, ...args);
const CHART = { 'chart/Chart.yaml': 'apiVersion: v2\nname: small\nversion: 1.0.0' };
const template = (value: string) => ({
  'chart/templates/made.yaml': `apiVersion: v1\nkind: ConfigMap\nmetadata: {name: made}\ndata:\n  key: ${value}`,
});
const SMALL = { helm: { name: 'small', chart: './chart' } };
const contextOf = (cluster: string) => (cluster === 'edge' ? context : main);
const MADE = ['get', 'configmap/made', '-o', 'jsonpath={.data.key}', '-n'];
let central: TestWorker;
let edge: TestWorker;

// Each worker has the credentials of one cluster only.
beforeAll(async () => {
  const [home, taskQueue] = [scratchFolder(), uniqueName('edge')];
  const only = async (name: string) => {
    const kubeconfig = await kubectl('config', 'view', '--minify', '--flatten', '--context', name);
    return { KUBECONFIG: join(scratchFolder({ kubeconfig }), 'kubeconfig') };
  };
  const both = { clusters: { main: { context: main }, edge: { taskQueue } }, defaultCluster: 'edge' };
  const impersonate = { namespaces: { 'team-*': 'deployer' } };
  const own = { clusters: { edge: { context, impersonate, policy: { namespaces: ['team-*', 'open-*'] } } } };
  [central, edge] = await Promise.all([
    startTestWorker({ home, config: both, env: await only(main) }),
    startTestWorker({ home, config: own, env: await only(context), taskQueue }),
  ]);
});

afterAll(() => Promise.all([central?.kill(), edge?.kill()]));

/** A namespace whose `deployer` may write ConfigMaps and Secrets, and only read Deployments. */
async function teamNamespace(): Promise<string> {
  const namespace = await freshNamespace('team', context);
  const cluster = await kube(context);
  const [apiVersion, metadata] = ['rbac.authorization.k8s.io/v1', { name: 'deployer', namespace }];
  const rules = [
    { apiGroups: [''], resources: ['configmaps', 'secrets'], verbs: ['*'] },
    { apiGroups: ['apps'], resources: ['deployments'], verbs: ['get', 'list'] },
  ];
  await cluster.create({ apiVersion, kind: 'Role', metadata, rules });
  await cluster.create({
    ...{ apiVersion, kind: 'RoleBinding', metadata },
    roleRef: { apiGroup: 'rbac.authorization.k8s.io', kind: 'Role', name: 'deployer' },
    subjects: [{ kind: 'ServiceAccount', ...metadata }],
  });
  await eventually(() =>
    cluster.as(`${namespace}/deployer`).list({ apiVersion: 'v1', kind: 'Secret', namespace }),
  );
  return namespace;
}

test.concurrent(
  'a cluster with its own queue is deployed to, rolled back, inspected and destroyed from there',
  async () => {
    const namespace = await freshNamespace('open', context);
    const version = (key: string) =>
      deploy([configMap('made', { key }), deployment('api')], { worker: central, namespace });
    expect(await version('one')).toMatchObject({ outcome: 'succeeded', clusters: [{ cluster: 'edge' }] });
    expect((await version('two')).outcome).toBe('succeeded');

    const client = await clientFor(central);
    const release = { name: namespace, namespace };
    expect((await finished(client.rollback(release))).outcome).toBe('succeeded');
    expect(await onEdge(...MADE, namespace)).toBe('one');
    expect(await client.inspect({ ...release, drift: true })).toMatchObject({
      clusters: [{ cluster: 'edge', drift: [] }],
    });
    expect((await finished(client.destroy(release))).outcome).toBe('succeeded');
    expect(await onEdge('get', 'deployments', '-n', namespace, '-o', 'name')).toBe('');
  },
);

test.concurrent("a chart's lookup is answered by the worker that can see the cluster", async () => {
  const name = await teamNamespace();
  await (await kube(context)).create(configMap('there', { key: 'seen' }, { namespace: name }));
  const cwd = scratchFolder({
    ...CHART,
    ...template('{{ (lookup "v1" "ConfigMap" .Release.Namespace "there").data.key }}'),
  });
  const run = await windlass(['deploy', '-f', 'chart', '--name', name, '-n', name], { worker: central, cwd });
  expect(run.exitCode, run.stdout + run.stderr).toBe(0);
  expect(await onEdge(...MADE, name)).toBe('seen');
});

test.concurrent(
  'a chart that is rendered at the edge also reaches a cluster that the edge does not know',
  async () => {
    const name = uniqueName('open');
    const environments = {
      all: { namespace: name, stages: [{ clusters: ['edge'] }, { clusters: ['main'] }] },
    };
    const project = {
      version: 1,
      name,
      sources: [{ helm: { name: 'small', chart: './chart' } }],
      environments,
    };
    const cwd = scratchFolder({ ...CHART, ...template('both'), 'windlass.yaml': JSON.stringify(project) });
    const run = await windlass(['deploy', 'all'], { worker: central, cwd });
    expect(run.exitCode, run.stdout + run.stderr).toBe(0);
    expect([await onEdge(...MADE, name), await kubectl('--context', main, ...MADE, name)]).toEqual([
      'both',
      'both',
    ]);
  },
);

/** A project whose environment `all` reaches both clusters in this order, and `first` only the first. */
function overBoth(clusters: string[], parts: object, files: Record<string, string>) {
  const name = uniqueName('open');
  const environments = {
    first: { namespace: name, stages: [{ clusters: clusters.slice(0, 1) }] },
    all: { namespace: name, stages: [{ clusters }] },
  };
  const project = JSON.stringify({ version: 1, name, ...parts, environments });
  const cwd = scratchFolder({ ...CHART, ...files, 'windlass.yaml': project });
  const run = (...args: string[]) => windlass(args, { worker: central, cwd });
  const made = (cluster: string) => kubectl('--context', contextOf(cluster), ...MADE, name);
  return {
    name,
    run,
    /** What the chart has made in each cluster after the deploy. */
    async deploy(environment: 'first' | 'all', ...flags: string[]) {
      const { exitCode, stdout, stderr } = await run('deploy', environment, ...flags);
      expect(exitCode, stdout + stderr).toBe(0);
      return Promise.all(environments[environment].stages.flatMap((stage) => stage.clusters.map(made)));
    },
  };
}

test.concurrent.for([
  ['main', 'edge'],
  ['edge', 'main'],
])('a chart that is rendered by the worker of %s sees the history of %s', async (clusters) => {
  const project = overBoth(
    clusters,
    { sources: [SMALL] },
    template('{{ .Values.word }} {{ .Release.IsUpgrade }} {{ .Release.Revision }}'),
  );
  const deploy = (environment: 'first' | 'all', word: string) =>
    project.deploy(environment, '--set', `word=${word}`);
  expect(await deploy('first', 'a')).toEqual(['a false 1']);
  expect(await deploy('all', 'b')).toEqual(['b true 2', 'b false 1']);
  expect(await deploy('all', 'c')).toEqual(['c true 3', 'c true 2']);
  expect(await deploy('all', 'c')).toEqual(['c true 3', 'c true 2']);
});

test.concurrent('each release of a stack sees the APIs and the history of each cluster', async () => {
  const group = `${uniqueName('edge')}.example.com`;
  const cluster = await kube(context);
  const schema = { openAPIV3Schema: { type: 'object' } };
  await cluster.create({
    apiVersion: 'apiextensions.k8s.io/v1',
    kind: 'CustomResourceDefinition',
    metadata: { name: `widgets.${group}` },
    spec: {
      ...{ group, scope: 'Namespaced', names: { kind: 'Widget', plural: 'widgets' } },
      versions: [{ name: 'v1', served: true, storage: true, schema }],
    },
  });
  await eventually(() => cluster.discovery.required(`${group}/v1`, 'Widget'));
  const project = overBoth(
    ['main', 'edge'],
    {
      releases: [
        { name: 'plain', sources: [{ manifests: 'plain.json' }] },
        { name: 'small', sources: [SMALL] },
      ],
    },
    {
      'plain.json': JSON.stringify(configMap('plain')),
      ...template(`is {{ .Release.IsUpgrade }} {{ .Capabilities.APIVersions.Has "${group}/v1" }}`),
    },
  );
  expect(await project.deploy('first')).toEqual(['is false false']);
  expect(await project.deploy('all')).toEqual(['is true false', 'is false true']);
});

test.concurrent('lookup stops a deploy to clusters that no one worker reaches', async () => {
  const project = overBoth(
    ['main', 'edge'],
    { sources: [SMALL] },
    template('is {{ lookup "v1" "ConfigMap" .Release.Namespace "there" | len }}'),
  );
  const { exitCode, stdout, stderr } = await project.run('deploy', 'all');
  expect(exitCode).not.toBe(0);
  expect(stdout + stderr).toMatch(/uses "lookup".* edge.*--context/s);
  expect(await kubectl('get', 'configmaps', '-n', project.name, '-o', 'name')).toBe('');
  const alone = await project.run('plan', 'all', '--context', 'main');
  expect(alone.stdout + alone.stderr).toContain('ConfigMap');
});

test.concurrent(
  'the policy of the worker at the edge counts, and no other context can be named',
  async () => {
    const namespace = await freshNamespace('closed', context);
    expect((await deploy([configMap('made')], { worker: central, namespace })).outcome).toBe('blocked');
    const byContext = deploy([configMap('made')], { worker: edge, namespace, cluster: context });
    await expect(byContext).rejects.toThrow('name one of: edge');
  },
);

test.concurrent('a release can do what its ServiceAccount can, and no more', async () => {
  const namespace = await teamNamespace();
  expect(await deploy([configMap('made')], { worker: central, namespace })).toMatchObject({
    outcome: 'succeeded',
  });
  const refused = await deploy([configMap('made'), deployment('api')], { worker: central, namespace });
  expect(refused.outcome).toBe('blocked');
  expect(refused.findings).toContainEqual(
    expect.objectContaining({ check: 'permissions', severity: 'block' }),
  );
  expect(await onEdge('get', 'deployments', '-n', namespace, '-o', 'name')).toBe('');
});
