import { createServer } from 'node:http';
import { createConnection } from 'node:net';
import { join } from 'node:path';
import { json as readJson } from 'node:stream/consumers';
import { execa } from 'execa';
import { describe, expect, test } from 'vitest';
import { connect } from '../../client/index.js';
import { refTo } from '../../model/kubernetes/object.js';
import { listen } from '../../embedded/process/ports.js';
import { joinTemporal } from '../../embedded/temporal/join.js';
import { findTool } from '../../embedded/tools/find.js';
import { eventually } from '../support/eventually.js';
import { laptop } from '../support/laptop.js';
import { configMap, deployment, job } from '../support/objects.js';
import { HOOK, newRelease } from '../support/release.js';
import { kube, sandbox, scratchFolder, uniqueName } from '../support/sandbox.js';
import { watchOutput } from '../support/terminal.js';
import { awaitingApproval, finished } from '../support/windlass.js';

function isListening(address: string): Promise<boolean> {
  const [host, port] = address.split(':');
  return new Promise((resolve) => {
    const socket = createConnection(Number(port), host).on('error', () => resolve(false));
    socket.on('connect', () => resolve(Boolean(socket.destroy())));
  });
}

/** A deploy of this stays in its hook until `finishHook`, and only then makes the Deployment. */
const HOOKED = {
  'hooked.json': [
    job('migrate', { image: 'localhost/migrate', annotations: HOOK.pre, spec: { suspend: true } }),
    deployment('web', { image: 'localhost/web' }),
  ],
};
const hookIn = (namespace: string) => refTo('batch/v1', 'Job', 'migrate', namespace);
const hookStarted = (namespace: string) =>
  eventually(async () => expect(await (await kube()).get(hookIn(namespace))).toBeDefined());
const hasWeb = async (namespace: string) =>
  (await (await kube()).get(refTo('apps/v1', 'Deployment', 'web', namespace))) !== undefined;

async function finishHook(namespace: string): Promise<void> {
  const cluster = await kube();
  await cluster.patch(hookIn(namespace), { spec: { suspend: false } }, { type: 'merge' });
  await eventually(async () =>
    expect(await cluster.get(hookIn(namespace))).toMatchObject({ status: { succeeded: 1 } }),
  );
}

const deployHooked = (id: string) => `deploy -f hooked.json --name app -n ${id} --id ${id}`;

/** A run that has nothing left to wait for but a worker. */
async function interrupted({ run }: ReturnType<typeof laptop>, signal: NodeJS.Signals): Promise<string> {
  const id = uniqueName('paused');
  const deploying = run(deployHooked(id));
  await hookStarted(id);
  deploying.kill(signal);
  const { stderr } = await deploying;
  if (signal !== 'SIGKILL') expect(stderr).toMatch(/is paused.*\n.*windlass resume/);
  await finishHook(id);
  return id;
}

