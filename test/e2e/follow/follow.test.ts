import { afterAll, beforeAll, describe, expect, test } from 'vitest';
import { FOLLOWER, followerCrd } from '../../../model/follow/resource.js';
import { refTo } from '../../../model/kubernetes/object.js';
import { eventually } from '../../support/eventually.js';
import { git } from '../../support/git.js';
import { configMap, deployment, job } from '../../support/objects.js';
import { freshNamespace, kube, sandbox } from '../../support/sandbox.js';
import { awaitingApproval, finished, statusWhen } from '../../support/windlass.js';
import { plain, yaml } from '../stack/support.js';
import { conditionOf, SECRETS, startWorld } from './support.js';

let world: Awaited<ReturnType<typeof startWorld>>;
let homes: Record<'team' | 'confined' | 'trusted', string>;

beforeAll(async () => {
  await (await kube()).apply(followerCrd());
  homes = { team: await freshNamespace(), confined: await freshNamespace(), trusted: await freshNamespace() };
  await eventually(async () => (await kube()).list({ ...FOLLOWER, namespace: homes.team }));
  world = await startWorld({ namespaces: Object.values(homes), trustedNamespaces: [homes.trusted] });
});
afterAll(() => world.close());

async function approve(id: string) {
  const run = await world.client.run(id);
  await run.approve({ planDigest: (await awaitingApproval(run)).planDigest });
  return run.result();
}
const resultOf = async (id: string) => (await world.client.run(id)).result();

