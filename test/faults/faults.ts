import { setTimeout as sleep } from 'node:timers/promises';
import { eventually } from '../support/eventually.js';
import type { Fault, Seen } from '../support/proxy.js';
import type { Dice } from './dice.js';
import type { Post, World } from './world.js';

/** Longer than an activity's heartbeat timeout, and than a workflow task's. */
const FREEZE_MS = 12_000;
/** After a death, all work may rest until a timeout has passed. */
const AMBUSH_MS = 20_000;

const isWrite = (request: Seen) => request.write;
const startsMigration = ({ write, method, body }: Seen) =>
  write && method === 'PATCH' && body.includes('"kind":"Job"');
const isAny = () => true;

/** Breaks the next fitting request of either worker. Undefined when none comes. */
async function ambush({ posts }: World, fault: Fault, when: (request: Seen) => boolean) {
  let sprung = false;
  const once = (request: Seen) => !sprung && (sprung = when(request));
  const traps = posts.map((post) => ({ post, injection: post.proxy.inject(fault, once) }));
  const release = () => traps.forEach(({ injection }) => injection.release());
  const hits = traps.map(({ post, injection }) => injection.hit.then(() => post));
  const post = await Promise.race([...hits, sleep(AMBUSH_MS, undefined)]);
  if (post) return { post, release };
  release();
}

/** Resolves to whether the fault struck. */
type Strike = (world: World, dice: Dice) => Promise<boolean>;

type Blow = (post: Post, release: () => void, world: World) => Promise<unknown>;

const onRequest =
  (fault: (dice: Dice) => Fault, only?: typeof isWrite): Strike =>
  async (world, dice) => {
    const caught = await ambush(world, fault(dice), only ?? dice.pick([isWrite, isAny]));
    caught?.release();
    return caught !== undefined;
  };

/** Strikes while a worker has a write in flight: before the API server has seen it, or before the worker hears back. */
const midWrite =
  (strike: Blow, when = isWrite, holds: Fault[] = ['hold', 'hold-reply']): Strike =>
  async (world, dice) => {
    await Promise.all(world.posts.map(({ recovered }) => recovered));
    const caught = await ambush(world, dice.pick(holds), when);
    if (caught) await strike(caught.post, caught.release, world);
    return caught !== undefined;
  };

const kill: Blow = async (post, release) => {
  await post.worker.kill();
  release();
  post.recovered = post.replaceWorker();
};

export const FAULTS = {
  'worker killed': midWrite(kill),
  // Chance alone seldom finds this moment.
  'worker killed as its migration starts': midWrite(kill, startsMigration, ['hold-reply']),
  'worker frozen': midWrite(async (post, release) => {
    post.worker.freeze();
    release();
    post.recovered = sleep(FREEZE_MS).then(post.worker.thaw);
  }),
  'Temporal restarted': midWrite(async (_post, release, { sandbox: { temporal } }) => {
    await temporal.stop();
    release();
    await temporal.start();
  }),
  'API server restarted': midWrite(async (_post, release, { sandbox: { apiServers } }) => {
    await apiServers[0]!.stop();
    release();
    await apiServers[0]!.start();
  }),
  'answered 429': onRequest((dice) => ({ status: 429, retryAfter: dice.pick([undefined, 1]) })),
  'answered 5xx': onRequest((dice) => ({ status: dice.pick([500, 502, 503, 504]) })),
  'connection dropped': onRequest((dice) => dice.pick(['drop', 'cut-reply'] as const)),
  'reply to a write lost': onRequest(() => 'lose-reply', isWrite),
  'watches expired': ({ posts }) =>
    eventually(() => {
      if (!posts.some(({ proxy }) => proxy.openWatches() > 0)) throw new Error('no watch is open');
      for (const { proxy } of posts) proxy.endWatches('expire');
      return true;
    }, AMBUSH_MS).catch(() => false),
} satisfies Record<string, Strike>;

export type FaultName = keyof typeof FAULTS;

const ON_REQUESTS: FaultName[] = [
  'answered 429',
  'answered 5xx',
  'connection dropped',
  'reply to a write lost',
];

/** The faults of one round: each once, and more of those that pass in a moment. */
export const ROUND: FaultName[] = [
  ...(Object.keys(FAULTS) as FaultName[]),
  ...ON_REQUESTS,
  ...ON_REQUESTS,
  'reply to a write lost',
  'watches expired',
];
