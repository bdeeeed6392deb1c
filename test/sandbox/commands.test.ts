import { execa } from 'execa';
import { existsSync, readFileSync } from 'node:fs';
import { join } from 'node:path';
import { expect, test } from 'vitest';
import { endRecorded, livePid, recordedNames } from '../../embedded/process/pids.js';
import { sandboxDown } from '../../sandbox/sandbox.js';
import { deployment } from '../support/objects.js';
import { sandbox, scratchFolder } from '../support/sandbox.js';
import { CLI, windlass } from '../support/windlass.js';

test('the variables of `sandbox up` are all that a deploy needs, and `down` leaves nothing', async ({
  onTestFinished,
}) => {
  const cwd = scratchFolder({ kubeconfig: 'mine', 'app.json': JSON.stringify(deployment('app')) });
  const home = join(cwd, "the user's home");
  const folder = join(home, 'sandbox');
  onTestFinished(async () => void (await sandboxDown({ home })));
  const env = { WINDLASS_HOME: home, KUBECONFIG: join(cwd, 'kubeconfig'), WINDLASS_CONNECT_TIMEOUT: '60s' };
  const own = (...args: string[]) => windlass(args, { worker: { env } });

  const script = 'eval "$("$@" sandbox up)" && "$@" deploy -f app.json --name app -n app --json';
  const { stdout } = await execa('sh', ['-c', script, 'sh', process.execPath, CLI], {
    cwd,
    env: { ...env, DB_PASSWORD: 'hunter22' },
  });
  expect(JSON.parse(stdout).outcome).toBe('succeeded');
  expect(readFileSync(`/proc/${livePid(folder, 'worker')}/environ`, 'utf8').includes('hunter22')).toBe(false);
  expect(readFileSync(env.KUBECONFIG, 'utf8')).toBe('mine');
  expect(await own('sandbox', 'up')).toMatchObject({
    exitCode: 0,
    stderr: expect.stringContaining('already running'),
  });
  expect(await own('sandbox', 'up', '--clusters', '2')).toMatchObject({ exitCode: 2, stdout: '' });

  // Even the servers of a supervisor that was killed are found. A copy of their records outlasts `down`.
  const names = recordedNames(folder);
  const records = scratchFolder(
    Object.fromEntries(names.map((name) => [`${name}.pid`, readFileSync(join(folder, `${name}.pid`))])),
  );
  await endRecorded(folder, 'supervisor');
  expect(names.filter((name) => livePid(records, name))).toHaveLength(6);
  expect((await own('sandbox', 'down')).exitCode).toBe(0);
  expect(names.filter((name) => livePid(records, name))).toEqual([]);
  expect(existsSync(folder)).toBe(false);
});

test('doctor reports the tools and the cluster, and fetches nothing', async () => {
  const cache = scratchFolder();
  const env = {
    TEMPORAL_ADDRESS: '',
    PATH: scratchFolder(),
    WINDLASS_CACHE: cache,
    WINDLASS_TOOL_GIT: process.execPath,
    WINDLASS_TOOL_KCL: '',
    WINDLASS_TOOL_NICKEL: '',
  };
  const { exitCode, stdout } = await windlass(['doctor', '--json'], { env });
  const { cluster, tools } = JSON.parse(stdout);
  expect(exitCode).toBe(0);
  expect(cluster).toEqual({
    ok: true,
    message: expect.stringMatching(`^${sandbox().contexts[0]} at .* Kubernetes v1`),
  });
  expect(tools).toContainEqual(
    expect.objectContaining({ name: 'git', source: 'setting', version: process.versions.node }),
  );
  expect(tools.find(({ name }: { name: string }) => name === 'helm')).not.toHaveProperty('path');
});

test('doctor exits 5 when no worker polls the configured Temporal', async () => {
  const env = {
    WINDLASS_TASK_QUEUE: 'unserved',
    WINDLASS_CONNECT_TIMEOUT: '8s',
    PATH: '',
    WINDLASS_CACHE: scratchFolder(),
  };
  const { exitCode, stdout } = await windlass(['doctor'], { env });
  expect(stdout).toMatch(/Temporal {2}no worker polls the task queue "unserved"/);
  expect(stdout).toMatch(/helm .* fetched when first needed/);
  expect(exitCode).toBe(5);
});