describe.concurrent('a follower', () => {
  test('deploys each commit by itself, fetches nothing while idle, and leaves the release when stopped', async () => {
    const repo = world.newRepository();
    const started = await repo.cli(
      'follow',
      'start',
      'staging',
      '--git',
      repo.url,
      '--every',
      '300ms',
      '--json',
    );
    const { id, ...status } = JSON.parse(started.stdout);
    expect(status).toMatchObject({
      phase: 'Synced',
      deployed: repo.first,
      releases: [`${repo.namespace}/app`],
    });
    expect(id).toBe(`follow:${repo.namespace}:app:${sandbox().contexts[0]}@${world.worker.taskQueue}`);

    const second = repo.push(2);
    await repo.reaches({ phase: 'Synced', deployed: second }, id);
    expect(await repo.version()).toBe('2');
    expect((await repo.release.record())?.head.revisions.at(-1)).toMatchObject({
      requestedBy: id,
      provenance: { commit: second },
    });
    const { polls, fetches } = repo.remote;
    await eventually(() => expect(repo.remote.polls).toBeGreaterThan(polls + 2));
    expect(repo.remote.fetches).toBe(fetches);

    expect((await repo.cli('follow', 'list')).stdout).toMatch(
      new RegExp(`${repo.namespace} +app .* staging .* ${second.slice(0, 7)} +Synced`),
    );
    expect((await repo.cli('follow', 'stop', 'staging', '-n', repo.namespace)).stdout).toContain('Stopped');
    await world.temporal.workflow.getHandle(id).result();
    expect(await repo.version()).toBe('2');
    expect(await repo.cli('follow', 'sync', 'staging', '-n', repo.namespace)).toMatchObject({ exitCode: 2 });
  });

  test("asks for the environment's approval of the commit that it saw, and asks nobody about one that changes nothing", async () => {
    const repo = world.newRepository({ approval: { required: 1 } }, { group: 'gitlab/team' });
    const first = await repo.start();
    expect(first).toMatchObject({ phase: 'AwaitingApproval', run: { commit: repo.first } });

    const second = repo.push(2);
    const { run } = await repo.look();
    expect(await resultOf(first.run!.id)).toMatchObject({ outcome: 'superseded', wrote: false });
    const twin = repo.commit({ 'README.md': 'Words' });
    expect(await repo.look()).toMatchObject({ phase: 'AwaitingApproval', head: twin, run: { id: run!.id } });

    expect(await approve(run!.id)).toMatchObject({ outcome: 'succeeded', source: { commit: second } });
    await repo.reaches({ phase: 'Synced', run: { commit: twin, outcome: 'unchanged' } });
    expect(await repo.release.revisions()).toEqual(['deploy succeeded']);

    repo.push(3);
    const asked = await world.client.run((await repo.look()).run!.id);
    await asked.reject({ planDigest: (await awaitingApproval(asked)).planDigest });
    await repo.reaches({ phase: 'Failed', reason: 'Rejected' });
    const rejected = await repo.look();
    expect(rejected).toMatchObject({ run: { id: asked.id } });

    const states = (commit: string) => world.gitlab.of(commit).map(({ state }) => state);
    await eventually(() =>
      expect([repo.first, second, rejected.head!].map((commit) => states(commit).at(-1))).toEqual([
        'canceled',
        'success',
        'failed',
      ]),
    );
    expect(world.gitlab.of(second)[0]).toMatchObject({
      repository: repo.path,
      state: 'running',
      name: expect.stringContaining(repo.namespace),
    });
    expect(conditionOf(rejected, 'Reported')).toBeUndefined();
    expect(world.slack.about(repo.namespace).join('\n')).toContain(
      `commit ${second.slice(0, 7)}: Waiting for approval (run ${run!.id})`,
    );
  });

  test('deploys only the last of a burst, which supersedes a wait for health', async () => {
    const repo = world.newRepository();
    const { id } = await repo.start();
    repo.push(2, deployment('web', { behavior: 'never-ready' }));
    await world.client.followers.sync(id, { ifMoved: true });
    const { run } = await repo.reaches({ phase: 'Deploying' });
    await statusWhen(await world.client.run(run!.id), ({ message }) => message.startsWith('Wait'));

    repo.push(3, deployment('web'));
    const last = repo.push(4, deployment('web'));
    await Promise.all([1, 2, 3].map(() => world.client.followers.sync(id, { ifMoved: true })));
    await repo.reaches({ phase: 'Synced', deployed: last });
    expect(await repo.release.revisions()).toEqual([
      'deploy succeeded',
      'deploy superseded',
      'deploy succeeded',
    ]);
  });

  test('tries a failed commit again only when told to, takes its fix, and tells GitHub and the chat', async () => {
    const repo = world.newRepository({ rollbackOnFailure: true }, { group: 'github' });
    world.github.script.set(repo.path, [[403, '', { 'x-ratelimit-remaining': '0' }]]);
    const { id } = await repo.start();
    const crashing = repo.push(2, deployment('web', { behavior: 'crash' }));
    const failed = await repo.look();
    // The run's own rollback is no reason to pause.
    expect(failed).toMatchObject({ phase: 'Failed', deployed: repo.first, run: { outcome: 'rolled-back' } });
    expect((await repo.look()).run).toEqual(failed.run);
    const unrelated = repo.commit({ 'README.md': 'Words' });
    expect(await repo.look()).toMatchObject({ phase: 'Failed', head: unrelated, run: failed.run });

    repo.commit({ 'app.yaml': 'kind: [' });
    const broken = await repo.look();
    expect(broken).toMatchObject({ reason: 'InvalidInput', message: expect.stringContaining('app.yaml') });
    expect((await repo.look()).run).toEqual(broken.run);
    const again = await repo.cli('follow', 'sync', '-n', repo.namespace, '--json');
    expect([again.exitCode, JSON.parse(again.stdout).run.id === broken.run!.id]).toEqual([1, false]);
    const fix = repo.push(3);
    expect(await repo.look()).toMatchObject({ phase: 'Synced', deployed: fix });

    const last = (commit: string) => world.github.of(commit).at(-1);
    await eventually(() =>
      expect([repo.first, crashing, unrelated, fix].map((commit) => last(commit)?.state)).toEqual([
        'success',
        'failure',
        'failure',
        'success',
      ]),
    );
    expect(last(crashing)).toMatchObject({
      ...{ repository: repo.path, description: 'Failed, and rolled back' },
      target_url: `https://temporal.example/namespaces/default/workflows/${failed.run!.id}`,
    });
    expect(world.slack.about(crashing.slice(0, 7))).toEqual([
      expect.stringMatching(/rolled back .*<https:.*\|See the run>$/),
    ]);

    world.github.script.set(
      repo.path,
      Array(2).fill([307, '', { location: `${world.gitlab.url}/elsewhere` }]),
    );
    repo.push(4);
    await repo.look();
    await repo.reaches({
      phase: 'Synced',
      conditions: expect.arrayContaining([expect.objectContaining({ type: 'Reported', status: 'False' })]),
    });
    expect(world.gitlab.headers.join()).not.toContain(SECRETS.github);
    expect(world.github.headers.join()).not.toContain(SECRETS.gitlab);
    const kept = (await world.historyOf(id)) + world.worker.logs();
    expect(kept).toContain('answered 307');
    for (const secret of Object.values(SECRETS)) expect(kept).not.toContain(secret);
  });

  test('rides out an outage and a deleted branch, follows a force-push, and keeps its login out of history', async () => {
    const repo = world.newRepository({ prune: true });
    const login = (repo.remote.login = 'login-4be07c55d1');
    const { id } = await repo.start({ git: { url: repo.url.replace('//', `//${login}@`), ref: 'main' } });

    repo.remote.down = 'all';
    expect(conditionOf(await repo.look(), 'SourceAvailable')).toMatchObject({
      status: 'False',
      reason: 'Unreachable',
    });
    repo.remote.down = 'fetches';
    const second = repo.push(2);
    await world.client.followers.sync(id, { ifMoved: true });
    await repo.reaches({ phase: 'Failed', reason: 'Unreachable', run: { commit: second } });
    repo.remote.down = undefined;
    await repo.reaches({ phase: 'Synced', deployed: second });

    git(repo.folder, 'branch', '--move', 'gone');
    expect(await repo.look()).toMatchObject({ phase: 'Failed', reason: 'RefNotFound' });
    expect(await repo.version()).toBe('2');
    git(repo.folder, 'branch', 'main', repo.first);
    const back = await repo.look();
    expect([back.phase, await repo.version()]).toEqual(['Synced', '1']);

    const kept = (await world.historyOf(id)) + (await world.historyOf(back.run!.id)) + world.worker.logs();
    expect(kept).toContain(repo.path);
    expect(kept).not.toContain(login);
    await eventually(() =>
      expect(world.slack.about(repo.namespace).join()).toContain('no head is found (RefNotFound)'),
    );
  });

  test('follows a tag to its commit, and refuses what it could never deploy', async () => {
    const repo = world.newRepository();
    git(repo.folder, 'tag', '--annotate', '--message=One', 'stable');
    const second = repo.push(2);
    const source = { url: repo.url, ref: 'stable' };
    expect(await repo.start({ git: source })).toMatchObject({ deployed: repo.first });
    git(repo.folder, 'tag', '--force', 'stable');
    expect(await repo.look()).toMatchObject({ deployed: second });

    await expect(repo.start({ git: { ...source, ref: 'none' } })).rejects.toThrow(
      'has no branch or tag "none"',
    );
    await expect(repo.start({ environment: 'prod' })).rejects.toThrow('has no environment "prod"');
    await expect(repo.start({ git: { url: repo.folder } })).rejects.toMatchObject({ type: 'PolicyDenied' });
    const rival = world.newRepository({}, { namespace: repo.namespace });
    await expect(rival.start()).rejects.toThrow(/already follows .*: stop that follower first/);
  });

  test('of a stack pauses when any release is rolled back, repairs nothing meanwhile, and goes on when resumed', async () => {
    const repo = world.newRepository({
      name: 'platform',
      releases: [plain('db'), plain('app', { needs: ['db'] })],
    });
    const db = (version: string) => repo.commit({ 'db.yaml': yaml(configMap('db', { version })) });
    db('1');
    const { id } = await repo.start({ repair: true });
    await repo.release.patch('ConfigMap', 'db', { data: { version: 'drifted' } });
    await repo.look();
    expect(await repo.version('db')).toBe('1');

    repo.push(2);
    await repo.look();
    const rollback = await finished(repo.release.startRollback());
    await repo.reaches({
      phase: 'Paused',
      reason: 'RolledBack',
      message: expect.stringContaining(rollback.id),
    });
    await repo.release.patch('ConfigMap', 'app', { data: { version: 'by hand' } });
    const newer = db('2');
    await expect(repo.look()).rejects.toThrow('it is paused');
    await world.temporal.workflow.getHandle(id).signal('observe');
    await world.client.followers.settled(id);
    expect([await repo.version(), await repo.version('db')]).toEqual(['by hand', '1']);

    const resumed = await repo.cli('follow', 'resume', 'staging', '--json');
    expect(JSON.parse(resumed.stdout)).toMatchObject({ phase: 'Synced', deployed: newer });
    expect([await repo.version(), await repo.version('db')]).toEqual(['2', '2']);
  });

  test('is stopped by the record of a rollback that it never heard of, and leaves a waiting rollback its turn', async () => {
    const repo = world.newRepository();
    await repo.release.install([configMap('app', { version: '0' })]);
    await repo.release.install([configMap('app', { version: 'bad' })]);
    // No run of the follower has reached the record, so the rollback has nobody to tell.
    repo.commit({ 'app.yaml': 'kind: [' });
    await repo.start();
    const waiting = await repo.release.startRollback({ approval: { required: 1 } });
    await awaitingApproval(waiting);
    await eventually(async () =>
      expect(await world.client.list()).toContainEqual(
        expect.objectContaining({ id: waiting.id, outcome: 'awaiting-approval' }),
      ),
    );
    repo.push(2);
    expect(await repo.look()).toMatchObject({ phase: 'Failed', reason: 'Waiting' });

    expect(await approve(waiting.id)).toMatchObject({ outcome: 'succeeded' });
    await repo.reaches({ phase: 'Paused', reason: 'RolledBack', run: { outcome: 'blocked' } });
    expect(await repo.version()).toBe('0');
  });

  test('does not repair over a failed deploy', async () => {
    const repo = world.newRepository();
    await repo.start({ repair: true });
    repo.push(2, deployment('web', { behavior: 'crash' }));
    await repo.look();
    expect(await repo.look()).toMatchObject({ phase: 'Failed' });
    expect([await repo.version(), await repo.release.revisions()]).toEqual([
      '2',
      ['deploy succeeded', 'deploy failed'],
    ]);
  });

  test('takes a cancel in Temporal as a pause, which cancels its run, and notices a run that was terminated', async () => {
    const repo = world.newRepository({ approval: { required: 1 } });
    const { id, run } = await repo.start();
    await world.temporal.workflow.getHandle(id).cancel();
    expect(await resultOf(run!.id)).toMatchObject({ outcome: 'cancelled' });
    await eventually(async () =>
      expect(await world.client.followers.list()).toContainEqual(
        expect.objectContaining({ id, phase: 'Paused' }),
      ),
    );

    await world.client.followers.resume(id);
    const again = await repo.reaches({ phase: 'AwaitingApproval', settled: true });
    await world.temporal.workflow.getHandle(again.run!.id).terminate();
    expect(await repo.look()).toMatchObject({ phase: 'Failed', reason: 'Terminated' });
    expect((await repo.cli('follow', 'pause', '-n', repo.namespace)).stdout).toContain(
      'Paused: paused by tester',
    );
  });
});

