import { describe, expect, test } from 'vitest';
import { configMap, job } from '../../support/objects.js';
import { blocksOf } from '../../support/release.js';
import { kubectl, scratchFolder } from '../../support/sandbox.js';
import { awaitingApproval, finished } from '../../support/windlass.js';
import { chartFiles, helmRelease, PASSWORD, succeeds, when } from './support.js';

describe.concurrent('a forget', () => {
  test('drops the record and the marks, runs no hook, and leaves the objects to kubectl', async () => {
    const release = await helmRelease();
    const large = configMap('b', { text: [...Array(3000)].map(Math.random).join() });
    await release.install([
      configMap('a', { key: '1' }),
      large,
      job('bye', { annotations: { 'windlass.dev/hook': 'delete' } }),
    ]);
    await succeeds(release.startForget());
    expect([await release.list('Secret'), await release.list('Job')]).toEqual([[], []]);
    expect(JSON.stringify(await release.get('ConfigMap', 'a'))).not.toMatch(/windlass|applyset/);

    const folder = scratchFolder({ 'a.json': JSON.stringify(configMap('a', { key: '2' })) });
    await kubectl('apply', '--server-side', '-n', release.namespace, '-f', folder);
    await expect(finished(release.startForget())).rejects.toThrow('there is no release');
    await release.install([configMap('a', { key: '3' })]);
  });

  test.for(['secret', 'configmap'])(
    'lets Helm carry on, with no conflict and no restart (%s)',
    async (driver) => {
      const hook = job('bye', { annotations: { 'helm.sh/hook': 'pre-delete' } });
      const files = chartFiles({
        'templates/hook.yaml': JSON.stringify(hook),
        'templates/late.yaml': when('late', configMap('late')),
      });
      const release = await helmRelease({ files, driver });
      await succeeds(release.deployChart({ set: ['late=true'] }));
      await succeeds(release.deployChart({ prune: false, set: [`extra=true,password=${PASSWORD}`] }));
      await succeeds(release.startForget({ toHelm: true, helmDriver: driver }));
      expect(await release.record()).toBeUndefined();
      expect(JSON.parse(await release.helm('list -o json'))).toMatchObject([
        { name: 'app', revision: '2', status: 'deployed', chart: 'shop-1.2.3' },
      ]);
      expect(JSON.stringify(await release.get('Deployment', 'app'))).not.toMatch(/"windlass|applyset/);

      await release.helm('upgrade app shop --reuse-values');
      expect(await release.replicaSets()).toBe(1);
      expect(atob((await release.get('Secret', 'app')).data.password)).toBe(PASSWORD);
      await release.helm('upgrade app shop --set tag=2');
      expect([await release.image(), await release.get('ConfigMap', 'app-extra')]).toEqual([
        'example.com/app:2',
        undefined,
      ]);
      await release.helm('rollback app 2');
      expect(await release.image()).toBe('example.com/app:1');
      await release.helm('uninstall app');
      expect([await release.list('Deployment'), await release.list('Job')]).toMatchObject([
        [],
        { length: 1 },
      ]);
    },
  );

  test('after a takeover that failed gives the release back, also for a server-side upgrade', async () => {
    const release = await helmRelease();
    await release.helm('install app shop');
    await release.deployChart({ adopt: true, rollbackOnFailure: true, set: ['behavior=crash'] });
    await succeeds(release.startForget({ toHelm: true }));
    expect(JSON.parse(await release.helm('history app -o json'))).toMatchObject([
      { revision: 1, status: 'superseded' },
      { revision: 3, status: 'deployed' },
    ]);
    const serverSide = (await release.helm('version --short')).startsWith('v3') ? '' : ' --server-side=true';
    await release.helm(`upgrade app shop --set tag=2,password=new${serverSide}`);
    expect(await release.image()).toBe('example.com/app:2');
  });

  test('does not write over a Helm release that only has the same name', async () => {
    const release = await helmRelease();
    await release.helm('install app shop');
    await release.install([configMap('a')]);
    expect(blocksOf(await finished(release.startForget({ toHelm: true })))).toEqual(['ownership']);
  });

  test('needs the approval that a destroy would', async () => {
    const release = await helmRelease();
    await succeeds(
      release.startProject([configMap('a')], { approval: { when: 'destructive', approvers: ['ana'] } }),
    );
    const run = await release.startForget();
    const { planDigest } = await awaitingApproval(run);
    expect(await release.members()).toHaveLength(1);
    await expect(run.approve({ planDigest, by: 'bo' })).rejects.toThrow();
    await run.approve({ planDigest, by: 'ana' });
    await succeeds(run);
    expect([await release.members(), await release.record()]).toEqual([[], undefined]);
  });
});
