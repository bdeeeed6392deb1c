import { availableParallelism, cpus, totalmem } from 'node:os';
import { fileURLToPath } from 'node:url';
import { Argument, Command, InvalidArgumentError } from 'commander';
import { findTool } from '../embedded/tools/find.js';
import { messageOf } from '../model/failure.js';
import { mergeResults, readResults, tablesOf, writeReport } from './report.js';
import type { RecordedResult, Scenario } from './scenario.js';
import { argoCd, blocked, boutique } from './rows/bundles.js';
import { containers, delayed, embedded, reads, warm } from './rows/embedded.js';
import { followers } from './rows/followers.js';
import { large } from './rows/large.js';
import { help, lastPod } from './rows/latency.js';
import { objects, untuned } from './rows/objects.js';
import { clients, page } from './rows/page.js';
import { releases } from './rows/releases.js';
import { scan } from './rows/scan.js';
import { stack } from './rows/stack.js';
import { tenants } from './rows/tenants.js';
import { Testbed } from './testbed.js';
import { helm, kubectl, WINDLASS } from './tools.js';
import { apps, workloadOf } from './workload.js';

const SCENARIOS: Record<string, Scenario> = {
  embedded,
  warm,
  delayed,
  containers,
  reads,
  objects,
  'online-boutique': boutique,
  'argo-cd': argoCd,
  blocked,
  'last-pod': lastPod,
  help,
  releases,
  stack,
  large,
  tenants,
  followers,
  page,
  clients,
  untuned,
  // Last, because it freezes the controllers.
  scan,
};
const RESULTS = fileURLToPath(new URL('../../bench/results.json', import.meta.url));

function positive(text: string): number {
  if (!(Number(text) > 0)) throw new InvalidArgumentError('expected a number above 0');
  return Number(text);
}

const command = new Command('npm run bench --')
  .addArgument(new Argument('[rows...]', 'default: all').choices(Object.keys(SCENARIOS)))
  .option('--rounds <count>', 'default: from 1 to 9, by how long the row takes', positive)
  .option('--scale <factor>', 'multiplies the counts of objects, releases, tenants and nodes', positive, 1)
  .option('--results <file>', 'where results are merged; default: bench/results.json, at full scale only')
  .option('--report', 'rewrite the figures of docs/performance.md; without rows, measure nothing')
  .parse();
const { rounds, scale, results, report } = command.opts<{
  rounds?: number;
  scale: number;
  results?: string;
  report?: boolean;
}>();

/** Fills each tool's caches and lets the worker compile its code, as any day's first deploy does. Names the versions. */
async function prepare(testbed: Testbed): Promise<string> {
  await testbed.start();
  await testbed.startWorker();
  const workload = workloadOf(testbed, apps(Math.ceil(20 * Math.min(1, scale))));
  for (const tool of [WINDLASS, WINDLASS, await helm(), await kubectl()])
    await testbed.run(tool.deploy(workload, await testbed.namespace()));
  const helmVersion = await testbed.run([await findTool('helm'), 'version', '--template', '{{.Version}}']);
  const temporal = /Server ([\d.]+)/.exec(await testbed.run([await findTool('temporal'), '--version']))?.[1];
  const hardware = `${availableParallelism()} cores of ${cpus()[0]?.model.trim()}, ${Math.round(totalmem() / 2 ** 30)} GiB`;
  return `${hardware}; Node ${process.version}, Kubernetes ${(await testbed.cluster.version()).gitVersion}, Temporal ${temporal}, Helm ${helmVersion}`;
}

// With it, every Node process parses a certificate bundle before it starts, which nothing on loopback needs.
delete process.env.NODE_EXTRA_CA_CERTS;

let testbed: Testbed | undefined;
let machine = '';
for (const signal of ['SIGINT', 'SIGTERM'])
  process.once(signal, () => void Promise.resolve(testbed?.stop()).finally(() => process.exit(130)));

const chosen = command.args.length > 0 || report ? command.args : Object.keys(SCENARIOS);
for (const [name, scenario] of Object.entries(SCENARIOS).filter(([key]) => chosen.includes(key))) {
  try {
    console.error(`${name}...`);
    if (!testbed) machine = await prepare((testbed = new Testbed()));
    const scaled = (count: number) => Math.ceil(count * scale);
    const rows = await scenario.run(testbed, { rounds: rounds ?? scenario.rounds, scaled });
    const recorded = rows.map((row): RecordedResult => ({
      ...row,
      date: new Date().toISOString().slice(0, 10),
      machine,
      scale,
    }));
    console.log(tablesOf(recorded));
    if (results ?? scale === 1) mergeResults(results ?? RESULTS, { [name]: recorded });
  } catch (error) {
    console.error(`${name} failed: ${messageOf(error)}`);
    process.exitCode = 1;
  }
  if (!machine || (scenario.crowds && scale >= 0.5)) testbed = void (await testbed?.stop());
}
await testbed?.stop();

if (report) {
  const all = readResults(results ?? RESULTS);
  await writeReport(Object.keys(SCENARIOS).flatMap((name) => all[name] ?? []));
}
