import { rmSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { describe, expect, test } from 'vitest';
import { readRecord, readSnapshot } from '../../../activities/release/record.js';
import { refTo } from '../../../model/kubernetes/object.js';
import { eventually } from '../../support/eventually.js';
import { configMap, deployment } from '../../support/objects.js';
import { blocksOf } from '../../support/release.js';
import { kube, kubectl, sandbox, scratchFolder, uniqueName } from '../../support/sandbox.js';
import { awaitingApproval, clientFor, finished, windlass } from '../../support/windlass.js';
import { chart, charted, plain, yaml } from './support.js';

/** A project whose three environments have a namespace each. Prod is in another cluster. */
function newProject(project: object, files: Record<string, string>, more: Record<string, object> = {}) {
  const prefix = uniqueName('promote');
  const contextOf = (environment: string) => sandbox().contexts[environment === 'prod' ? 1 : 0];
  const environments = Object.fromEntries(
    ['staging', 'prod', 'spare'].map((name) => [
      name,
      { namespace: `${prefix}-${name}`, cluster: contextOf(name), ...more[name] },
    ]),
  );
  const whole = { version: 1, name: 'shop', settle: '0s', failureGrace: '1s', ...project, environments };
  const cwd = scratchFolder({ ...files, 'windlass.yaml': JSON.stringify(whole) });
  const start = async (environment: string, options = {}) =>
    (await clientFor()).deploy({ cwd, environment, ...options });
  return {
    ...{ cwd, whole, start, namespace: (environment: string) => `${prefix}-${environment}` },
    write: (name: string, content: string) => writeFileSync(join(cwd, name), content),
    cli: (...args: string[]) => windlass(args, { cwd }),
    deploy: (options = {}) => finished(start('staging', options)),
    promote: (promote = {}, to = 'prod') => finished(start(to, { promote: { from: 'staging', ...promote } })),
    get: async (environment: string, kind: string, name: string): Promise<any> =>
      (await kube(contextOf(environment))).get(
        refTo(kind === 'Deployment' ? 'apps/v1' : 'v1', kind, name, `${prefix}-${environment}`),
      ),
    /** All that an environment's record holds, as text. */
    async stored(environment: string): Promise<string> {
      const cluster = await kube(contextOf(environment));
      const record = (await readRecord(cluster, { name: 'shop', namespace: `${prefix}-${environment}` }))!;
      const snapshots = await Promise.all(
        record.head.revisions.map((each) => readSnapshot(cluster, record, each)),
      );
      const kept = snapshots.flatMap(({ promotable }) =>
        Object.values({ ...promotable?.shared, ...promotable?.own }),
      );
      return JSON.stringify([record.head, snapshots, kept.map(atob)]);
    },
  };
}

const imageOf = ({ spec }: any) => spec.template.spec.containers[0].image;
const template = (version: string) =>
  yaml(
    configMap('shop', { version, password: '{{ .Values.password }}', tier: '{{ .Values.tier }}' }),
    deployment('shop', { image: 'example.com/shop:{{ .Values.tag }}' }),
  );

describe.concurrent('a promotion', () => {
  test("deploys the origin's chart, values and images with the target's own, and stores neither's secrets in the other", async () => {
    const project = newProject(
      { sources: [{ helm: { name: 'shop', chart: 'shop' } }], values: { tier: 'tested', tag: 'default' } },
      {
        ...chart('shop', template('tested')),
        'shop/staging.yaml': 'password: of-staging\n',
        'shop/prod.yaml': 'password: of-prod\n',
      },
      {
        staging: { valuesFiles: ['shop/staging.yaml'] },
        prod: {
          valuesFiles: ['shop/prod.yaml'],
          values: { tag: 'old', global: { token: 'inline-of-prod' } },
          approval: { required: 1 },
        },
      },
    );
    const { id } = await project.deploy({ set: ['tag=v2'] });
    project.write('windlass.yaml', JSON.stringify({ ...project.whole, values: { tier: 'untested' } }));
    rmSync(join(project.cwd, 'shop/Chart.yaml'));
    project.write('shop/templates/all.yaml', '{{ broken');

    const run = await project.start('prod', { promote: { from: 'staging' } });
    await run.approve({ planDigest: (await awaitingApproval(run)).planDigest });
    expect((await finished(run)).outcome).toBe('succeeded');
    expect((await project.get('prod', 'ConfigMap', 'shop')).data).toEqual({
      version: 'tested',
      tier: 'tested',
      password: 'of-prod',
    });
    expect(imageOf(await project.get('prod', 'Deployment', 'shop'))).toBe('example.com/shop:v2');
    const [staging, prod] = await Promise.all(['staging', 'prod'].map(project.stored));
    expect(
      [staging.match(/of-(staging|prod)/g), prod.match(/of-(staging|prod)/g)].map((found) => [
        ...new Set(found),
      ]),
    ).toEqual([['of-staging'], ['of-prod']]);

    const { clusters } = JSON.parse((await project.cli('history', 'prod', '--json')).stdout);
    expect(clusters[0].revisions).toMatchObject([
      { provenance: { promotedFrom: 'staging', promotedRevision: '1', promotedRun: id } },
    ]);
    expect((await project.cli('releases')).stdout).toMatch(
      /RELEASE +STAGING +PROD +SPARE\nshop +shop:v2.*healthy +shop:v2.*healthy +-/,
    );
  });

  test('freezes a kustomize base and a folder that both name, and can be promoted further', async () => {
    const overlay = (name: string) => `resources: [../../base]\nnamePrefix: ${name}-\n`;
    const own = (name: string) => ({
      sources: [{ kustomize: `overlays/${name}` }, { manifests: ['common'] }],
    });
    const project = newProject(
      { images: { app: { repository: 'example.com/app' } } },
      {
        ...Object.fromEntries(
          ['staging', 'prod', 'spare'].map((name) => [`overlays/${name}/kustomization.yaml`, overlay(name)]),
        ),
        'base/kustomization.yaml': 'resources: [app.yaml]\n',
        'base/app.yaml': yaml(deployment('app', { labels: { version: 'tested' } })),
        'common/a.yaml': yaml(configMap('a')),
      },
      { staging: own('staging'), prod: own('prod'), spare: own('spare') },
    );
    const digest = `sha256:${'a'.repeat(64)}`;
    await project.deploy({ imageDigests: { app: digest } });
    project.write('base/app.yaml', yaml(deployment('app', { labels: { version: 'untested' } })));
    project.write('common/b.yaml', yaml(configMap('b')));
    expect((await project.cli('promote', 'staging', 'prod')).exitCode).toBe(0);
    expect((await project.promote({ from: 'prod' }, 'spare')).outcome).toBe('succeeded');
    for (const name of ['prod', 'spare']) {
      const app = await project.get(name, 'Deployment', `${name}-app`);
      expect([app.metadata.labels.version, imageOf(app)]).toEqual(['tested', `example.com/app@${digest}`]);
      expect([
        !!(await project.get(name, 'ConfigMap', 'a')),
        !!(await project.get(name, 'ConfigMap', 'b')),
      ]).toEqual([true, false]);
    }
  });

  test('takes only a revision that is good, and healthy if it runs', async () => {
    const app = (version: string, behavior?: string) =>
      yaml(configMap('a', { version }), deployment('app', { behavior }));
    const project = newProject({ sources: [{ manifests: ['a.yaml'] }] }, { 'a.yaml': app('1') });
    await expect(project.promote()).rejects.toThrow('there is no release');
    await project.deploy();
    project.write('a.yaml', app('2'));
    await project.deploy();
    project.write('a.yaml', app('3', 'crash'));
    await project.deploy();
    await expect(project.promote()).rejects.toThrow(/revision 3 is failed\n.*--revision: 1, 2/);
    expect((await project.promote({ revision: 2 })).outcome).toBe('succeeded');
    expect((await project.cli('rollback', 'staging', '--to', '1')).exitCode).toBe(0);
    await expect(project.promote({ revision: 2 })).rejects.toThrow('was rolled back by revision 4');
    await project.promote();
    expect((await project.get('prod', 'ConfigMap', 'a')).data).toEqual({ version: '1' });
    await kubectl('delete', 'deployment', 'app', '-n', project.namespace('staging'));
    await expect(project.promote()).rejects.toThrow(/is not healthy now: Deployment/);
  });

  test('fails if its origin is rolled back while it waits, but not if that has only moved on', async () => {
    const project = newProject(
      { sources: [{ manifests: ['a.yaml'] }] },
      {},
      { prod: { approval: {} }, spare: { approval: {} } },
    );
    const deploy = (version: string) => {
      project.write('a.yaml', yaml(configMap('a', { version })));
      return project.deploy();
    };
    const waiting = async (to: string) => {
      const run = await project.start(to, { promote: { from: 'staging' } });
      const { planDigest } = await awaitingApproval(run);
      return async () => (await run.approve({ planDigest }), finished(run));
    };
    await deploy('good');
    const approveGood = await waiting('spare');
    await deploy('bad');
    const approveBad = await waiting('prod');
    expect((await approveGood()).outcome).toBe('succeeded');
    expect((await project.cli('rollback', 'staging')).exitCode).toBe(0);
    expect(await approveBad()).toMatchObject({
      outcome: 'failed',
      wrote: false,
      message: expect.stringContaining('revision 2 was rolled back by revision 3'),
    });
  });

  test('waits for the soak of its origin', async () => {
    const stages = [{ clusters: [sandbox().contexts[0]], soak: '1h' }];
    const project = newProject(
      { sources: [{ manifests: ['a.yaml'] }] },
      { 'a.yaml': yaml(configMap('a')) },
      { staging: { cluster: undefined, stages } },
    );
    const run = await project.start('staging');
    await eventually(async () => expect((await run.status()).message).toContain('Soak'));
    await expect(project.promote()).rejects.toThrow(`${run.id} has not ended`);
    await run.cancel();
  });

  test('is all that an environment with promoteFrom takes, but for rollbacks', async () => {
    const only = (text: string) =>
      chart('shop', yaml(configMap('a', { key: `{{ if .Values.prod }}${text}{{ end }}` })));
    const project = newProject({ sources: [{ helm: { name: 'shop', chart: 'shop' } }] }, only('one'), {
      prod: { promoteFrom: 'staging', values: { prod: true } },
    });
    await project.deploy();
    expect(await project.cli('deploy', 'prod')).toMatchObject({
      exitCode: 2,
      stderr: expect.stringContaining('windlass promote staging prod'),
    });
    await project.promote();
    await finished(project.start('spare'));
    await expect(project.promote({ from: 'spare' })).rejects.toThrow(
      'takes only what is promoted from staging',
    );
    const aside = { namespace: project.namespace('prod'), cluster: sandbox().contexts[1] };
    for (const run of [
      project.start('spare', aside),
      (await clientFor()).deploy({ ...aside, name: 'shop', manifests: [configMap('b')] }),
    ])
      expect(blocksOf(await finished(run))).toEqual(['promotion']);

    project.write('shop/templates/all.yaml', only('two')['shop/templates/all.yaml']);
    expect([(await project.deploy()).outcome, (await project.deploy()).outcome]).toEqual([
      'succeeded',
      'unchanged',
    ]);
    await project.promote();
    expect((await project.get('prod', 'ConfigMap', 'a')).data).toEqual({ key: 'two' });
    expect((await project.cli('rollback', 'prod')).exitCode).toBe(0);
    expect((await project.get('prod', 'ConfigMap', 'a')).data).toEqual({ key: 'one' });
  });

  test('takes each release of a stack from its own revision', async () => {
    const billing = { version: 1, name: 'billing', sources: [{ manifests: ['b.yaml'] }] };
    const project = newProject(
      { releases: [plain('a'), { project: 'billing', needs: ['a'] }] },
      {
        'a.yaml': yaml(configMap('a')),
        'billing/windlass.yaml': JSON.stringify(billing),
        'billing/b.yaml': yaml(configMap('b')),
      },
    );
    await project.deploy();
    project.write('a.yaml', yaml(configMap('a', { key: 'tested' })));
    project.write('billing/b.yaml', yaml(configMap('b', { key: 'untested' })));
    await project.deploy({ releases: ['a'] });
    await expect(project.promote({ revision: 1 })).rejects.toThrow('name one with --release');
    expect((await project.promote()).releases).toMatchObject([
      { name: 'a', outcome: 'succeeded' },
      { name: 'billing', outcome: 'succeeded' },
    ]);
    expect([
      (await project.get('prod', 'ConfigMap', 'a')).data,
      (await project.get('prod', 'ConfigMap', 'b')).data,
    ]).toEqual([{ key: 'tested' }, { key: 'value' }]);
  });

  test('of a stack does not mind values for a release that has left the file since', async () => {
    const project = newProject(
      { releases: [plain('a'), charted('old')], values: { old: { replicas: 2 } } },
      {
        'a.yaml': yaml(configMap('a')),
        ...chart('old', yaml(configMap('old', { key: '{{ .Values.replicas }}' }))),
      },
    );
    await project.deploy();
    project.write('windlass.yaml', JSON.stringify({ ...project.whole, releases: [plain('a')], values: {} }));
    expect((await project.promote()).releases).toMatchObject([{ name: 'a', outcome: 'succeeded' }]);
  });
});
