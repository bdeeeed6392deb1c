import { afterAll, beforeAll, describe, expect, test } from 'vitest';
import { parseAllDocuments } from 'yaml';
import type { Dependencies } from '../../activities/dependencies.js';
import { writeBack } from '../../activities/controller/write-back.js';
import { refTo } from '../../model/kubernetes/object.js';
import { REGISTRY } from '../../model/registry/resource.js';
import { eventually } from '../support/eventually.js';
import { foundIn, historiesOf } from '../support/leaks.js';
import { secret } from '../support/objects.js';
import { freshNamespace, kube, sandbox, uniqueName } from '../support/sandbox.js';
import { clientFor, linkFor, windlass } from '../support/windlass.js';
import { startTestWorker, type TestWorker } from '../support/worker.js';

const [main, second] = sandbox().contexts;

/** The shape of ToolHive's own CRD, where it is stricter than ours: conditions as metav1.Condition, required keys. */
function toolHiveShaped(ours: any) {
  const crd = structuredClone(ours);
  const { spec, status } = crd.spec.versions[0].schema.openAPIV3Schema.properties;
  const text = { type: 'string' };
  spec.properties.pgpassSecretRef = {
    type: 'object',
    required: ['key'],
    properties: { key: text, name: { ...text, default: '' }, optional: { type: 'boolean' } },
  };
  spec.properties.imagePullSecrets.items.properties.name.default = '';
  status.properties.conditions = {
    type: 'array',
    'x-kubernetes-list-type': 'map',
    'x-kubernetes-list-map-keys': ['type'],
    items: {
      type: 'object',
      required: ['lastTransitionTime', 'message', 'reason', 'status', 'type'],
      properties: {
        ...{ type: text, message: { ...text, maxLength: 32768 }, observedGeneration: { type: 'integer' } },
        lastTransitionTime: { ...text, format: 'date-time' },
        reason: { ...text, pattern: '^[A-Za-z]([A-Za-z0-9_,:]*[A-Za-z0-9_])?$' },
        status: { ...text, enum: ['True', 'False', 'Unknown'] },
      },
    },
  };
  return crd;
}

const homes: Record<string, { namespace: string; worker: TestWorker }> = {};

beforeAll(async () => {
  const printed = parseAllDocuments((await windlass(['crds', '--mcp-registry'])).stdout).map((document) =>
    document.toJS(),
  );
  const ours = printed.find(({ spec }) => spec.names.kind === 'MCPRegistry');
  // Requests need approval on these workers. Registries have a policy of their own, and need none.
  const prepare = async (cluster: string, crd: any) => {
    await (await kube(cluster)).apply(crd);
    const namespace = await freshNamespace('mcp', cluster);
    await eventually(async () => (await kube(cluster)).list({ ...REGISTRY, namespace }));
    const registries = {
      cluster,
      namespaces: [namespace],
      quietPeriod: '50ms',
      historyEvents: 60,
      retry: { initial: '5m' },
    };
    homes[cluster] = {
      namespace,
      worker: await startTestWorker({ config: { registries, policy: { approval: {} } }, args: ['--watch'] }),
    };
  };
  await Promise.all([prepare(main, ours), prepare(second, toolHiveShaped(ours))]);
});
afterAll(() => Promise.all(Object.values(homes).map(({ worker }) => worker.kill())));

async function newRegistry(context = main) {
  const cluster = await kube(context);
  const { namespace } = homes[context];
  const name = uniqueName('r');
  const ref = refTo(REGISTRY.apiVersion, REGISTRY.kind, name, namespace);
  const child = (kind: string, suffix: string) =>
    refTo(kind === 'Deployment' ? 'apps/v1' : 'v1', kind, `${name}-${suffix}`, namespace);
  const get = (of = ref): Promise<any> => cluster.get(of);
  const reaches = (status: object) =>
    eventually(async () => {
      const live = await get();
      expect(live.status).toMatchObject({ observedGeneration: live.metadata.generation, ...status });
      return live;
    });
  const apply = (spec: object) =>
    cluster.apply({ ...ref, spec: { configYAML: 'a: 1', ...spec } }, { fieldManager: 'user' });
  const pod = async () => (await get(child('Deployment', 'api'))).spec.template;
  return { cluster, namespace, name, ref, child, get, reaches, apply, pod };
}

