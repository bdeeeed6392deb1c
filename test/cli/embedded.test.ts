import { copyFileSync } from 'node:fs';
import { createConnection } from 'node:net';
import { join } from 'node:path';
import { execa } from 'execa';
import { expect, test } from 'vitest';
import { connect } from '../../client/index.js';
import { joinTemporal } from '../../sandbox/temporal.js';
import { findTool } from '../../sandbox/tools/find.js';
import { configMap } from '../support/objects.js';
import { kube, sandbox, scratchFolder, uniqueName } from '../support/sandbox.js';
import { watchOutput } from '../support/terminal.js';
import { awaitingApproval, windlass } from '../support/windlass.js';

function laptop() {
  const cwd = scratchFolder({ 'app.json': JSON.stringify(configMap('app')) });
  const env = {
    TEMPORAL_ADDRESS: '',
    WINDLASS_TASK_QUEUE: '',
    WINDLASS_HOME: join(cwd, 'home'),
    KUBECONFIG: join(cwd, 'kubeconfig'),
  };
  copyFileSync(sandbox().kubeconfig, env.KUBECONFIG);
  return {
    env,
    run: (line: string, more = {}) => windlass(line.split(' '), { cwd, env: { ...env, ...more } }),
  };
}

function isListening(address: string): Promise<boolean> {
  const [host, port] = address.split(':');
  return new Promise((resolve) => {
    const socket = createConnection(Number(port), host).on('error', () => resolve(false));
    socket.on('connect', () => resolve(Boolean(socket.destroy())));
  });
}

test.concurrent(
  'embedded, an interrupted run stays paused until it is resumed, and keeps its cluster',
  { timeout: 300_000 },
  async () => {
    const { env, run } = laptop();
    const id = uniqueName('embedded');
    const [main, second] = sandbox().contexts;
    const ref = configMap('app', {}, { namespace: id });

    const deploying = run(`deploy -f app.json --name ${id} -n ${id} --id ${id} --require-approval`);
    const [, planDigest] = await watchOutput(deploying)(/windlass reject \S+ --digest (\S+)/);
    deploying.kill('SIGINT');
    expect(await deploying).toMatchObject({
      exitCode: 130,
      stderr: expect.stringMatching(/is paused.*\n.*windlass resume/),
    });
    await execa(await findTool('kubectl'), ['--kubeconfig', env.KUBECONFIG, 'config', 'use-context', second]);

    // The server has stopped with the command, and starts again here. With its approval, the run needs only a worker.
    const server = await joinTemporal({ home: env.WINDLASS_HOME });
    try {
      const signal = [
        '--address',
        server.address,
        '-w',
        id,
        '--name',
        'approve',
        '--input',
        JSON.stringify({ planDigest, by: 'ada' }),
      ];
      await execa(await findTool('temporal'), ['workflow', 'signal', ...signal]);

      expect((await run(`plan -f app.json --name other -n ${id}`)).exitCode).toBe(0);
      expect(await run(`status ${id}`)).toMatchObject({
        exitCode: 0,
        stdout: expect.stringContaining('No worker answers'),
      });
      const elsewhere = await run(`resume ${id}`, { KUBECONFIG: sandbox().kubeconfig });
      expect(elsewhere).toMatchObject({ exitCode: 2, stderr: expect.stringContaining('another kubeconfig') });
      expect(await (await kube(main)).get(ref)).toBeUndefined();

      const resumed = await run('resume --json');
      expect(JSON.parse(resumed.stdout)).toMatchObject({ runs: [{ id, outcome: 'succeeded' }] });
      expect(await (await kube(main)).get(ref)).toBeDefined();
      expect(await (await kube(second)).get(ref)).toBeUndefined();
    } finally {
      await server.leave();
    }
  },
);

test.concurrent(
  '--detach and other callers need `windlass dev`, and nothing outlives it',
  { timeout: 300_000 },
  async () => {
    const { env, run } = laptop();
    const id = uniqueName('dev');
    const detached = `deploy -f app.json --name ${id} -n ${id} --id ${id} --require-approval --detach`;
    expect(await run(detached)).toMatchObject({
      exitCode: 2,
      stderr: expect.stringContaining('windlass dev'),
    });

    const dev = run('dev');
    let address: string;
    try {
      const printed = await watchOutput(dev)(/UI +(\S+)\nTemporal +(\S+)\n/);
      address = printed[2]!;
      expect((await fetch(printed[1]!)).status).toBe(200);
      expect((await run(detached)).exitCode).toBe(0);

      const client = await connect({ address, env: { ...env, WINDLASS_CONNECT_TIMEOUT: '60s' } });
      const waiting = await client.run(id);
      await awaitingApproval(waiting);
      expect((await run(`approve ${id}`)).exitCode).toBe(0);
      expect((await waiting.result()).outcome).toBe('succeeded');
      const onPublicQueue = await client.deploy({ manifests: [configMap('app')], name: id, namespace: id });
      expect((await onPublicQueue.result()).outcome).toBe('unchanged');
      await client.close();
    } finally {
      dev.kill('SIGINT');
    }
    expect((await dev).exitCode).toBe(0);
    expect(await isListening(address)).toBe(false);
  },
);
