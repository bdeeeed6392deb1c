import { describe, expect, test } from 'vitest';
import { configMap, deployment, job } from '../../support/objects.js';
import { HOOK, newRelease, titlesOf } from '../../support/release.js';
import { awaitingApproval } from '../../support/windlass.js';

const helm = (policy: string) => ({
  annotations: { 'helm.sh/hook': 'pre-install,pre-upgrade', 'helm.sh/hook-delete-policy': policy },
});
const argo = (hook: string, policy: string) => ({
  annotations: { 'argocd.argoproj.io/hook': hook, 'argocd.argoproj.io/hook-delete-policy': policy },
});

describe.concurrent('a hook', () => {
  test.each([
    { policy: 'hook-failed', left: [] },
    { policy: 'hook-succeeded', left: ['migrate'] },
  ])('that fails under the delete policy $policy leaves $left', async ({ policy, left }) => {
    const release = newRelease();
    const { outcome } = await release.deploy([job('migrate', { ...helm(policy), behavior: 'crash' })]);
    const jobs = (await release.list('Job')).filter(({ metadata }) => !metadata.deletionTimestamp);
    expect([outcome, jobs.map(({ metadata }) => metadata.name)]).toEqual(['failed', left]);
  });

  test('that is no Job is made anew only under before-hook-creation', async () => {
    const release = newRelease();
    const objects = (key: string) => [
      configMap('a', { key }),
      configMap('anew', {}, helm('before-hook-creation')),
      configMap('lasting', {}, helm('hook-failed')),
    ];
    const uids = () =>
      Promise.all(
        ['anew', 'lasting'].map(async (name) => (await release.get('ConfigMap', name)).metadata.uid),
      );
    await release.install(objects('1'));
    const before = await uids();
    await release.install(objects('2'));
    expect((await uids()).map((uid) => before.includes(uid))).toEqual([false, true]);
  });

  test("of Argo CD's runs with the workloads for Sync, after their health for PostSync, and goes as its policy says", async () => {
    const release = newRelease();
    const status = await release.install([
      deployment('api'),
      job('beside', argo('Sync', 'BeforeHookCreation')),
      job('after', argo('PostSync', 'HookSucceeded')),
    ]);
    expect(titlesOf(status).slice(3, -1)).toEqual([
      'Apply 2 objects',
      'Wait for Deployment/api, Job/beside',
      'Run 1 post hook',
    ]);
    expect(await release.members()).toEqual([
      `Deployment/${release.namespace}/api`,
      `Job/${release.namespace}/beside`,
    ]);
  });

  test('with only generateName runs under the name that was approved', async () => {
    const release = newRelease();
    const generated = { ...job('migrate'), metadata: { generateName: 'migrate-', annotations: HOOK.pre } };
    const run = await release.start([generated], { approval: {} });
    const { planDigest, changes } = await awaitingApproval(run);
    await run.approve({ planDigest, by: 'ana' });
    expect((await run.result()).outcome).toBe('succeeded');
    expect(await release.members()).toEqual(changes.map(({ object }) => object));
  });

  test('that failed is tried again, though the run rolled back and nothing else differs', async () => {
    const release = newRelease({ rollbackOnFailure: true });
    await release.install([configMap('a'), job('migrate', { annotations: HOOK.pre })]);
    const broken = [configMap('a'), job('migrate', { annotations: HOOK.pre, behavior: 'crash' })];
    expect((await release.deploy(broken)).outcome).toBe('rolled-back');
    expect((await release.deploy(broken)).outcome).toBe('rolled-back');
  });

  test('that is no Job goes only with a prune, once it has left the source', async () => {
    const release = newRelease();
    await release.install([configMap('a'), configMap('settings', {}, { annotations: HOOK.pre })]);
    const objects = [configMap('a', { key: '2' })];
    expect(release.actions(await release.install(objects))).toContain('leftover ConfigMap/settings');
    const run = await release.start(objects, { prune: true, approval: { when: 'destructive' } });
    await run.approve({ planDigest: (await awaitingApproval(run)).planDigest });
    expect(release.actions(await run.result())).toContain('delete ConfigMap/settings');
  });

  test('with a generated name gives every run the same digest, and is no change once its policy has deleted it', async () => {
    const release = newRelease();
    const { annotations } = argo('PreSync', 'HookSucceeded');
    const objects = [
      configMap('a'),
      { ...job('migrate'), metadata: { generateName: 'migrate-', annotations } },
    ];
    const { planDigest } = await release.deploy(objects, { planOnly: true });
    expect((await release.install(objects)).planDigest).toBe(planDigest);
    expect((await release.deploy(objects)).outcome).toBe('unchanged');
    expect((await release.deploy(objects)).outcome).toBe('unchanged');
  });
});
