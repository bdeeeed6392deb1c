import { renameSync, rmSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { describe, expect, test } from 'vitest';
import { eventually } from '../support/eventually.js';
import { laptop } from '../support/laptop.js';
import { configMap, deployment, secret } from '../support/objects.js';
import { newRelease } from '../support/release.js';
import { scratchFolder, uniqueName } from '../support/sandbox.js';
import { awaitingApproval, finished, linkFor, statusWhen, windlass } from '../support/windlass.js';
import { startTestWorker } from '../support/worker.js';

/** With a file in place of each folder, even root can write nothing. Returns the step that undoes it. */
function refuseWrites(home: string, folders = ['artifacts', 'reports', 'uploads']): () => void {
  const paths = folders.map((folder) => join(home, 'store', folder));
  for (const path of paths) {
    renameSync(path, `${path}.away`);
    writeFileSync(path, '');
  }
  return () => {
    for (const path of paths) {
      rmSync(path);
      renameSync(`${path}.away`, path);
    }
  };
}

describe.concurrent('the artifact store', { timeout: 300_000 }, () => {
  test('is healed when it has been emptied, and doctor tells what is wrong with it', async ({
    onTestFinished,
  }) => {
    const worker = await startTestWorker();
    onTestFinished(() => worker.kill());
    rmSync(join(worker.home, 'store'), { recursive: true });
    await newRelease({ worker }).install([configMap('a')]);

    const doctor = async (env = {}) => {
      const { exitCode, stdout } = await windlass(['doctor', '--json'], { worker, env });
      return { exitCode, ...JSON.parse(stdout).store };
    };
    expect(await doctor()).toMatchObject({ ok: true });
    expect(await doctor({ WINDLASS_STORE: scratchFolder() })).toMatchObject({
      exitCode: 5,
      message: expect.stringContaining('do not use the artifact store'),
    });
    refuseWrites(worker.home, ['artifacts']);
    expect(await doctor()).toMatchObject({ exitCode: 5, message: expect.stringContaining('ENOTDIR') });
  });

  test('is not needed for a rollback, which still waits for approval and outlives its worker', async ({
    onTestFinished,
  }) => {
    let worker = await startTestWorker();
    onTestFinished(() => worker.kill());
    const release = newRelease({ worker });
    const version = (value: string) => [configMap('a', { value }), secret('s', { key: `password-${value}` })];
    await release.install(version('one'));
    await release.install([...version('two'), configMap('added')]);
    refuseWrites(worker.home);

    const run = await release.startRollback({ approval: {} });
    const waiting = await awaitingApproval(run);
    expect((await run.details(waiting)).incomplete).toContain('did not take it');
    expect((await release.get('ConfigMap', 'a')).data.value).toBe('two');
    await worker.kill();
    worker = await startTestWorker({ home: worker.home, taskQueue: worker.taskQueue });
    await eventually(() => run.approve({ planDigest: waiting.planDigest }));
    expect(await finished(run)).toMatchObject({ outcome: 'succeeded' });
    expect((await release.get('ConfigMap', 'a')).data.value).toBe('one');
    expect(await release.get('ConfigMap', 'added')).toBeUndefined();
    await release.expectExactInventory();

    const history = await windlass(['history', '--name', 'app', '-n', release.namespace], { worker });
    expect(history.stdout).toMatch(/rollback to 1 +succeeded/);
    const { events } = await (await linkFor()).temporal.workflow.getHandle(run.id).fetchHistory();
    const inputs = events!.flatMap(
      (each) => each.activityTaskScheduledEventAttributes?.input?.payloads ?? [],
    );
    const inline = inputs.flatMap(({ data }) => JSON.parse(String(data)).plan?.inline ?? []);
    expect(inline.length).toBeGreaterThan(0);
    expect(inline.map((text) => Buffer.from(text, 'base64')).join()).not.toMatch(/password-|ConfigMap/);
  });

  test('is not needed for an embedded rollback, even without its public key', async () => {
    const { run } = laptop({ 'next.json': [configMap('app', { next: 'yes' })] });
    const release = `--name app -n ${uniqueName('full')}`;
    for (const file of ['app.json', 'next.json'])
      expect((await run(`deploy -f ${file} ${release}`)).exitCode).toBe(0);
    const full = { WINDLASS_STORE: join(scratchFolder({ file: '' }), 'file/store') };
    expect(await run(`rollback ${release}`, full)).toMatchObject({ exitCode: 0 });
    expect((await run(`history ${release}`, full)).stdout).toMatch(/rollback to 1 +succeeded/);
    expect(await run('doctor', full)).toMatchObject({
      exitCode: 5,
      stdout: expect.stringMatching(/Store .*ENOTDIR/),
    });
  });

  test('shows its error in the status of a deploy, which goes on once it is mended', async ({
    onTestFinished,
  }) => {
    const worker = await startTestWorker();
    onTestFinished(() => worker.kill());
    const release = newRelease({ worker });
    const objects = [deployment('api', { behavior: 'crash' })];
    const run = await release.start(objects, { failureGrace: '3s' });
    await statusWhen(run, ({ wrote }) => wrote);
    const mend = refuseWrites(worker.home, ['reports']);
    const { message } = await statusWhen(run, (status) => status.message.includes('trying again'));
    expect(message).toMatch(/cannot use the artifact store .*ENOTDIR/);
    mend();
    expect((await finished(run)).failures).toMatchObject([{ object: expect.stringContaining('api') }]);
  });
});
