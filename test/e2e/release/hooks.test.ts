import { describe, expect, test } from 'vitest';
import { eventually } from '../../support/eventually.js';
import { configMap, deployment, job } from '../../support/objects.js';
import { HOOK, newRelease, titlesOf, versionOf } from '../../support/release.js';
import { kubectl, scratchFolder } from '../../support/sandbox.js';
import { clientFor, finished } from '../../support/windlass.js';

const steps = (status: Parameters<typeof titlesOf>[0]) => titlesOf(status).slice(3, -1);

describe.concurrent('hooks and waves', () => {
  test('configuration, pre hooks, workloads and post hooks go in order, once for each revision that changes something', async () => {
    const release = newRelease();
    const objects = (image: string) => [
      job('smoke', { annotations: HOOK.post }),
      deployment('api', { image }),
      job('migrate', { annotations: HOOK.pre }),
      configMap('a'),
    ];
    const uid = async () => (await release.get('Job', 'migrate')).metadata.uid;
    expect(steps(await release.install(objects('a:1')))).toEqual([
      'Apply 1 object',
      'Run 1 pre hook',
      'Apply 1 object',
      'Wait for Deployment/api',
      'Run 1 post hook',
    ]);
    const first = await uid();
    expect([(await release.deploy(objects('a:1'))).outcome, await uid()]).toEqual(['unchanged', first]);
    await release.install(objects('a:2'));
    expect(await uid()).not.toBe(first);
  });

  test('a failed migration stops the deploy before any workload changes', async () => {
    const release = newRelease();
    await release.install([deployment('api', { replicas: 0 })]);
    const status = await release.deploy([
      deployment('api', { replicas: 0, image: 'a:2' }),
      job('migrate', { annotations: HOOK.pre, behavior: 'crash', log: 'no such column' }),
    ]);
    expect(status).toMatchObject({
      outcome: 'failed',
      failures: [
        { object: `Job/${release.namespace}/migrate`, logs: expect.stringContaining('no such column') },
      ],
    });
    expect((await release.get('Deployment', 'api')).metadata.generation).toBe(1);
  });

  test('a hook that someone deletes fails the deploy, which does not wait for its timeout', async () => {
    const release = newRelease();
    const run = await release.start([job('migrate', { annotations: HOOK.pre, behavior: 'slow:1h' })]);
    await eventually(async () => expect(await release.get('Job', 'migrate')).toBeDefined());
    await kubectl('delete', 'job', 'migrate', '-n', release.namespace, '--wait=false');
    expect(await finished(run)).toMatchObject({ outcome: 'failed', failures: [{ reason: 'Deleted' }] });
  });

  test("a wave waits for the health of the one before, in our words or in Argo CD's", async () => {
    const release = newRelease();
    const status = await release.install([
      configMap('last', {}, { annotations: { 'windlass.dev/wave': '2' } }),
      job('first', { annotations: { 'argocd.argoproj.io/sync-wave': '-1' } }),
      job('before', { annotations: { 'argocd.argoproj.io/hook': 'PreSync' } }),
      job('never', { annotations: { 'argocd.argoproj.io/hook': 'Skip' } }),
    ]);
    expect(steps(status)).toEqual([
      'Run 1 pre hook',
      'Apply 1 object of wave -1',
      'Wait for Job/first of wave -1',
      'Apply 1 object of wave 2',
    ]);
    expect(versionOf(await release.get('Job', 'first'))).toBeLessThan(
      versionOf(await release.get('ConfigMap', 'last')),
    );
  });

  test("Helm's hooks keep their meaning", async () => {
    const release = newRelease();
    const hook = (name: string, events: string, more = {}) =>
      job(name, { annotations: { 'helm.sh/hook': events, ...more } });
    const objects = [
      hook('a-heavy', 'pre-install', { 'helm.sh/hook-weight': '5' }),
      hook('b-light', 'pre-install', { 'helm.sh/hook-weight': '-5' }),
      hook('upgrade', 'pre-upgrade'),
      hook('tidy', 'post-install', { 'helm.sh/hook-delete-policy': 'hook-succeeded' }),
      hook('check', 'test'),
      hook('farewell', 'pre-delete'),
    ];
    const chart = scratchFolder({
      'Chart.yaml': 'apiVersion: v2\nname: web\nversion: 1.0.0\n',
      'templates/hooks.yaml': objects.map((object) => JSON.stringify(object)).join('\n---\n'),
      'templates/a.yaml':
        'apiVersion: v1\nkind: ConfigMap\nmetadata: { name: a }\ndata: { key: "{{ .Values.key }}" }\n',
    });
    const deploy = async (key: string) =>
      finished((await clientFor()).deploy({ paths: [chart], ...release.id, values: { key } }));
    const jobs = async () =>
      (await release.list('Job'))
        .toSorted((a, b) => versionOf(a) - versionOf(b))
        .map(({ metadata }) => metadata.name);

    expect(steps(await deploy('1'))).toEqual(['Run 2 pre hooks', 'Apply 1 object', 'Run 1 post hook']);
    expect(await jobs()).toEqual(['b-light', 'a-heavy']);
    expect((await deploy('1')).outcome).toBe('unchanged');
    expect(release.actions(await deploy('2'))).toEqual(['create Job/upgrade', 'update ConfigMap/a']);
    expect(steps(await finished(release.startDestroy()))).toEqual(['Run 1 delete hook', 'Delete 4 objects']);
    expect(await release.members()).toEqual([]);
  });

  test('a post-delete hook runs once the objects are gone', async () => {
    const release = newRelease();
    await release.install([
      configMap('a'),
      job('after', { annotations: { 'argocd.argoproj.io/hook': 'PostDelete' } }),
    ]);
    expect(await release.get('Job', 'after')).toBeUndefined();
    expect(steps(await finished(release.startDestroy()))).toEqual([
      'Delete 1 object',
      'Run 1 post-delete hook',
    ]);
  });

  test('a hook that names a pre and a post phase runs in both', async () => {
    const release = newRelease();
    const annotations = { 'helm.sh/hook': 'post-install,pre-install,post-upgrade' };
    const objects = (key: string) => [
      job('notify', { annotations }),
      configMap('settings', {}, { annotations }),
      job('work', { image: `w:${key}` }),
    ];
    const first = await release.install(objects('1'));
    expect(steps(first)).toEqual([
      'Run 2 pre hooks',
      'Apply 1 object',
      'Run 1 post hook',
      'Wait for Job/work',
    ]);
    expect(release.actions(first)).toContain('create Job/notify-post');
    expect((await release.deploy(objects('1'))).outcome).toBe('unchanged');
    expect(release.actions(await release.install(objects('2')))).toEqual([
      'replace ConfigMap/settings',
      'replace Job/notify',
      'replace Job/work',
    ]);
    await release.expectExactInventory();
  });

  test('a destroy runs the delete hooks of the last deploy, though that changed nothing else', async () => {
    const release = newRelease();
    const farewell = (name: string) => job(name, { annotations: { 'windlass.dev/hook': 'delete' } });
    const planned = async () => release.actions(await finished(release.startDestroy({ planOnly: true })));
    await release.install([configMap('a'), farewell('first')]);
    expect(steps(await release.install([configMap('a'), farewell('second')]))).toEqual([]);
    expect((await release.deploy([configMap('a'), farewell('second')])).outcome).toBe('unchanged');
    expect(await planned()).toEqual(['create Job/second', 'delete ConfigMap/a']);
    await release.install([configMap('a')]);
    expect(await planned()).toEqual(['delete ConfigMap/a']);
  });

  test('a hook with a generated name is no change by itself, and each run clears the one before', async () => {
    const release = newRelease();
    const generated = {
      ...job(''),
      metadata: { generateName: 'migrate-', annotations: HOOK.pre },
      spec: job('migrate').spec,
    };
    await release.install([generated, configMap('a', { key: '1' })]);
    expect((await release.deploy([generated, configMap('a', { key: '1' })])).outcome).toBe('unchanged');
    const [first] = await release.list('Job');
    await release.install([generated, configMap('a', { key: '2' })]);
    const names = (await release.list('Job')).map(({ metadata }) => metadata.name);
    expect([names, names.includes(first.metadata.name)]).toEqual([
      [expect.stringMatching(/^migrate-/)],
      false,
    ]);
    await release.expectExactInventory();
  });
});