/** Has the API server refuse this operation on objects of the kind whose name holds `name`, except in a dry run. */
async function refuse(operation: 'CREATE' | 'DELETE', kind: 'ConfigMap' | 'Secret', name: string) {
  const cluster = await kube(main);
  const { namespace } = homes[main];
  const policy = refTo('admissionregistration.k8s.io/v1', 'ValidatingAdmissionPolicy', name);
  const binding = { ...policy, kind: `${policy.kind}Binding` };
  const matchConstraints = {
    namespaceSelector: { matchLabels: { 'kubernetes.io/metadata.name': namespace } },
    resourceRules: [
      {
        apiGroups: [''],
        apiVersions: ['v1'],
        operations: [operation],
        resources: [`${kind.toLowerCase()}s`],
      },
    ],
  };
  const expression = `request.dryRun || !request.name.contains('${name}')`;
  await cluster.create({
    ...policy,
    spec: { matchConstraints, validations: [{ expression, message: 'frozen by the test' }] },
  });
  await cluster.create({ ...binding, spec: { policyName: name, validationActions: ['Deny'] } });
  const probe = async () =>
    cluster.delete(await cluster.create(refTo('v1', kind, uniqueName(name), namespace)));
  await eventually(() => expect(probe()).rejects.toThrow('frozen by the test'));

  /** Lifts the refusal, and has the registry try again before its backoff ends. */
  return async () => {
    await cluster.delete(binding);
    await cluster.delete(policy);
    await eventually(probe);
    await (await linkFor()).temporal.workflow.getHandle(`registry:${namespace}:${name}`).signal('observe');
  };
}

const conditions = (ready: string, template = 'ValidPodTemplateSpec') => [
  { type: 'Ready', reason: ready },
  { type: 'PodTemplateValid', reason: template },
];

