import { spawn } from 'node:child_process';
import { once } from 'node:events';
import { type AddressInfo, createServer } from 'node:net';
import { setTimeout as sleep } from 'node:timers/promises';
import pLimit from 'p-limit';
import { connect } from '../../client/index.js';
import type { Scenario } from '../scenario.js';
import type { Testbed } from '../testbed.js';
import { WINDLASS } from '../tools.js';
import { configMap } from '../workload.js';

/** Two of the default intervals, so that each follower polls twice, whenever it was started. */
const IDLE_MS = 120_000;
const STARTS_AT_ONCE = 8;

/** A repository with a branch for each follower, so that no two ask the same question. */
async function repositoryWith(testbed: Testbed, branches: string[]): Promise<string> {
  const folder = testbed.folder({ 'app.json': JSON.stringify(configMap('app', 'followed')) });
  const identity = ['-c', 'user.name=Bench', '-c', 'user.email=bench@example.com'];
  const git = (...args: string[]) => testbed.run(['git', '-C', folder, ...identity, ...args]);
  await git('init', '--quiet');
  await git('add', '.');
  await git('commit', '--quiet', '--no-gpg-sign', '--message=App');
  for (const branch of branches) await git('branch', branch);
  return folder;
}

/** Git's own daemon, as a child of the benchmark: the server's work is not the worker's, but that of `git` is. */
async function serve(folder: string): Promise<{ url: string; connections(): number; close(): void }> {
  let connections = 0;
  const server = createServer({ pauseOnConnect: true }, (socket) => {
    connections++;
    const args = ['daemon', '--inetd', '--export-all', '--log-destination=none', `--base-path=${folder}`];
    const daemon = spawn('git', args, { stdio: [socket, socket, 'ignore'] });
    daemon.on('spawn', () => socket.destroy());
  });
  await once(server.listen(0, '127.0.0.1'), 'listening');
  const url = `git://127.0.0.1:${(server.address() as AddressInfo).port}/.git`;
  return { url, connections: () => connections, close: () => void server.close() };
}

export const followers: Scenario = {
  rounds: 1,
  crowds: true,
  async run(testbed, { scaled }) {
    const names = Array.from({ length: scaled(200) }, (_, index) => `followed-${index}`);
    const remote = await serve(await repositoryWith(testbed, names));
    await testbed.startWorker({ render: { gitRemotes: [remote.url] } });
    const client = await connect({ env: { ...testbed.env, WINDLASS_CONNECT_TIMEOUT: '60s' } });
    const follow = async (name: string): Promise<string> => {
      const git = { url: remote.url, ref: name, path: 'app.json' };
      const { id } = await client.followers.start({ git, name, namespace: name });
      const { phase, message } = await client.followers.settled(id);
      if (phase !== 'Synced') throw new Error(`${id} is ${phase}: ${message}`);
      return id;
    };
    try {
      const ids: string[] = [];
      const start = await testbed.measure(async () =>
        ids.push(...(await pLimit(STARTS_AT_ONCE).map(names, follow))),
      );
      let polls = 0;
      const { seconds, cpu } = await testbed.measure(async () => {
        const before = remote.connections();
        await sleep(IDLE_MS);
        polls = remote.connections() - before;
      });
      if (polls < 1.8 * names.length) throw new Error(`${names.length} followers polled only ${polls} times`);
      const share = (used = 0) => ({ value: (100 * used) / seconds, unit: '% of a core' });
      const figures = [
        { label: 'The worker with its git, once they are idle', ...share(cpu.worker), most: 10 },
        { label: 'Temporal, once they are idle', ...share(cpu.Temporal) },
        testbed.workerMemory(),
      ];
      for (const id of ids) await client.followers.stop(id);
      const title = `${names.length} followers, from nothing to Synced`;
      return [{ name: 'followers', title, timings: { [WINDLASS.name]: [start] }, figures }];
    } finally {
      remote.close();
      await client.close();
    }
  },
};
