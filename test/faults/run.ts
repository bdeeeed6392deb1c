// `npm run test:faults -- --faults N --seeds S,T`. See docs/faults.md.
import { fork } from 'node:child_process';
import { randomInt } from 'node:crypto';
import { once } from 'node:events';
import { parseArgs } from 'node:util';
import { ROUND } from './faults/faults.js';
import type { Figures } from './seed.js';
import { Tally } from './tally.js';

const { values } = parseArgs({ options: { faults: { type: 'string' }, seeds: { type: 'string' } } });
const { faults = String(ROUND.length + 1), seeds = String(randomInt(1_000_000)) } = values;
if (!/^[1-9]\d*$/.test(faults)) {
  console.error(`--faults is "${faults}": expected a whole number from 1`);
  process.exit(2);
}

const [struck, outcomes] = [new Tally(), new Tally()];
const rows = ['| Seed | Faults | Operations | Of them lost | Migrations | Time |', `|${' --- |'.repeat(6)}`];
const sum = (counts: Figures['struck']) => counts.reduce((total, [, count]) => total + count, 0);

function record(seed: string, figures: Figures): void {
  for (const [what, count] of figures.struck) struck.add(what, count);
  for (const [what, count] of figures.outcomes) outcomes.add(what, count);
  const lost = figures.outcomes.filter(([what]) => what.startsWith('lost'));
  const counts = [figures.struck, figures.outcomes, lost].map(sum);
  rows.push(`| ${[seed, ...counts, figures.migrations, `${figures.seconds} s`].join(' | ')} |`);
}

const interrupt = new AbortController();
for (const signal of ['SIGINT', 'SIGTERM', 'SIGHUP']) process.on(signal, () => interrupt.abort());

for (const seed of seeds.split(',')) {
  if (interrupt.signal.aborted) break;
  // In a process group of its own, so that what it was starting as it failed or was killed ends with it.
  const child = fork(new URL('seed.js', import.meta.url), [seed, faults], { detached: true });
  interrupt.signal.onabort = () => child.kill();
  const [exitCode] = await once(
    child.on('message', (figures: Figures) => record(seed, figures)),
    'close',
  );
  try {
    process.kill(-child.pid!, 'SIGKILL');
  } catch {
    // Nothing was left.
  }
  if (exitCode === 0) continue;
  rows.push(`| ${seed} | failed |`);
  process.exitCode = 1;
}
console.log(
  `\n${struck.total} faults:\n${struck}\n\n${outcomes.total} operations:\n${outcomes}\n\n${rows.join('\n')}`,
);
