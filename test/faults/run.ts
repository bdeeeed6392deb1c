// `npm run test:faults -- --faults N --seed S`. See docs/faults.md.
import { randomInt } from 'node:crypto';
import { mkdtempSync, rmSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { setTimeout as sleep } from 'node:timers/promises';
import { parseArgs } from 'node:util';
import { ROUND } from './faults.js';
import { Rounds } from './round.js';
import { startWorld } from './world.js';

const ROUND_DEADLINE_MS = 480_000;

const { values } = parseArgs({ options: { faults: { type: 'string' }, seed: { type: 'string' } } });
const { faults = String(ROUND.length), seed = String(randomInt(1_000_000)) } = values;
if (!/^[1-9]\d*$/.test(faults)) {
  console.error(`--faults is "${faults}": expected a whole number from 1`);
  process.exit(2);
}

const home = mkdtempSync(join(tmpdir(), 'windlass-faults-'));
const stops: (() => Promise<unknown>)[] = [];
const failing = (message: string) => () => Promise.reject(new Error(message));

async function play(): Promise<void> {
  const started = Date.now();
  const world = await startWorld(home, stops);
  const rounds = new Rounds(world, seed);
  let played = 0;
  while (rounds.struck.total < Number(faults)) {
    const late = sleep(ROUND_DEADLINE_MS).then(failing('the round does not come to rest'));
    await Promise.race([rounds.play(Number(faults) - rounds.struck.total), late]);
    console.log(`Round ${++played} kept every guarantee.`);
  }
  const seconds = Math.round((Date.now() - started) / 1000);
  console.log(`\n${rounds.struck.total} faults in ${seconds} s, with seed ${seed}:\n${rounds.struck}`);
  console.log(
    `\n${world.outcomes.total} operations, with ${world.witness.migrations.size} migrations:\n${world.outcomes}`,
  );
}

console.log(`Seed ${seed}`);
const interrupt = new Promise((stop) => ['SIGINT', 'SIGTERM'].map((signal) => process.on(signal, stop)));
const crash = new Promise((_, fail) => process.on('unhandledRejection', fail));
try {
  await Promise.race([play(), crash, interrupt.then(failing('interrupted'))]);
} catch (error) {
  console.error(error, `\nFailed with seed ${seed}. The logs and Temporal's database are kept in ${home}`);
  process.exitCode = 1;
}
for (const stop of stops.reverse()) await stop().catch(() => undefined);
if (!process.exitCode) rmSync(home, { recursive: true, force: true });
process.exit();
