import { describe, expect, test } from 'vitest';
import { refTo } from '../../../model/kubernetes/object.js';
import { configMap, deployment, job } from '../../support/objects.js';
import { app, HOOK, newRelease, titlesOf } from '../../support/release.js';
import { sandbox } from '../../support/sandbox.js';
import { awaitingApproval, linkFor, statusWhen } from '../../support/windlass.js';

describe.concurrent('approval', () => {
  test('ignores a wrong digest and a malformed signal, shows both, and takes a plain signal', async () => {
    const release = newRelease();
    const run = await release.start([configMap('a')], { approval: {} });
    const { planDigest } = await awaitingApproval(run);
    const handle = (await linkFor()).temporal.workflow.getHandle(run.id);
    await handle.signal('approve', { planDigest: 'sha256:0', by: 'ana' });
    await handle.signal('approve', 'yes');
    const { ignored, outcome } = await statusWhen(run, (status) => status.ignored.length === 2);
    expect([outcome, ...ignored]).toEqual([
      'awaiting-approval',
      expect.stringContaining('the digest is not'),
      expect.stringContaining('malformed'),
    ]);
    expect(await release.record()).toBeUndefined();

    await handle.signal('approve', { planDigest, by: 'ana', comment: 'fine' });
    expect((await run.result()).outcome).toBe('succeeded');
    expect((await release.record())?.head.revisions).toMatchObject([
      {
        planDigest,
        requestedBy: 'tester',
        approvals: [{ planDigest, by: 'ana', comment: 'fine', at: expect.stringMatching(/^\d{4}-/) }],
      },
    ]);
    const again = await release.deploy([configMap('a')], { approval: {} });
    expect([again.outcome, again.approval]).toEqual(['unchanged', undefined]);
  });

  test('a run applies the plan that its requester has reviewed, and asks about any other', async () => {
    const release = newRelease();
    await release.install([configMap('a', { value: '1' })]);
    await release.install([configMap('a', { value: '2' })]);
    const review = async () =>
      (await (await release.startRollback({ to: 1, planOnly: true })).result()).planDigest;

    const stale = await review();
    await release.patch('ConfigMap', 'a', { data: { value: 'by hand' } });
    const asking = await release.startRollback({ to: 1, reviewedPlan: stale });
    expect((await awaitingApproval(asking)).planDigest).not.toBe(stale);
    expect((await release.get('ConfigMap', 'a')).data).toEqual({ value: 'by hand' });
    await asking.cancel();
    await asking.result();

    const reviewedPlan = await review();
    const applied = await (await release.startRollback({ to: 1, reviewedPlan })).result();
    expect(applied).toMatchObject({ outcome: 'succeeded', planDigest: reviewedPlan });
  });

  test('needs distinct, listed approvers other than the requester, and the update says no at once', async () => {
    const run = await newRelease().start([configMap('a')], {
      approval: { required: 2, approvers: ['ana', 'bo', 'tester'], allowSelf: false },
    });
    const { planDigest } = await awaitingApproval(run);
    await expect(run.approve({ planDigest, by: 'eve' })).rejects.toThrow('eve is not among the approvers');
    await expect(run.reject({ planDigest, by: 'eve' })).rejects.toThrow('eve is not among the approvers');
    await expect(run.approve({ planDigest, by: 'tester' })).rejects.toThrow('may not approve it');
    await run.approve({ planDigest, by: 'ana' });
    await run.approve({ planDigest, by: 'ana' });
    expect(await run.status()).toMatchObject({ outcome: 'awaiting-approval', approval: { missing: 1 } });
    await run.approve({ planDigest, by: 'bo' });
    expect((await run.result()).outcome).toBe('succeeded');
  });

  test('ends in rejected, expired or cancelled with nothing written', async () => {
    const release = newRelease();
    const [rejected, cancelled] = [
      await release.start([configMap('a')], { approval: {} }),
      await release.start([configMap('a')], { approval: {} }),
    ];
    await rejected.reject({
      planDigest: (await awaitingApproval(rejected)).planDigest,
      by: 'ana',
      comment: 'not today',
    });
    expect(await rejected.result()).toMatchObject({
      outcome: 'rejected',
      message: 'Rejected by ana: not today',
    });
    await awaitingApproval(cancelled);
    await cancelled.cancel();
    expect((await cancelled.result()).outcome).toBe('cancelled');
    expect((await release.deploy([configMap('a')], { approval: { timeout: '100ms' } })).outcome).toBe(
      'expired',
    );
    expect(await release.record()).toBeUndefined();
  });

  test('is asked again when the diff has moved, but not for status churn or autoscaling', async () => {
    const release = newRelease();
    const spec = {
      scaleTargetRef: { apiVersion: 'apps/v1', kind: 'Deployment', name: 'api' },
      maxReplicas: 5,
    };
    const objects = (key: string) => [
      configMap('a', { key }),
      deployment('api', { image: `a:${key}` }),
      { ...refTo('autoscaling/v2', 'HorizontalPodAutoscaler', 'api'), spec },
    ];
    await release.install(objects('1'));

    const run = await release.start(objects('2'), { approval: {} });
    const first = await awaitingApproval(run);
    await release.patch('ConfigMap', 'a', { data: { key: 'hotfix' } });
    await run.approve({ planDigest: first.planDigest, by: 'ana' });
    const second = await statusWhen(
      run,
      ({ outcome, planDigest }) => outcome === 'awaiting-approval' && planDigest !== first.planDigest,
    );
    expect(second.approval).toMatchObject({ moved: [`ConfigMap/${release.namespace}/a`], approvals: [] });
    expect((await release.get('ConfigMap', 'a')).data.key).toBe('hotfix');

    await release.patch('Deployment', 'api', { spec: { replicas: 2 } }, 'kube-controller-manager');
    await run.approve({ planDigest: second.planDigest!, by: 'ana' });
    expect((await run.result()).outcome).toBe('succeeded');
    expect((await release.get('Deployment', 'api')).spec.replicas).toBe(2);
  });

  test('is of a digest that covers the rendered objects and the cluster', async () => {
    const release = newRelease({ planOnly: true });
    const [main, second] = sandbox().contexts;
    const digest = async (key: string, cluster: string) =>
      (await release.deploy([configMap('a', { key })], { cluster })).planDigest;
    const first = await digest('1', main);
    expect(await digest('1', main)).toBe(first);
    expect([await digest('2', main), await digest('1', second)]).not.toContain(first);
  });

  test('is asked again when the diff has moved while the approved run was queueing', async () => {
    const release = newRelease();
    const objects = (key: string) => [
      configMap('a', { key }, app('a')),
      deployment('api', { behavior: 'never-ready' }),
    ];
    const older = await release.start(objects('older'));
    await statusWhen(older, ({ message }) => message.startsWith('Wait for'));
    const run = await release.start(objects('newer'), { targets: ['a'], approval: {} });
    await run.approve({ planDigest: (await awaitingApproval(run)).planDigest, by: 'ana' });
    await statusWhen(run, ({ message }) => message === `Queue behind ${older.id}`);

    await release.patch('ConfigMap', 'a', { data: { key: 'hotfix' } });
    await older.cancel();
    const { planDigest, approval } = await awaitingApproval(run);
    expect(approval?.moved).toEqual([`ConfigMap/${release.namespace}/a`]);
    expect((await release.get('ConfigMap', 'a')).data.key).toBe('hotfix');
    await run.approve({ planDigest, by: 'ana' });
    expect((await run.result()).outcome).toBe('succeeded');
  });

  test('that is only for what deletes or replaces is asked for a changed Job, but not for a hook that runs again', async () => {
    const release = newRelease({ approval: { when: 'destructive', timeout: '100ms' } });
    const objects = (hook: string, seed: string) => [
      job('migrate', { annotations: HOOK.pre, image: hook }),
      job('seed', { image: seed }),
    ];
    await release.install(objects('m:1', 's:1'));
    await release.install(objects('m:2', 's:1'));
    expect((await release.deploy(objects('m:2', 's:2'))).outcome).toBe('expired');
  });

  test('counts an object that becomes a hook as one that is replaced', async () => {
    const release = newRelease();
    await release.install([configMap('a')]);
    const hook = configMap('a', {}, { annotations: { 'helm.sh/hook': 'pre-upgrade' } });
    const run = await release.start([hook], { approval: { when: 'destructive' } });
    await run.reject({ planDigest: (await awaitingApproval(run)).planDigest, by: 'ana' });
    expect((await run.result()).outcome).toBe('rejected');
  });

  test('can be asked only for what deletes or replaces', async () => {
    const release = newRelease({ approval: { when: 'destructive' }, prune: true });
    expect(titlesOf(await release.install([configMap('a'), configMap('b')]))).not.toContain(
      'Wait for approval',
    );
    const run = await release.start([configMap('a')]);
    await run.approve({ planDigest: (await awaitingApproval(run)).planDigest, by: 'ana' });
    expect(release.actions(await run.result())).toEqual(['delete ConfigMap/b', 'unchanged ConfigMap/a']);
  });
});
