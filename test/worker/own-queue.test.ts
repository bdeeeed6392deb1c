import { join } from 'node:path';
import { afterAll, beforeAll, expect, test } from 'vitest';
import { eventually } from '../support/eventually.js';
import { configMap, deployment } from '../support/objects.js';
import { freshNamespace, kube, kubectl, sandbox, scratchFolder, uniqueName } from '../support/sandbox.js';
import { clientFor, deploy, finished, windlass } from '../support/windlass.js';
import { type TestWorker, startTestWorker } from '../support/worker.js';

const context = sandbox().contexts[1];
const onEdge = (...args: string[]) => kubectl('--context', context, ...args);
let central: TestWorker;
let edge: TestWorker;

// The central worker has no credentials at all. The one at the edge has them, and the policy.
beforeAll(async () => {
  const [home, taskQueue] = [scratchFolder(), uniqueName('edge')];
  const impersonate = { namespaces: { 'team-*': 'deployer' } };
  const policy = { namespaces: ['team-*', 'open-*'] };
  await Promise.all([
    startTestWorker({
      home,
      config: { clusters: { edge: { taskQueue } } },
      env: { KUBECONFIG: join(home, 'none') },
    }).then((worker) => (central = worker)),
    startTestWorker({
      home,
      taskQueue,
      config: { clusters: { edge: { context, impersonate, policy } } },
    }).then((worker) => (edge = worker)),
  ]);
});

afterAll(() => Promise.all([central?.kill(), edge?.kill()]));

test.concurrent(
  'a cluster with its own queue is deployed to, rolled back and destroyed from there',
  async () => {
    const namespace = await freshNamespace('open', context);
    const version = (key: string) =>
      deploy([configMap('settings', { key }), deployment('api')], { worker: central, namespace });
    expect(await version('one')).toMatchObject({ outcome: 'succeeded', clusters: [{ cluster: 'edge' }] });
    expect((await version('two')).outcome).toBe('succeeded');

    const client = await clientFor(central);
    const release = { name: namespace, namespace };
    expect((await finished(client.rollback(release))).outcome).toBe('succeeded');
    expect(await onEdge('get', 'configmap/settings', '-n', namespace, '-o', 'jsonpath={.data.key}')).toBe(
      'one',
    );
    expect(JSON.stringify(await client.inspect({ ...release, drift: true }))).toContain('rollback');
    expect((await finished(client.destroy(release))).outcome).toBe('succeeded');
    expect(await onEdge('get', 'deployments', '-n', namespace, '-o', 'name')).toBe('');
  },
);

test.concurrent("a chart's lookup is answered by the worker that can see the cluster", async () => {
  const name = await freshNamespace('open', context);
  const found = '{{ (lookup "v1" "Namespace" "" .Release.Namespace).metadata.uid }}';
  const cwd = scratchFolder({
    'Chart.yaml': 'apiVersion: v2\nname: look\nversion: 1.0.0',
    'templates/seen.yaml': `apiVersion: v1\nkind: ConfigMap\nmetadata: {name: seen}\ndata:\n  uid: ${found}`,
  });
  const run = await windlass(['deploy', '-f', '.', '--name', name, '-n', name], { worker: central, cwd });
  expect(run.exitCode, run.stdout + run.stderr).toBe(0);
  expect(await onEdge('get', 'configmap/seen', '-n', name, '-o', 'jsonpath={.data.uid}')).toBe(
    await onEdge('get', 'namespace', name, '-o', 'jsonpath={.metadata.uid}'),
  );
});

test.concurrent(
  'the policy of the worker at the edge counts, and no other context can be named',
  async () => {
    const namespace = await freshNamespace('closed', context);
    expect((await deploy([configMap('settings')], { worker: central, namespace })).outcome).toBe('blocked');
    await expect(
      deploy([configMap('settings')], { worker: edge, namespace, cluster: context }),
    ).rejects.toThrow('name one of: edge');
  },
);

test.concurrent('a release can do what its ServiceAccount can, and no more', async () => {
  const namespace = await freshNamespace('team', context);
  const cluster = await kube(context);
  const [apiVersion, metadata] = ['rbac.authorization.k8s.io/v1', { name: 'deployer', namespace }];
  const rules = [{ apiGroups: [''], resources: ['configmaps', 'secrets'], verbs: ['*'] }];
  await cluster.create({ apiVersion, kind: 'Role', metadata, rules });
  await cluster.create({
    ...{ apiVersion, kind: 'RoleBinding', metadata },
    roleRef: { apiGroup: 'rbac.authorization.k8s.io', kind: 'Role', name: 'deployer' },
    subjects: [{ kind: 'ServiceAccount', ...metadata }],
  });
  await eventually(() =>
    cluster.as(`${namespace}/deployer`).list({ apiVersion: 'v1', kind: 'Secret', namespace }),
  );

  expect(await deploy([configMap('settings')], { worker: central, namespace })).toMatchObject({
    outcome: 'succeeded',
  });
  const refused = await deploy([configMap('settings'), deployment('api')], { worker: central, namespace });
  expect(refused.outcome).toBe('blocked');
  expect(JSON.stringify(refused.findings)).toMatch(/deployments/);
  expect(await onEdge('get', 'deployments', '-n', namespace, '-o', 'name')).toBe('');
});
