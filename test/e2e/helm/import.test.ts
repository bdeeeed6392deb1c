import { randomBytes } from 'node:crypto';
import { gunzipSync, gzipSync } from 'node:zlib';
import { describe, expect, test } from 'vitest';
import { at } from '../../../model/kubernetes/object.js';
import { configMap, job } from '../../support/objects.js';
import { blocksOf } from '../../support/release.js';
import { kubectl, uniqueName } from '../../support/sandbox.js';
import { finished } from '../../support/windlass.js';
import { chartFiles, type HelmRelease, helmRelease, PASSWORD, succeeds, when } from './support.js';

const RECORD = 'sh.helm.release.v1.app.v';

async function store(release: HelmRelease, number: number, bytes: Buffer, status = 'deployed') {
  const data = { release: Buffer.from(bytes.toString('base64')).toString('base64') };
  await release.patch('Secret', RECORD + number, { metadata: { labels: { status } }, data });
}

async function stored(release: HelmRelease, number: number) {
  const text = Buffer.from((await release.get('Secret', RECORD + number)).data.release, 'base64').toString();
  return JSON.parse(gunzipSync(Buffer.from(text, 'base64')).toString());
}

describe.concurrent('an import', () => {
  test.for([
    ['secret', ''],
    ['configmap', ' --server-side=false'],
  ])(
    'brings in the revisions, restarts nothing, and leaves nothing to change (%s%s)',
    async ([driver, flag]) => {
      const group = `${uniqueName('g')}.example.com`;
      const versions = [
        { name: 'v1', served: true, storage: true, schema: { openAPIV3Schema: { type: 'object' } } },
      ];
      const files = chartFiles({
        'templates/hook.yaml': JSON.stringify(
          job('migrate', { annotations: { 'helm.sh/hook': 'pre-install,pre-upgrade' } }),
        ),
        'templates/kept.yaml': when(
          'kept',
          configMap('kept', {}, { annotations: { 'helm.sh/resource-policy': 'keep' } }),
        ),
        'templates/large.yaml': JSON.stringify(
          configMap('large', { text: randomBytes(9000).toString('hex') }),
        ),
        'templates/service.yaml':
          'apiVersion: v1\nkind: Service\nmetadata: {name: app}\nspec: {type: NodePort, ports: [{port: 80}]}',
        'crds/crd.yaml': JSON.stringify({
          ...{
            apiVersion: 'apiextensions.k8s.io/v1',
            kind: 'CustomResourceDefinition',
            metadata: { name: `things.${group}` },
          },
          spec: { group, scope: 'Namespaced', names: { plural: 'things', kind: 'Thing' }, versions },
        }),
      });
      const release = await helmRelease({ files, driver });
      const apply = (await release.helm('version --short')).startsWith('v3') ? '' : flag;
      await release.helm(`install app shop --set kept=true${apply}`);
      await release.helm('upgrade app shop --set tag=2');
      await release.helm(`upgrade app shop --set tag=3,extra=true,password=${PASSWORD} --description third`);
      const hook = (await release.get('Job', 'migrate')).metadata.uid;

      const status = await succeeds(release.startImport());
      expect(status.message).toBe('Imported from Helm (revision 3)');
      expect(await release.numbered()).toEqual([
        '1 deploy succeeded',
        '2 deploy succeeded',
        '3 deploy succeeded',
      ]);
      expect((await release.record())?.head.revisions[2]).toMatchObject({
        ...{ id: status.id, message: 'third', images: ['example.com/app:3'] },
        charts: [{ name: 'shop', version: '1.2.3', appVersion: '9' }],
      });
      expect([await release.helmRecords(), await release.replicaSets()]).toEqual([[], 3]);
      await release.expectExactInventory();
      const { metadata } = await release.get('Deployment', 'app');
      expect(JSON.stringify(metadata)).not.toMatch(/helm\.sh|"helm"|managed-by/i);

      const set = [`tag=3,extra=true,password=${PASSWORD}`];
      const next = await release.deployChart({ set });
      expect(next.outcome, JSON.stringify(next.changes)).toBe('unchanged');
      expect((await finished(release.startImport())).outcome).toBe('unchanged');
      expect((await release.get('Job', 'migrate')).metadata.uid).toBe(hook);

      await succeeds(release.startRollback());
      expect(await release.image()).toBe('example.com/app:2');
      expect(await release.get('ConfigMap', 'app-extra')).toBeUndefined();
      expect(await release.get('ConfigMap', 'kept')).toBeDefined();
      await succeeds(release.startRollback({ to: 1 }));
      expect(await release.image()).toBe('example.com/app:1');
    },
  );

  test('leaves what was changed by hand, or claimed by a controller, as it is', async () => {
    const release = await helmRelease();
    await release.helm('install app shop');
    await kubectl('-n', release.namespace, 'set', 'image', 'deploy/app', 'main=example.com/app:hotfix');
    const { uid } = (await release.get('Deployment', 'app')).metadata;
    const ownerReferences = [
      { apiVersion: 'apps/v1', kind: 'Deployment', name: 'app', uid, controller: true },
    ];
    await release.patch('Secret', 'app', { metadata: { ownerReferences } });
    await succeeds(release.startImport());
    expect((await release.get('Secret', 'app')).metadata.ownerReferences).toEqual(ownerReferences);
    expect(await release.image()).toBe('example.com/app:hotfix');
  });

  test('of a failed upgrade can be rolled back to what last worked, however many revisions lie between', async () => {
    const release = await helmRelease();
    await release.helm('install app shop');
    await release.helm('upgrade app shop --set tag=2');
    for (const tag of [3, 4])
      await release.tryHelm(
        `upgrade app shop --set tag=${tag},extra=true,behavior=never-ready --wait --timeout 1s`,
      );
    const { findings } = await succeeds(release.startImport({ keepRevisions: 1 }));
    expect(findings.map(({ message }) => message)).toEqual([
      expect.stringContaining('revision 4 did not succeed'),
      expect.stringContaining('leaves behind 2 older revisions'),
    ]);
    expect(await release.numbered()).toEqual(['2 deploy succeeded', '4 deploy failed']);
    await succeeds(release.startRollback());
    expect([await release.image(), await release.get('ConfigMap', 'app-extra')]).toEqual([
      'example.com/app:2',
      undefined,
    ]);
  });

  test('is blocked while Helm may be at work, and not by a revision that has long been stuck', async () => {
    const release = await helmRelease();
    await release.helm('install app shop');
    await release.helm('upgrade app shop --set tag=2');
    const revision = await stored(release, 2);
    const pendingSince = (last_deployed: string) => {
      const info = { ...revision.info, status: 'pending-upgrade', last_deployed };
      return store(release, 2, gzipSync(JSON.stringify({ ...revision, info })), info.status);
    };
    await pendingSince(new Date().toISOString());
    expect(blocksOf(await finished(release.startImport()))).toEqual(['ownership']);
    expect(await release.record()).toBeUndefined();
    await pendingSince('2020-01-01T00:00:00Z');
    await succeeds(release.startImport());
    expect(await release.numbered()).toEqual(['1 deploy succeeded', '2 deploy interrupted']);
  });

  test('is blocked where Flux drives the release, until it adopts', async () => {
    const release = await helmRelease();
    await release.helm('install app shop');
    await release.patch('Deployment', 'app', {
      metadata: { labels: { 'helm.toolkit.fluxcd.io/name': 'app' } },
    });
    const { findings } = await finished(release.startImport());
    expect(findings).toMatchObject([{ severity: 'block', fix: expect.stringContaining('flux suspend') }]);
    await succeeds(release.startImport({ adopt: true }));
    expect(JSON.stringify((await release.get('Deployment', 'app')).metadata.labels)).not.toContain('flux');
  });

  test('names a record that is damaged, huge or absent, quotes none of it, and writes nothing', async () => {
    const release = await helmRelease();
    await release.helm('install app shop');
    const revision = await stored(release, 1);
    const packed = (changes: object) => gzipSync(JSON.stringify({ ...revision, ...changes }));
    const cases: [Buffer, string][] = [
      [packed({}).subarray(0, 200), 'cannot be decompressed'],
      [gzipSync(`{"a": ${PASSWORD}`), 'holds no JSON'],
      [packed({ chart: PASSWORD }), 'chart is missing or malformed'],
      [packed({ manifest: `a: b\nc: [${PASSWORD}` }), "cannot be read at the manifest of Helm's revision 1"],
      [gzipSync(Buffer.alloc(65 * 2 ** 20)), 'more than the limit of 64 MiB'],
    ];
    for (const [bytes, cause] of cases) {
      await store(release, 1, bytes);
      const error: unknown = await finished(release.startImport()).catch((thrown: unknown) => thrown);
      expect(error).toMatchObject({ type: 'Unreadable', message: expect.stringContaining(cause) });
      expect(at(error, 'message')).toContain(`Secret/${release.namespace}/${RECORD}1`);
      expect(at(error, 'message')).not.toContain(PASSWORD);
    }
    await expect(finished(release.startImport({ name: 'ap' }))).rejects.toThrow('did you mean "app"?');
    await store(release, 1, packed({}));
    await release.helm('uninstall app --keep-history');
    await expect(finished(release.startImport())).rejects.toThrow('it has been uninstalled');
    expect(await release.record()).toBeUndefined();
  });
});