describe.concurrent('a Job', () => {
  test('that finished is not run again when its TTL has removed it, but a changed one is', async () => {
    const release = newRelease();
    const seed = (image: string) => [job('seed', { image, spec: { ttlSecondsAfterFinished: 0 } })];
    await release.install(seed('s:1'));
    await eventually(async () => expect(await release.get('Job', 'seed')).toBeUndefined());
    expect((await release.deploy(seed('s:1'))).outcome).toBe('unchanged');
    expect(release.actions(await release.install([...seed('s:1'), configMap('a')]))).toEqual([
      'create ConfigMap/a',
      'unchanged Job/seed',
    ]);
    expect(release.actions(await release.install([...seed('s:2'), configMap('a')]))).toContain(
      'create Job/seed',
    );
  });

  test('that changed or failed is replaced', async () => {
    const release = newRelease();
    await release.install([job('j')]);
    const failing = [job('j', { behavior: 'crash' })];
    expect(await release.deploy(failing)).toMatchObject({
      outcome: 'failed',
      changes: [{ action: 'replace' }],
    });
    await eventually(async () =>
      expect((await release.get('Job', 'j')).status.conditions.map(({ type }: any) => type)).toContain(
        'Failed',
      ),
    );
    expect(await release.deploy(failing)).toMatchObject({
      outcome: 'failed',
      changes: [{ action: 'replace' }],
    });
  });
});