describe.concurrent('embedded', { timeout: 300_000 }, () => {
  test('an interrupted run goes on only when it is asked for, and keeps its cluster', async () => {
    const user = laptop(HOOKED);
    const { env, run, json, listed } = user;
    const [first, second, third] = await Promise.all(
      (['SIGINT', 'SIGTERM', 'SIGKILL'] as const).map((signal) => interrupted(user, signal)),
    );
    const context = sandbox().contexts[1];
    await execa(await findTool('kubectl'), [
      '--kubeconfig',
      env.KUBECONFIG,
      'config',
      'use-context',
      context,
    ]);

    expect((await run(`deploy -f app.json --name other -n ${first}`)).exitCode).toBe(0);
    expect(await run(`plan -f app.json --name app --id ${first}`)).toMatchObject({
      exitCode: 2,
      stderr: expect.stringContaining('the id of a paused run'),
    });
    expect(await run(`resume ${first}`, { KUBECONFIG: sandbox().kubeconfig })).toMatchObject({
      exitCode: 2,
      stderr: expect.stringContaining('another kubeconfig'),
    });
    expect(await run(`status ${third}`)).toMatchObject({
      exitCode: 0,
      stdout: expect.stringMatching(/^paused/),
    });
    expect(await listed()).toMatchObject({ [first]: 'paused', [second]: 'paused', [third]: 'paused' });
    expect(await Promise.all([first, second, third].map(hasWeb))).toEqual([false, false, false]);

    expect(await json(deployHooked(first))).toMatchObject({ id: first, outcome: 'succeeded' });
    expect(await json(`cancel ${second}`)).toMatchObject({ outcome: 'cancelled' });
    expect(await Promise.all([first, second, third].map(hasWeb))).toEqual([true, false, false]);
    expect(await json('resume')).toMatchObject({ runs: [{ id: third, outcome: 'succeeded' }] });
    expect(await hasWeb(third)).toBe(true);
  });

  test('a newer run supersedes a paused one, which then writes nothing', async () => {
    const user = laptop(HOOKED);
    const { run, json, listed } = user;
    const waiting = uniqueName('waiting');
    const asking = run(`${deployHooked(waiting)} --require-approval`);
    const [writing] = await Promise.all([
      interrupted(user, 'SIGKILL'),
      watchOutput(asking)(/windlass reject/),
    ]);
    asking.kill('SIGINT');
    await asking;

    const elsewhere = `deploy -f app.json --name app -n ${writing} --context ${sandbox().contexts[1]}`;
    expect(await json(elsewhere)).toMatchObject({ outcome: 'succeeded' });
    expect(await listed()).toMatchObject({ [writing]: 'paused', [waiting]: 'paused' });

    for (const id of [writing, waiting]) {
      const newer = await json(`deploy -f app.json --name app -n ${id}`);
      expect(newer.outcome).toBe('succeeded');
      expect(JSON.stringify(newer.phases)).not.toContain('Queue behind');
      expect(await run(`resume ${id}`)).toMatchObject({
        exitCode: 4,
        stdout: expect.stringContaining(`Superseded by ${newer.id}`),
      });
      expect(await hasWeb(id)).toBe(false);
    }
    expect(await listed()).toMatchObject({ [writing]: 'superseded', [waiting]: 'superseded' });
  });

  test('a paused first install does not follow the destroy of another Temporal', async () => {
    const { run, json } = laptop();
    const release = newRelease();
    const asking = run(`deploy -f app.json --name app -n ${release.namespace} --id older --require-approval`);
    await watchOutput(asking)(/windlass reject/);
    asking.kill('SIGINT');
    await asking;
    await release.install([configMap('newer')]);
    const destroy = await finished(release.startDestroy());

    const resumed = run('resume older');
    await watchOutput(resumed)(/windlass reject/);
    await run(`approve older --digest ${(await json('status older')).planDigest}`);
    expect(await resumed).toMatchObject({
      exitCode: 4,
      stdout: expect.stringContaining(`Superseded by ${destroy.id}`),
    });
    expect([await release.record(), await release.members()]).toEqual([undefined, []]);
    expect(await json(`deploy -f app.json --name app -n ${release.namespace}`)).toMatchObject({
      outcome: 'succeeded',
    });
  });

  test('a run that was paused before it took the lease writes nothing over a newer one', async () => {
    const user = laptop({ ...HOOKED, 'older.json': [configMap('older')] });
    const id = uniqueName('queued');
    const ahead = laptop(HOOKED).run(deployHooked(id));
    await hookStarted(id);
    const queueing = user.run(`deploy -f older.json --name app -n ${id} --id older`);
    await watchOutput(queueing)(/Queue behind/);
    queueing.kill('SIGINT');
    await queueing;
    await finishHook(id);
    await ahead;

    expect(await user.json(`deploy -f app.json --name app -n ${id}`)).toMatchObject({ outcome: 'succeeded' });
    expect(await user.json('resume older')).toMatchObject({ outcome: 'superseded' });
    expect(await (await kube()).get(refTo('v1', 'ConfigMap', 'older', id))).toBeUndefined();
  });

  test('`windlass dev` sets no paused run going, not even those of an earlier `dev`', async () => {
    const user = laptop(HOOKED);
    const { run, json, listed } = user;
    const [first, second] = [uniqueName('first'), uniqueName('second')];
    let dev = await user.dev();
    try {
      for (const id of [first, second]) await run(`${deployHooked(id)} --detach`).then(() => hookStarted(id));
      await dev.stop();
      await Promise.all([first, second].map(finishHook));

      dev = await user.dev();
      expect(await json(`resume ${first}`)).toMatchObject({ outcome: 'succeeded' });
      expect([(await listed())[second], await hasWeb(second)]).toEqual(['paused', false]);
      expect(await json(`resume ${second}`)).toMatchObject({ outcome: 'succeeded' });
    } finally {
      await dev.stop();
    }
  });

  test("a private run calls the webhook of `windlass dev`'s configuration", async () => {
    const user = laptop();
    const received: unknown[] = [];
    const webhook = createServer(async (request, response) => {
      received.push(await readJson(request));
      response.end();
    });
    const url = `http://127.0.0.1:${await listen(webhook)}`;
    const secretFile = join(scratchFolder({ secret: 'x'.repeat(32) }), 'secret');
    const config = JSON.stringify({ version: 1, notifications: { url, uiUrl: url, secretFile } });
    const dev = await user.dev(`--config ${join(scratchFolder({ config }), 'config')}`);
    try {
      const { id } = await user.json(`deploy -f app.json --name app -n ${uniqueName('notified')}`);
      await eventually(() => expect(received).toMatchObject([{ id, outcome: 'succeeded' }]));
    } finally {
      await dev.stop();
      webhook.close();
    }
  });

  test('--detach needs `windlass dev`, other callers need --open, and nothing outlives it', async () => {
    const user = laptop(HOOKED);
    const { env, run, json } = user;
    const id = uniqueName('dev');
    const detached = `deploy -f app.json --name app -n ${id} --id ${id} --require-approval --detach`;
    expect(await run(detached)).toMatchObject({
      exitCode: 2,
      stderr: expect.stringContaining('windlass dev'),
    });

    // This command's server has no UI, and starts again under it when `dev` joins.
    const earlier = uniqueName('earlier');
    const deploying = json(deployHooked(earlier));
    await hookStarted(earlier);
    const { leave, ...addresses } = await joinTemporal({ home: env.WINDLASS_HOME, ports: [] });
    await leave();
    expect(Object.keys(addresses)).toEqual(['address']);
    const dev = await user.dev('--open');
    try {
      await finishHook(earlier);
      expect(await deploying).toMatchObject({ outcome: 'succeeded' });
      expect((await fetch(dev.uiUrl)).status).toBe(200);
      expect((await fetch(`${dev.httpUrl}/api/v1/namespaces/default`)).status).toBe(200);

      expect((await run(detached)).exitCode).toBe(0);
      const planDigest = await eventually(async () => {
        const status = await json(`status ${id}`);
        expect(status.outcome).toBe('awaiting-approval');
        return status.planDigest;
      });
      expect((await run(`approve ${id} --digest ${planDigest}`)).exitCode).toBe(0);
      expect(await json(`resume ${id}`)).toMatchObject({ outcome: 'succeeded' });

      const client = await connect({
        address: dev.address,
        env: { ...env, WINDLASS_CONNECT_TIMEOUT: '60s' },
      });
      const manifests = [configMap('app', { by: 'a caller' })];
      const called = await client.deploy({ manifests, name: 'app', namespace: id, approval: {} });
      const asked = await awaitingApproval(called);
      expect((await run(`approve ${called.id} --digest ${asked.planDigest}`)).exitCode).toBe(0);
      expect((await called.result()).outcome).toBe('succeeded');
      expect((await client.list()).map((each) => each.id)).toEqual(expect.arrayContaining([id, called.id]));
      expect((await (await client.destroy({ name: 'app', namespace: id })).result()).outcome).toBe(
        'succeeded',
      );
      await client.close();
    } finally {
      await dev.stop();
    }
    expect((await dev.stop()).exitCode).toBe(0);
    expect(await isListening(dev.address)).toBe(false);
  });
});
