import { afterAll, beforeAll, expect, test } from 'vitest';
import { eventually } from '../../support/eventually.js';
import { configMap, deployment, namespace, pod, secret, service } from '../../support/objects.js';
import { startProxy, type Proxy } from '../../support/proxy.js';
import { freshNamespace, kube, uniqueName } from '../../support/sandbox.js';
import { clientFor, finished } from '../../support/windlass.js';
import { startTestWorker, type TestWorker } from '../../support/worker.js';
import { attempt, expectBlocked, expectPasses, lines } from './gate.js';

const RBAC = 'rbac.authorization.k8s.io';
const rule = (resources: string, verbs: string, group = '') => ({
  apiGroups: [group],
  resources: resources.split(' '),
  verbs: verbs.split(' '),
});
const WRITE = 'get list watch create patch';
const RECORD = rule('secrets', 'get list create update delete');

let proxy: Proxy;
let worker: TestWorker;
beforeAll(async () => {
  proxy = await startProxy();
  const clusters = {
    admin: { context: proxy.context },
    limited: { context: proxy.context, impersonate: { serviceAccount: 'deployer' } },
  };
  worker = await startTestWorker({
    env: { KUBECONFIG: proxy.kubeconfig },
    config: { clusters, defaultCluster: 'limited' },
  });
});
afterAll(async () => {
  await worker.stop();
  await proxy.close();
});

/** Gives the account `deployer` of a namespace exactly these rules there, or everywhere. */
async function grant(
  ns: string,
  rules: ReturnType<typeof rule>[],
  kind: 'Role' | 'ClusterRole' = 'Role',
): Promise<void> {
  const cluster = await kube();
  const metadata = { name: ns, namespace: kind === 'Role' ? ns : undefined };
  const marker = rule(uniqueName('marker'), 'get');
  const subjects = [{ kind: 'ServiceAccount', name: 'deployer', namespace: ns }];
  await cluster.apply({ apiVersion: `${RBAC}/v1`, kind, metadata, rules: [...rules, marker] });
  await cluster.apply({
    apiVersion: `${RBAC}/v1`,
    kind: `${kind}Binding`,
    metadata,
    subjects,
    roleRef: { apiGroup: RBAC, kind, name: ns },
  });
  const spec = { resourceAttributes: { verb: 'get', resource: marker.resources[0], namespace: ns } };
  const review = { apiVersion: 'authorization.k8s.io/v1', kind: 'SelfSubjectAccessReview', spec };
  await eventually(async () =>
    expect(await cluster.as(`${ns}/deployer`).create(review)).toMatchObject({ status: { allowed: true } }),
  );
}

test.concurrent('every create, delete and record that the worker may not write blocks', async () => {
  const ns = await freshNamespace('permissions');
  const [a, b] = [configMap('a'), configMap('b')];
  await grant(ns, [
    rule('configmaps', WRITE),
    rule('services', 'get list'),
    rule('secrets', 'get list create'),
  ]);
  await expectBlocked(
    ns,
    [a, service('api')],
    [
      /^permissions Release.* may not update secrets in \S+ delete secrets/,
      /^permissions Service.* cannot (patch|create) resource "services"/,
    ],
    { worker },
  );

  await grant(ns, [rule('configmaps', WRITE), RECORD]);
  const warnings = await expectPasses(ns, [a, b], { worker });
  expect(warnings).toEqual([
    expect.stringMatching(/^quota Namespace\S+ could not be checked: .*resourcequotas/),
  ]);
  await expectBlocked(ns, [a], [/^permissions ConfigMap\S+b .* may not delete configmaps/], {
    worker,
    prune: true,
  });

  await grant(ns, [rule('configmaps', `${WRITE} delete`), RECORD]);
  await expectPasses(ns, [a], { worker, prune: true });
  // It may not leave a tombstone, and need not.
  const destroyed = await finished((await clientFor(worker)).destroy({ name: ns, namespace: ns }));
  expect(destroyed.outcome).toBe('succeeded');
});

test.concurrent(
  'a role that grants more than the worker holds blocks, also in a namespace that is still to come',
  async () => {
    const ns = uniqueName('escalation');
    await grant(
      ns,
      [rule('namespaces', WRITE), rule('roles rolebindings', WRITE, RBAC), RECORD],
      'ClusterRole',
    );
    const bundle = (granted: object) => [
      namespace(ns),
      { apiVersion: `${RBAC}/v1`, kind: 'Role', metadata: { name: 'app' }, rules: [granted] },
      {
        ...{ apiVersion: `${RBAC}/v1`, kind: 'RoleBinding', metadata: { name: 'app' } },
        ...{
          roleRef: { apiGroup: RBAC, kind: 'Role', name: 'app' },
          subjects: [{ kind: 'ServiceAccount', name: 'default' }],
        },
      },
    ];
    const exceeds = /^permissions Role.* grants what the worker does not hold: create pods\/exec/;
    await expectBlocked(ns, bundle(rule('pods/exec', 'create')), [exceeds, exceeds], { worker });
    await expectPasses(ns, bundle(rule('secrets', 'get')), { worker });
    await expectBlocked(
      ns,
      bundle(rule('pods/exec', 'create')),
      [/^permissions Role\/.* not currently held/],
      { worker },
    );
  },
);

test('requests grow with distinct references and pod shapes, not with workloads', async () => {
  const ns = await freshNamespace('requests');
  const cluster = await kube();
  await cluster.create(secret('db', { url: 'x' }, { namespace: ns }));
  await eventually(() => cluster.create(pod('probe', { namespace: ns }), { dryRun: true }));
  const container = {
    envFrom: [{ secretRef: { name: 'db' } }, { configMapRef: { name: 'absent' } }],
    resources: { requests: { cpu: '1' } },
  };
  const askedFor = async (count: number) => {
    const from = proxy.requests.length;
    const objects = Array.from({ length: count }, (_, index) => ({
      ...deployment('api', { container }),
      metadata: { name: `api-${index}` },
    }));
    expect(lines(await attempt(ns, objects, { worker, cluster: 'admin' }), 'block')).toHaveLength(count);
    const seen = proxy.requests.slice(from);
    expect(seen.filter(({ write }) => write)).toEqual([]);
    const ofPreflight =
      /secrets\/db|configmaps|pods|nodes|resourcequotas|limitranges|serviceaccounts|reviews/;
    return seen
      .flatMap(({ method, path }) => (ofPreflight.test(path) ? `${method} ${path.split('/').at(-1)}` : []))
      .sort();
  };
  const expected = [
    'GET absent',
    'GET db',
    'GET nodes',
    'GET resourcequotas',
    'POST pods',
    'POST selfsubjectaccessreviews',
  ];
  expect(await askedFor(1)).toEqual(expected);
  expect(await askedFor(20)).toEqual(expected);
});
