// Faults of whole processes and their data. Each strikes while a write to a cluster is in flight.
import { mkdtempSync, readdirSync, renameSync } from 'node:fs';
import { join } from 'node:path';
import { setTimeout as sleep } from 'node:timers/promises';
import { sandboxFolder } from '../../../sandbox/sandbox.js';
import { rotateKeyFile } from '../../../store/key-file.js';
import type { Seen } from '../../support/proxy.js';
import { clientFor } from '../../support/windlass.js';
import type { Dice } from '../dice.js';
import type { Post } from '../world/workers.js';
import type { World } from '../world/world.js';
import { ambush, HOLDS, isWrite, type Strike } from './ambush.js';

/** Longer than an activity's heartbeat timeout, and than a workflow task's. */
const SILENCE_MS = 12_000;
const FULL_MS = 3000;

type Blow = (world: World, caught: { sender: Post; release: () => void }, dice: Dice) => Promise<unknown>;

/** The other worker may still be frozen, or starting. */
const midWrite =
  (blow: Blow, when = isWrite, holds = HOLDS): Strike =>
  async (world, dice) => {
    const caught = await ambush(world.posts, dice.pick(holds), when);
    await caught.sender.recovered;
    await blow(world, caught, dice);
  };

const kill: Blow = async (_, { sender, release }) => {
  await sender.worker.kill();
  release();
  sender.recovered = sender.replaceWorker();
};

const startsMigration = ({ write, method, body }: Seen) =>
  write && method === 'PATCH' && body.includes('"kind":"Job"');
/** A creation carries no UID, and no fence can stop one: see model/release/README.md. */
const changesObject = ({ write, body }: Seen) => write && /"(preconditions|metadata)":\{.*"uid":/.test(body);

export const killWorker = midWrite(kill);
export const killAtMigration = midWrite(kill, startsMigration, ['hold-reply']);

export const outliveWorker = midWrite(
  (world, { sender, release }, dice) =>
    kill(
      world,
      { sender, release: () => void (world.stalled = sleep(SILENCE_MS + 3000).then(release)) },
      dice,
    ),
  changesObject,
  ['hold'],
);

export const freezeWorker = midWrite(async (_, { sender, release }) => {
  sender.worker.freeze();
  release();
  sender.recovered = sleep(SILENCE_MS).then(sender.worker.thaw);
});

/**
 * One after the other, as in a rolling update, so that both builds share the queue for a while. The keys are then
 * rotated, and each worker takes that up when it is next killed.
 */
export const upgradeWorkers = midWrite(async (world, { sender, release }) => {
  for (const post of [sender, ...world.posts.filter((other) => other !== sender)]) {
    await post.worker.stop();
    release();
    await (post.recovered = post.replaceWorker());
  }
  world.client = await clientFor(sender.worker);
  await rotateKeyFile(join(world.home, 'keys.json'), 1);
}, startsMigration);

export const restartApiServer = midWrite(({ sandbox, apiServerTurn }, { release }, dice) =>
  apiServerTurn(async () => {
    const apiServer = dice.pick([sandbox.apiServers[0], ...sandbox.apiServers]);
    await apiServer.stop();
    release();
    await apiServer.start();
  }),
);

export const restartTemporal = midWrite(async ({ sandbox: { temporal } }, { release }) => {
  await temporal.stop();
  release();
  await temporal.start();
});

/** The database is kept aside, to be searched for secrets. */
export const wipeTemporal = midWrite(async ({ sandbox: { temporal }, home, losses }, { release }) => {
  await temporal.stop();
  losses.temporal++;
  const [from, to] = [sandboxFolder(home), mkdtempSync(join(home, 'lost-'))];
  for (const file of readdirSync(from))
    if (file.startsWith('temporal.db')) renameSync(join(from, file), join(to, file));
  release();
  await temporal.start();
});

export const fillStore = midWrite(async ({ store }, { release }) => {
  store.refuse();
  release();
  await sleep(FULL_MS);
  store.mend();
});

export const emptyStore = midWrite(async ({ store, losses }, { release }) => {
  store.empty();
  losses.store++;
  release();
});

export const killServer = midWrite(
  async ({ server }, { release }) => {
    await server.kill();
    release();
    await server.start();
  },
  (request) => request.write && request.path.includes('/namespaces/served/'),
);

export const killCommand: Strike = async ({ laptop }, dice) => {
  const { release } = await ambush([laptop], dice.pick(HOLDS), isWrite);
  await laptop.killCommand();
  release();
};

export const killEngine: Strike = async (world, dice) => {
  const { release } = await ambush([world.laptop], dice.pick(HOLDS), isWrite);
  if (!(await world.laptop.killEngine().finally(release))) await killEngine(world, dice);
};
