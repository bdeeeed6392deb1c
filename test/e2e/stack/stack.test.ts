import { describe, expect, test } from 'vitest';
import { eventually } from '../../support/eventually.js';
import { configMap, customResourceDefinition, deployment, namespace, secret } from '../../support/objects.js';
import { blocksOf, titlesOf, versionOf } from '../../support/release.js';
import { kubectl, sandbox, uniqueName } from '../../support/sandbox.js';
import { awaitingApproval, clientFor, finished } from '../../support/windlass.js';
import { chart, charted, newStack, outcomes, plain, yaml } from './support.js';

const reading = (name: string, from: string, key: string) =>
  deployment(name, {
    container: { env: [{ name: 'KEY', valueFrom: { secretKeyRef: { name: from, key } } }] },
  });
const questions = (status: any) =>
  titlesOf(status).filter((title) => title.startsWith('Wait for approval')).length;

describe.concurrent('a stack', () => {
  test('is checked whole with what its needs supply, approved once, deployed in order, and destroyed in reverse', async () => {
    const [group, other] = [`${uniqueName('stack')}.example.com`, uniqueName('other')];
    const stack = newStack(
      [plain('shop', { needs: ['db'] }), plain('db', { needs: ['base'] }), plain('base')],
      {
        'base.yaml': yaml(
          customResourceDefinition(group, 'Widget', { spec: { scope: 'Cluster' } }),
          namespace(other),
        ),
        'db.yaml': yaml(secret('db', { password: 'correct horse' }), deployment('db')),
        'shop.yaml': yaml(
          reading('shop', 'db', 'password'),
          configMap('far', undefined, { namespace: other }),
          {
            ...{
              apiVersion: `${group}/v1`,
              kind: 'Widget',
              metadata: { name: 'one', annotations: { 'windlass.dev/wait': 'skip' } },
            },
          },
        ),
      },
      { approval: { required: 1 } },
    );
    const run = await stack.start();
    const { planDigest, findings, wrote, changes } = await awaitingApproval(run);
    expect([blocksOf({ findings }), wrote]).toEqual([[], false]);
    expect(changes).toContainEqual(
      expect.objectContaining({ release: 'shop', object: 'Widget/one', action: 'create' }),
    );
    await run.approve({ planDigest });
    const status = await finished(run);
    expect([outcomes(status), questions(status)]).toEqual([
      { base: 'succeeded', db: 'succeeded', shop: 'succeeded' },
      1,
    ]);
    const phase = (title: string) => status.phases.findLast((each) => each.title.startsWith(title))!;
    expect(phase('shop: Record the intent').startedAt >= phase('db: Wait').endedAt!).toBe(true);

    expect((await finished(stack.start())).outcome).toBe('unchanged');
    const { clusters } = await stack.json('history', '--release', 'db');
    expect(clusters[0].revisions).toMatchObject([{ number: 1, approvals: [{ by: 'tester' }] }]);

    expect(await stack.cli('destroy', '--release', 'db', '--yes')).toMatchObject({
      exitCode: 2,
      stderr: expect.stringContaining('is needed by shop'),
    });
    const id = uniqueName('destroy');
    await stack.cli('destroy', '--yes', '--detach', '--id', id);
    const destroy = await (await clientFor()).run(id);
    await destroy.approve(await awaitingApproval(destroy).then(({ planDigest }) => ({ planDigest })));
    const destroyed = await finished(destroy);
    expect(
      titlesOf(destroyed)
        .filter((title) => title.endsWith('Record the revision'))
        .map((title) => title.split(':')[0]),
    ).toEqual(['shop', 'db', 'base']);
    expect([destroyed.outcome, questions(destroyed), await stack.get('Deployment', 'db')]).toEqual([
      'succeeded',
      1,
      undefined,
    ]);
  });

  test('writes nothing if its last release would not start, also for what a need is about to remove', async () => {
    const stack = newStack([plain('db'), plain('shop', { needs: ['db'] })], {
      'db.yaml': yaml(secret('db', { password: 'one' })),
      'shop.yaml': yaml(reading('shop', 'db', 'pasword')),
    });
    const expectBlocked = async (message: string) => {
      const { outcome, wrote, findings } = await finished(stack.start());
      expect([outcome, wrote, blocksOf({ findings })]).toEqual(['blocked', false, ['references']]);
      expect(findings).toContainEqual(
        expect.objectContaining({ release: 'shop', message: expect.stringContaining(message) }),
      );
    };
    await expectBlocked('which has only: password');
    stack.write('shop.yaml', yaml(reading('shop', 'db', 'password')));
    expect((await finished(stack.start())).outcome).toBe('succeeded');
    stack.write('db.yaml', yaml(secret('db', { secret: 'one' })));
    await expectBlocked('which this deploy removes');
  });

  test('deploys releases side by side unless one needs the other', async () => {
    const slow = (name: string) => yaml(deployment(name, { behavior: 'never-ready' }));
    const stack = newStack([plain('a'), plain('b')], { 'a.yaml': slow('a'), 'b.yaml': slow('b') });
    const run = await stack.start();
    // Neither becomes healthy, so one after the other would never get to the second.
    await eventually(async () => {
      for (const name of ['a', 'b']) expect(await stack.get('Deployment', name)).toBeDefined();
    });
    expect(outcomes(await run.status())).toEqual({ a: 'running', b: 'running' });
    await run.cancel();
    await finished(run);
  });

  test('stops only the dependants of a failure, and a second run does only what is left', async () => {
    const stack = newStack([plain('db'), plain('shop', { needs: ['db'] }), plain('logs')], {
      'db.yaml': yaml(deployment('db', { behavior: 'crash' })),
      'shop.yaml': yaml(configMap('shop')),
      'logs.yaml': yaml(deployment('logs')),
    });
    const failed = await stack.cli('deploy');
    expect(failed).toMatchObject({
      exitCode: 1,
      stdout: expect.stringMatching(/Release db\nfailed[^]*release +shop: not-started/),
    });
    expect(await stack.get('ConfigMap', 'shop')).toBeUndefined();
    const logs = versionOf(await stack.get('Deployment', 'logs'));
    stack.write('db.yaml', yaml(deployment('db')));
    expect(outcomes(await stack.json('deploy'))).toEqual({
      db: 'succeeded',
      shop: 'succeeded',
      logs: 'unchanged',
    });
    expect(versionOf(await stack.get('Deployment', 'logs'))).toBe(logs);
  });

  test('has releases of their own, and reports the one that has left it', async () => {
    const far = uniqueName('far');
    const releases = [plain('a'), plain('b', { namespace: far, needs: ['a'] })];
    const stack = newStack(releases, { 'a.yaml': yaml(configMap('a')), 'b.yaml': yaml(configMap('b')) });
    expect(outcomes(await stack.json('deploy', '--release', 'b'))).toEqual({ b: 'succeeded' });
    expect(await stack.cli('drift')).toMatchObject({
      exitCode: 3,
      stdout: expect.stringContaining('Release a\nIt is not deployed'),
    });
    await stack.cli('deploy');
    stack.write('a.yaml', yaml(configMap('a', { key: 'new' })));
    await stack.cli('deploy');
    expect(await stack.cli('rollback')).toMatchObject({
      exitCode: 2,
      stderr: expect.stringContaining('name one of: a, b'),
    });
    expect((await stack.cli('rollback', '--release', 'a')).exitCode).toBe(0);
    expect((await stack.get('ConfigMap', 'a')).data).toEqual({ key: 'value' });
    expect((await stack.json('status')).releases).toMatchObject([
      { name: 'a', revision: 3 },
      { name: 'b', namespace: far, revision: 1 },
    ]);

    await kubectl('delete', 'configmap', 'b', '-n', far);
    expect((await stack.json('drift')).releases).toMatchObject([
      { clusters: [{ driftCount: 0 }] },
      { clusters: [{ driftCount: 1 }] },
    ]);
    expect(outcomes(await stack.json('drift', '--fix'))).toEqual({ a: 'unchanged', b: 'succeeded' });

    stack.list([plain('a')]);
    const left = {
      check: 'stack',
      object: `Release/${far}/b`,
      fix: expect.stringContaining(`destroy --name b -n ${far}`),
    };
    expect((await stack.json('deploy', '--prune')).findings).toMatchObject([left]);
    expect(await stack.json('destroy', '--yes')).toMatchObject({ outcome: 'succeeded', findings: [left] });
    expect(await stack.get('ConfigMap', 'b', { namespace: far })).toBeDefined();
  });

  test('does not prune an object that moves to another release, and refuses one that is in two', async () => {
    const stack = newStack([plain('a'), plain('b', { needs: ['a'] })], {
      'a.yaml': yaml(configMap('a'), configMap('moves')),
      'b.yaml': yaml(configMap('b')),
    });
    await finished(stack.start());
    const { uid } = (await stack.get('ConfigMap', 'moves')).metadata;
    stack.write('b.yaml', yaml(configMap('b'), configMap('moves')));
    await expect(finished(stack.start())).rejects.toThrow(
      /b\.yaml:3: ConfigMap\S+moves is in two releases, a and b/,
    );
    stack.write('a.yaml', yaml(configMap('a')));
    expect((await finished(stack.start({ prune: true, adopt: true }))).outcome).toBe('succeeded');
    expect((await stack.get('ConfigMap', 'moves')).metadata).toMatchObject({
      uid,
      annotations: { 'windlass.dev/release': `${stack.namespace}/b` },
    });
  });

  test('goes stage by stage with all its releases, and asks once for each stage', async () => {
    const [canary, rest] = sandbox().contexts;
    const stages = [{ clusters: [canary] }, { clusters: [rest], approval: { required: 1 } }];
    const files = { 'a.yaml': yaml(configMap('a')), 'b.yaml': yaml(configMap('b')) };
    const stack = newStack([plain('a'), plain('b', { needs: ['a'] })], files, {
      environments: { prod: { stages } },
    });
    const run = await stack.start();
    const { planDigest, clusters } = await awaitingApproval(run);
    expect(clusters.filter(({ outcome }) => outcome === 'succeeded')).toMatchObject([
      { release: 'a', cluster: canary },
      { release: 'b', cluster: canary },
    ]);
    await run.approve({ planDigest });
    const status = await finished(run);
    expect([outcomes(status), questions(status)]).toEqual([{ a: 'succeeded', b: 'succeeded' }, 1]);
    expect(await stack.get('ConfigMap', 'b', { context: rest })).toBeDefined();
  });

  test('that waits for approval is superseded by a newer run of one of its releases', async () => {
    const stack = newStack([plain('a'), plain('b')], {
      'a.yaml': yaml(configMap('a')),
      'b.yaml': yaml(configMap('b')),
    });
    const [whole, apart] = [
      await stack.start({ approval: {} }),
      await stack.start({ approval: {}, releases: ['a'] }),
    ];
    await Promise.all([whole, apart].map(awaitingApproval));
    await eventually(async () =>
      expect(
        await (await clientFor()).list({ release: { name: 'platform', namespace: stack.namespace } }),
      ).toMatchObject([{ outcome: 'awaiting-approval' }, { outcome: 'awaiting-approval' }]),
    );
    expect((await finished(stack.start({ releases: ['b'] }))).outcome).toBe('succeeded');
    expect([(await finished(whole)).outcome, (await apart.status()).outcome]).toEqual([
      'superseded',
      'awaiting-approval',
    ]);
    await apart.cancel();
  });
});

