import { describe, expect, test } from 'vitest';
import { refTo } from '../../../model/kubernetes/object.js';
import { eventually } from '../../support/eventually.js';
import { configMap, customResourceDefinition, job } from '../../support/objects.js';
import { HOOK, newRelease } from '../../support/release.js';
import { kube, kubectl, uniqueName } from '../../support/sandbox.js';
import { finished, statusWhen } from '../../support/windlass.js';
import { startTestWorker } from '../../support/worker.js';

const READY_COLUMN = {
  name: 'Ready',
  type: 'string',
  jsonPath: '.status.conditions[?(@.type=="Ready")].status',
};

/** A kind of its own, whose controller the test plays. */
async function newKind(kind: string, namespace: string, version: object = {}) {
  const group = `${uniqueName('g')}.example.com`;
  const crd: any = customResourceDefinition(group, kind);
  Object.assign(crd.spec.versions[0], version);
  await (await kube()).create(crd);
  // kubectl fails, and does not wait, while the CRD has no conditions at all.
  await eventually(() => kubectl('wait', '--for', 'condition=Established', `crd/${crd.metadata.name}`));
  const ref = refTo(`${group}/v1`, kind, 'a', namespace);
  const live = async () => (await kube()).get(ref);
  const report = (status: object) =>
    eventually(() =>
      kubectl(
        '-n',
        namespace,
        'patch',
        crd.metadata.name,
        'a',
        '--subresource=status',
        '--type=merge',
        '-p',
        JSON.stringify({ status }),
      ),
    );
  return { ref, live, report };
}

describe.concurrent('a custom resource', () => {
  test('whose CRD shows a state is not healthy before it has one', async () => {
    const release = newRelease();
    const { ref, report } = await newKind('Db', release.namespace, {
      additionalPrinterColumns: [READY_COLUMN],
    });
    expect((await release.deploy([ref], { timeout: '1s' })).failures).toMatchObject([
      { reason: 'Timeout', message: expect.stringContaining('has no status yet') },
    ]);
    await report({ conditions: [{ type: 'Ready', status: 'False', reason: 'InvalidSpec' }] });
    expect((await release.deploy([ref])).failures).toMatchObject([{ reason: 'InvalidSpec' }]);
    await report({ conditions: [{ type: 'Ready', status: 'True' }] });
    await release.install([ref]);
  });

  test('whose CRD only declares a status is healthy if none comes', async () => {
    const release = newRelease();
    const { ref } = await newKind('Setting', release.namespace);
    const { phases } = await release.install([ref], { timeout: '1s' });
    expect(phases.map(({ title }) => title)).toContain(`Wait for Setting/${ref.metadata.name}`);
  });

  test('that is a hook holds up what follows it, and a Run is made anew for the next change', async () => {
    const release = newRelease();
    const { ref, report, live } = await newKind('Run', release.namespace, {
      additionalPrinterColumns: [{ name: 'Status', type: 'string', jsonPath: '.status.phase' }],
    });
    const objects = (key: string) => [
      { ...ref, metadata: { ...ref.metadata, annotations: HOOK.pre } },
      configMap('settings', { key }),
    ];
    const first = await release.start(objects('1'));
    await report({ phase: 'Running' });
    await statusWhen(first, ({ message }) => message.includes('pre hook'));
    expect(await release.get('ConfigMap', 'settings')).toBeUndefined();
    await report({ phase: 'Succeeded' });
    expect((await first.result()).outcome).toBe('succeeded');

    const { uid } = (await live())!.metadata;
    const second = await release.start(objects('2'));
    await eventually(async () => expect([uid, undefined]).not.toContain((await live())?.metadata.uid));
    await report({ phase: 'Failed' });
    expect((await second.result()).outcome).toBe('failed');
    expect((await release.get('ConfigMap', 'settings')).data.key).toBe('1');
  });

  test("that is a chart's hook may need the hook after it", async () => {
    const release = newRelease();
    const { ref, report } = await newKind('Fetcher', release.namespace, {
      additionalPrinterColumns: [READY_COLUMN],
    });
    const weighing = (weight: string) => ({ 'helm.sh/hook': 'pre-install', 'helm.sh/hook-weight': weight });
    const run = await release.start([
      { ...ref, metadata: { ...ref.metadata, annotations: weighing('1') } },
      configMap('source', {}, { annotations: weighing('2') }),
      job('migrate', { annotations: weighing('3') }),
    ]);
    await eventually(async () => expect(await release.get('ConfigMap', 'source')).toBeDefined());
    expect(await release.get('Job', 'migrate')).toBeUndefined();
    await report({ conditions: [{ type: 'Ready', status: 'True' }] });
    expect((await run.result()).outcome).toBe('succeeded');
  });

  test("is judged by the worker's rule, unless the project has one", async () => {
    const namespace = uniqueName('release');
    const { ref, report } = await newKind('Pool', namespace);
    const { apiVersion, kind } = ref;
    const healthCheckExprs = [{ apiVersion, kind, failed: 'status.size < 3', current: 'status.size >= 3' }];
    const worker = await startTestWorker({ config: { healthCheckExprs } });
    const release = newRelease({ worker, namespace });
    const run = await release.start([ref]);
    await report({ size: 2 });
    expect((await finished(run)).failures).toMatchObject([
      { message: expect.stringContaining('status.size < 3') },
    ]);
    const own = (current: string) =>
      release.startProject([ref], { healthCheckExprs: [{ apiVersion, kind, current }] });
    expect((await finished(own('status.size == 2'))).outcome).toBe('succeeded');
    await expect(finished(own('status.size =='))).rejects.toMatchObject({ type: 'InvalidInput' });
    await worker.kill();
  });
});