describe.concurrent('a GitFollower', () => {
  async function create(namespace: string, name: string, spec: object) {
    const cluster = await kube();
    const ref = refTo(FOLLOWER.apiVersion, FOLLOWER.kind, name, namespace);
    await cluster.create({ ...ref, spec: { every: '1h', ...spec } });
    return {
      id: `follow:${namespace}:${name}:${sandbox().contexts[0]}@${world.worker.taskQueue}`,
      shows: (status: object) =>
        eventually(async () => expect((await cluster.get(ref))?.status).toMatchObject(status), 60_000),
      change: (fields: object) => cluster.patch(ref, { spec: fields }, { type: 'merge' }),
      async remove() {
        await cluster.delete(ref);
        await eventually(async () => expect(await cluster.get(ref)).toBeUndefined());
      },
    };
  }

  test('reports in its status, is paused by its spec, shares its release with no other, and deletes nothing', async () => {
    const repo = world.newRepository({}, { namespace: homes.team });
    const first = await create(homes.team, 'first', { git: { url: repo.url } });
    const ready = expect.arrayContaining([expect.objectContaining({ type: 'Ready', status: 'True' })]);
    await first.shows({ phase: 'Synced', deployed: repo.first, observedGeneration: 1, conditions: ready });
    await expect(world.client.followers.stop(first.id)).rejects.toThrow('delete that instead');

    await first.change({ paused: true });
    await first.shows({ phase: 'Paused', observedGeneration: 2 });
    const deployed = repo.push(2);
    await first.change({ paused: false });
    await first.shows({ phase: 'Synced', deployed });

    const other = world.newRepository({}, { namespace: homes.team });
    const second = await create(homes.team, 'second', { git: { url: other.url } });
    await second.shows({ phase: 'Failed', reason: 'Conflict', message: expect.stringContaining(first.id) });
    await second.change({ paused: true });
    await second.shows({ phase: 'Paused' });
    await first.remove();
    expect(await repo.version()).toBe('2');
    await second.change({ paused: false });
    await second.shows({ phase: 'Synced' });
    expect(await repo.version()).toBe('1');
  });

  test('reaches only its own namespace and cluster, unless the worker trusts that namespace', async () => {
    const elsewhere = await freshNamespace();
    const repo = world.newRepository({}, { namespace: elsewhere });
    const source = { git: { url: repo.url } };
    const resource = await create(homes.confined, 'app', source);
    await resource.shows({ phase: 'Synced', releases: [`${homes.confined}/app`] });

    const testHook = job('probe', { namespace: elsewhere, annotations: { 'helm.sh/hook': 'test' } });
    const role = {
      apiVersion: 'rbac.authorization.k8s.io/v1',
      kind: 'ClusterRole',
      metadata: { name: elsewhere },
    };
    repo.push(2, configMap('out', {}, { namespace: elsewhere }), role, testHook);
    const { findings } = await resultOf((await repo.look(resource.id)).run!.id);
    expect(findings.filter(({ check }) => check === 'policy').map(({ object }) => object)).toEqual([
      ...[`ClusterRole/${elsewhere}`, `ConfigMap/${elsewhere}/out`, `Job/${elsewhere}/probe`],
    ]);
    repo.push(3);
    await resource.change({ namespace: elsewhere });
    await resource.shows({
      reason: 'PolicyDenied',
      message: expect.stringContaining(`release ${elsewhere}/app is beyond`),
    });
    await resource.change({ namespace: null, cluster: sandbox().contexts[1] });
    await resource.shows({
      reason: 'PolicyDenied',
      message: expect.stringContaining(`cluster ${sandbox().contexts[1]} is beyond`),
    });
    expect(await repo.version()).toBeUndefined();
    await expect(resource.change({ git: { url: repo.url.replace('//', '//token@') } })).rejects.toThrow(
      'spec.git.url',
    );

    await (
      await create(homes.trusted, 'app', source)
    ).shows({ phase: 'Synced', releases: [`${elsewhere}/app`] });
  });
});