describe.concurrent('a chart that reads the cluster', () => {
  const lookup = '(lookup "v1" "ConfigMap" .Release.Namespace "db")';
  const stackWith = (data: string, db = yaml(configMap('db', { host: 'db.internal' }))) =>
    newStack(
      [plain('db'), charted('shop', { needs: ['db'] })],
      {
        'db.yaml': db,
        ...chart('shop', `apiVersion: v1\nkind: ConfigMap\nmetadata:\n  name: shop\ndata:\n  ${data}\n`),
      },
      { approval: { required: 1 } },
    );
  /** Approves whatever is asked, and gives the status at each question and at the end. */
  async function approveAll(stack: ReturnType<typeof newStack>) {
    const run = await stack.start();
    const seen = new Map<string | null, any>();
    for await (const status of run.follow({ intervalMs: 100 })) {
      if (status.outcome !== 'awaiting-approval' || seen.has(status.planDigest)) continue;
      seen.set(status.planDigest, status);
      await run.approve({ planDigest: status.planDigest! });
    }
    expect((await finished(run)).outcome).toBe('succeeded');
    return [...seen.values()];
  }

  test('is marked, and asked about again if it then differs', async () => {
    const stack = stackWith(`host: {{ ${lookup} | dig "data" "host" "none" }}`);
    const [first, second] = await approveAll(stack);
    expect(first.releases).toMatchObject([{ name: 'db' }, { name: 'shop', provisional: true }]);
    expect(second.approval.moved).toEqual([`ConfigMap/${stack.namespace}/shop`]);
    expect((await stack.get('ConfigMap', 'shop')).data).toEqual({ host: 'db.internal' });
  });

  test('is not asked about again for a password that it invents', async () => {
    const stack = stackWith(
      'key: x{{ (lookup "v1" "Secret" .Release.Namespace "none").data | default (randAlpha 20) }}',
    );
    expect(await approveAll(stack)).toHaveLength(1);
  });

  test('sees the APIs that its needs bring in its first render', async () => {
    const group = `${uniqueName('stack')}.example.com`;
    const stack = stackWith(
      `api: "{{ .Capabilities.APIVersions.Has "${group}/v1" }}"`,
      yaml(customResourceDefinition(group, 'Widget')),
    );
    expect(await approveAll(stack)).toHaveLength(1);
    expect((await stack.get('ConfigMap', 'shop')).data.api).toBe('true');
  });

  test('that cannot be rendered yet is approved once it can, and blocks if its needs have nothing more to bring', async () => {
    const stack = stackWith(`host: {{ ${lookup} | dig "data" "host" "" | required "deploy db first" }}`);
    const [first, second] = await approveAll(stack);
    expect(first.findings).toMatchObject([
      { release: 'shop', severity: 'warn', message: expect.stringContaining('deploy db first') },
    ]);
    expect(second.changes).toContainEqual(expect.objectContaining({ release: 'shop', action: 'create' }));

    stack.write(
      'shop/templates/all.yaml',
      `{{ ${lookup} | dig "data" "port" "" | required "it has no port" }}`,
    );
    const blocked = await finished(stack.start({ prune: true }));
    expect([blocksOf(blocked), blocked.counts.changes]).toEqual([['needs'], { unchanged: 1 }]);
  });
});
