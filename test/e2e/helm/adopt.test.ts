import { writeFileSync } from 'node:fs';
import { describe, expect, test } from 'vitest';
import { blocks } from '../../../model/plan/finding.js';
import { configMap, job } from '../../support/objects.js';
import { blocksOf } from '../../support/release.js';
import { kube } from '../../support/sandbox.js';
import { awaitingApproval, clientFor, finished } from '../../support/windlass.js';
import { chartFiles, type HelmRelease, helmRelease, succeeds, when } from './support.js';

const project = async ({ home, id }: HelmRelease, names: string[], more = {}) => {
  const sources = names.map((name) => ({ helm: { name, chart: 'shop' } }));
  writeFileSync(`${home}/windlass.yaml`, JSON.stringify({ version: 1, ...id, sources }));
  return (await clientFor()).deploy({ cwd: home, settle: '0s', failureGrace: '1s', ...more });
};

describe.concurrent('--adopt over a Helm release', () => {
  test('brings in its history, and leaves Helm nothing to uninstall or roll back', async () => {
    const release = await helmRelease();
    await release.helm('install app shop');
    await release.helm('upgrade app shop --set tag=2,extra=true');
    expect(blocksOf(await release.deployChart())).toEqual(['ownership', 'ownership']);
    await succeeds(release.deployChart({ adopt: true, set: ['tag=3'] }));
    expect(await release.numbered()).toEqual([
      '1 deploy succeeded',
      '2 deploy succeeded',
      '3 deploy succeeded',
    ]);
    expect(await release.get('ConfigMap', 'app-extra')).toBeUndefined();
    for (const command of ['uninstall app', 'rollback app 1'])
      expect((await release.tryHelm(command)).exitCode).toBe(1);
    expect(await release.image()).toBe('example.com/app:3');
    await succeeds(release.startRollback());
    expect(await release.image()).toBe('example.com/app:2');
    await release.expectExactInventory();
  });

  test.for(['behavior=crash', 'migrate=true'])(
    "goes back to Helm's manifest when it fails by %s, and retires Helm's record only with a later success",
    async (cause) => {
      const hook = job('migrate', {
        behavior: 'crash',
        annotations: { 'helm.sh/hook': 'pre-upgrade' },
        spec: { backoffLimit: 0 },
      });
      const release = await helmRelease({
        files: chartFiles({ 'templates/hook.yaml': when('migrate', hook) }),
      });
      await release.helm('install app shop');
      const failed = await release.deployChart({
        adopt: true,
        rollbackOnFailure: true,
        set: [`tag=2,extra=true,${cause}`],
      });
      expect(failed.outcome, JSON.stringify(failed.failures)).toBe('rolled-back');
      expect([await release.image(), await release.get('ConfigMap', 'app-extra')]).toEqual([
        'example.com/app:1',
        undefined,
      ]);
      expect(await release.numbered()).toEqual([
        '1 deploy succeeded',
        '2 deploy failed',
        '3 rollback succeeded',
      ]);
      expect(await release.helmRecords()).toHaveLength(1);

      await succeeds(release.deployChart());
      expect(await release.helmRecords()).toEqual([]);
      expect((await release.deployChart()).outcome).toBe('unchanged');
    },
  );

  test('of a second chart keeps what the release had in the revision to go back to', async () => {
    const release = await helmRelease();
    await succeeds(project(release, ['app']));
    await release.helm('install other shop --set tag=7');
    await succeeds(project(release, ['app', 'other'], { adopt: true }));
    expect(await release.helmRecords()).toEqual([]);
    await succeeds(release.startRollback());
    expect((await release.get('Deployment', 'other')).spec.template.spec.containers[0].image).toBe(
      'example.com/app:7',
    );
    expect(await release.image()).toBe('example.com/app:1');
  });

  test('retires a record that an adoption by version 0.1.0 left, and brings in none of its stale revisions', async () => {
    const release = await helmRelease();
    await release.helm('install app shop');
    const [record, cluster] = await Promise.all([release.get('Secret', 'sh.helm.release.v1.app.v1'), kube()]);
    await cluster.delete(record);
    await succeeds(release.deployChart({ adopt: true, set: ['tag=2'] }));
    await cluster.create({ ...record, metadata: { ...record.metadata, resourceVersion: undefined } });
    await succeeds(release.deployChart({ adopt: true, set: ['tag=2'] }));
    expect([await release.helmRecords(), await release.revisions()]).toEqual([
      [],
      ['deploy succeeded', 'deploy succeeded'],
    ]);
  });

  test('is no takeover where it takes only some objects of a release of another name', async () => {
    const release = await helmRelease();
    await release.helm('install other shop --set extra=true');
    await release.install([configMap('other-extra')], { adopt: true });
    expect([await release.numbered(), await release.helmRecords()]).toMatchObject([
      { length: 1 },
      { length: 1 },
    ]);
  });

  test('is asked about again if Helm has upgraded since the approver saw the plan', async () => {
    const release = await helmRelease();
    await release.helm('install app shop');
    const run = await project(release, ['app'], { adopt: true, approval: {} });
    const { planDigest } = await awaitingApproval(run);
    await release.helm('upgrade app shop');
    await run.approve({ planDigest });
    for await (const status of run.follow({ intervalMs: 60 })) if (status.approval?.moved.length) break;
    expect((await run.status()).approval?.moved).toContain(`Helm release ${release.namespace}/app`);
    await run.cancel();
  });
});

test.concurrent(
  "a chart that would start a second copy beside Helm's release of the project's name is blocked",
  async () => {
    const release = await helmRelease();
    await release.helm('install app shop');
    for (const adopt of [false, true]) {
      const { findings } = await finished(project(release, ['shop'], { adopt }));
      expect(findings.filter(blocks)).toMatchObject([
        {
          severity: 'block',
          message: expect.stringContaining('second copy'),
          fix: expect.stringContaining('name the chart "app"'),
        },
      ]);
    }
    expect(await release.list('Deployment')).toHaveLength(1);
    await succeeds(project(release, ['shop'], { name: 'second' }));
  },
);