describe.concurrent('an MCP registry', () => {
  test.each([
    ['our CRD', main],
    ["a CRD of ToolHive's shape", second],
  ])(
    'under %s becomes Ready, rolls only for what the pods read, and is removed with its objects',
    async (_, context) => {
      const { cluster, namespace, name, ref, child, get, reaches, apply, pod } = await newRegistry(context);
      await apply({});
      const ready = await reaches({
        phase: 'Ready',
        url: `http://${name}-api.${namespace}:8080`,
        readyReplicas: 1,
        conditions: conditions('Ready'),
      });
      expect(ready.metadata.finalizers).toEqual(['mcpregistry.toolhive.stacklok.dev/finalizer']);
      const first = await pod();

      await apply({ displayName: 'Renamed' });
      expect([(await reaches({ phase: 'Ready' })).status.conditions, await pod()]).toEqual([
        ready.status.conditions,
        first,
      ]);
      await apply({ configYAML: 'a: 2' });
      await reaches({ phase: 'Ready' });
      expect(await pod()).not.toEqual(first);

      await cluster.patch(
        child('Service', 'api'),
        { metadata: { finalizers: ['example.com/hold'] } },
        { type: 'merge', fieldManager: 'user' },
      );
      await cluster.delete(ref);
      expect((await reaches({ phase: 'Terminating' })).status.url).toBeUndefined();
      await cluster.patch(
        child('Service', 'api'),
        { metadata: { finalizers: null } },
        { type: 'merge', fieldManager: 'user' },
      );
      await eventually(async () => expect(await get()).toBeUndefined());
      expect([
        await get(child('Deployment', 'api')),
        await get(refTo('v1', 'Secret', `windlass.mcpregistry.${name}`, namespace)),
      ]).toEqual([undefined, undefined]);
    },
  );

  test('repairs an edited or deleted child by watch, and leaves replicas to others', async () => {
    const { cluster, child, get, reaches, apply } = await newRegistry();
    await apply({});
    await reaches({ phase: 'Ready' });
    const edit = (ref: any, body: object) =>
      cluster.patch(ref, body, { type: 'merge', fieldManager: 'user' });
    await edit(child('Deployment', 'api'), { spec: { replicas: 2 } });
    await edit(child('ConfigMap', 'registry-server-config'), { data: { 'config.yaml': 'edited' } });
    await cluster.delete(child('Service', 'api'));
    await eventually(async () => {
      expect((await get(child('ConfigMap', 'registry-server-config'))).data).toEqual({
        'config.yaml': 'a: 1',
      });
      expect(await get(child('Service', 'api'))).toBeDefined();
    });
    await reaches({ phase: 'Ready', readyReplicas: 2 });
  });

  test('names a missing pgpass Secret, recovers when it appears, and rolls when it is rotated', async () => {
    const { cluster, namespace, name, reaches, apply, pod } = await newRegistry(second);
    await apply({ pgpassSecretRef: { name, key: 'pgpass' } });
    await reaches({
      phase: 'Failed',
      message: expect.stringContaining(`Secret ${namespace}/${name}`),
      conditions: conditions('PgpassSecretMissing'),
    });
    await cluster.apply(secret(name, { pgpass: 'one' }, { namespace }));
    await reaches({ phase: 'Ready' });
    const first = await pod();
    await cluster.apply(secret(name, { pgpass: 'two' }, { namespace }));
    await eventually(async () => expect(await pod()).not.toEqual(first));
  });

  test('names the step of the pipeline that failed', async () => {
    const { reaches, apply } = await newRegistry();
    await apply({
      volumes: [{ name: 'extra', configMap: { name: 'absent' } }],
      volumeMounts: [{ name: 'extra', mountPath: '/extra' }],
    });
    await reaches({
      phase: 'Failed',
      message: expect.stringContaining('absent'),
      conditions: conditions('PreflightFailed'),
    });
  });

  test('shows a write that the cluster refuses, and becomes Ready once it is allowed', async () => {
    const { name, reaches, apply } = await newRegistry();
    const allow = await refuse('CREATE', 'ConfigMap', name);
    await apply({});
    await reaches({
      phase: 'Failed',
      message: expect.stringContaining('frozen by the test'),
      conditions: conditions('ApplyFailed'),
    });
    await allow();
    await reaches({ phase: 'Ready' });
  });

  // Its only Secret is its release record.
  test.each(['ConfigMap', 'Secret'] as const)(
    'shows that the cluster refuses to delete its %s, and keeps its finalizer until that is allowed',
    async (kind) => {
      const { cluster, name, ref, child, get, reaches, apply } = await newRegistry();
      await apply({});
      await reaches({ phase: 'Ready' });
      const allow = await refuse('DELETE', kind, name);
      await cluster.delete(ref);
      await reaches({
        phase: 'Terminating',
        message: expect.stringContaining('frozen by the test'),
        conditions: conditions('DeleteFailed'),
      });
      await allow();
      await eventually(async () => expect(await get()).toBeUndefined());
      expect(await get(child('ConfigMap', 'registry-server-config'))).toBeUndefined();
    },
  );

  test('is not Ready on an old pod while its rollout is broken', async () => {
    const { reaches, apply } = await newRegistry();
    await apply({});
    await reaches({ phase: 'Ready' });
    await apply({
      podTemplateSpec: { metadata: { annotations: { 'sandbox.windlass.dev/behavior': 'never-ready' } } },
    });
    expect(
      (await reaches({ phase: 'Pending', readyReplicas: 1, conditions: conditions('NotReady') })).status.url,
    ).toBeUndefined();
  });

  test('that is invalid says why, is not tried again, and can be deleted', async () => {
    const { cluster, namespace, name, ref, child, get, reaches, apply } = await newRegistry();
    await apply({ volumes: [{ name: 'registry-server-config', emptyDir: {} }] });
    await reaches({
      phase: 'Failed',
      message: 'volumes[0]: the name "registry-server-config" is reserved',
      conditions: conditions('ValidationFailed'),
    });
    await apply({ podTemplateSpec: { spec: { containers: [{ name: 'registry-api', resources: 5 }] } } });
    await reaches({ phase: 'Failed', conditions: conditions('ValidationFailed', 'InvalidPodTemplateSpec') });

    const { temporal } = await linkFor();
    await temporal.workflow.getHandle(`registry:${namespace}:${name}`).signal('observe');
    await cluster.delete(ref);
    await eventually(async () => expect(await get()).toBeUndefined());
    expect(await get(child('Deployment', 'api'))).toBeUndefined();
    await eventually(async () =>
      expect(
        (await temporal.workflow.count(`WorkflowId STARTS_WITH 'registry:${namespace}:${name}:'`)).count,
      ).toBe(1),
    );
  });

  test('that spells out a secret is refused, and the secret stays out of history', async () => {
    const { apply, reaches, namespace, name } = await newRegistry();
    const password = uniqueName('hunter-two');
    await apply({ configYAML: `password: ${password}` });
    const message = /^spec.configYAML: a value on line 1 looks like a secret.*pgpassSecretRef/;
    const { status } = await reaches({ phase: 'Failed', message: expect.stringMatching(message) });
    await apply({ podTemplateSpec: { password } });
    await reaches({ phase: 'Failed', message: 'podTemplateSpec.password: unknown field' });
    await apply({});
    await reaches({ phase: 'Ready' });
    const seen = (await historiesOf(`registry:${namespace}:${name}`)) + JSON.stringify(status);
    expect(foundIn(seen + homes[main].worker.logs(), [password])).toEqual([]);
  });

  test('goes on from the state that 0.1.0 carried over continue-as-new, and writes what that had left', async () => {
    const { cluster, namespace, name, ref, child, get } = await newRegistry();
    // Outside the namespace that is watched, so that only the carried write can give it a status.
    const elsewhere = { ...ref, metadata: { name, namespace: await freshNamespace('mcp') } };
    const { uid } = (await cluster.create({ ...elsewhere, spec: { configYAML: 'a: 1' } })).metadata;
    const left = { kind: REGISTRY, resource: { ...elsewhere.metadata, uid }, status: { phase: 'Pending' } };
    const registry = {
      uid: 'direct',
      generation: 4,
      spec: { configYAML: 'a: 4' },
      owned: false,
      failures: 2,
    };
    const carried = {
      format: 1,
      registry,
      successors: [],
      abandoned: [],
      retired: [],
      unwritten: [[uid, left]],
    };
    const { temporal } = await linkFor();
    const workflow = await temporal.workflow.start('mcpRegistry', {
      workflowId: `registry:${namespace}:${name}`,
      taskQueue: homes[main].worker.taskQueue,
      args: [{ namespace, name, carried }],
    });
    await eventually(async () => {
      expect(await workflow.query('status')).toMatchObject({ phase: 'Ready', observedGeneration: 4 });
      expect((await get(elsewhere)).status).toEqual({ phase: 'Pending' });
    });
    expect((await get(child('ConfigMap', 'registry-server-config'))).data).toEqual({ 'config.yaml': 'a: 4' });
  });

  test('lives and dies through the client library too, with no resource', async () => {
    const { namespace, name, child, get } = await newRegistry();
    const { registries } = await clientFor(homes[main].worker);
    await expect(registries.apply({ namespace, name, spec: { configYAML: '' } })).rejects.toMatchObject({
      problems: [{ place: 'configYAML' }],
    });
    await registries.apply({ namespace, name, spec: { configYAML: 'a: 1' } });
    await eventually(async () =>
      expect(await registries.get({ namespace, name })).toMatchObject({ phase: 'Ready' }),
    );
    const { registries: elsewhere } = await clientFor(homes[second].worker);
    expect(await elsewhere.get({ namespace, name })).toBeUndefined();
    await elsewhere.delete({ namespace, name });
    const { temporal } = await linkFor();
    await temporal.workflow
      .getHandle(`registry:${namespace}:${name}@${homes[second].worker.taskQueue}`)
      .describe();
    expect(await registries.get({ namespace, name })).toMatchObject({ phase: 'Ready' });

    await registries.delete({ namespace, name });
    await eventually(async () => expect(await registries.get({ namespace, name })).toBeUndefined());
    expect(await get(child('Deployment', 'api'))).toBeUndefined();
  });
});

test("the activity that releases a registry's finalizer releases no other", async () => {
  const kind = { ...REGISTRY, finalizer: 'example.com/hold' };
  const input = { cluster: main, kind, resource: { namespace: 'mcp', name: 'r', uid: 'u' }, release: true };
  await expect(writeBack({} as Dependencies, input)).rejects.toMatchObject({ type: 'PolicyDenied' });
});
