// The two rows of `windlass serve`: a large plan in a browser, and many clients that follow runs.
import { createHash, randomBytes } from 'node:crypto';
import { setTimeout as sleep } from 'node:timers/promises';
import { connect, type Run, type Windlass } from '../../client/index.js';
import type { KubeObject } from '../../model/kubernetes/object.js';
import type { RunStatus } from '../../model/run/status.js';
import { launchChromium } from '../browser.js';
import { medianSeconds, sampled, type Scenario } from '../scenario.js';
import type { Testbed } from '../testbed.js';
import { WINDLASS } from '../tools.js';
import { apps } from '../workload.js';

const CLIENTS_OF_A_RUN = 10;
const READ_EVERY_MS = 1000;
const APPROVE_EVERY_MS = 1500;

const TOKEN = randomBytes(24).toString('hex');
const headers = { authorization: `Bearer ${TOKEN}` };
const SERVER = {
  tokens: [{ name: 'bench', sha256: createHash('sha256').update(TOKEN).digest('hex') }],
  grants: [{ to: ['token:bench'], may: ['view', 'approve'], namespaces: ['*'] }],
};

async function withNewWorker<T>(testbed: Testbed, work: (client: Windlass) => Promise<T>): Promise<T> {
  await testbed.startWorker();
  const client = await connect({ env: { ...testbed.env, WINDLASS_CONNECT_TIMEOUT: '60s' } });
  return work(client).finally(() => Promise.all([client.close(), testbed.stopServer()]));
}

async function waitingRun(
  testbed: Testbed,
  client: Windlass,
  manifests: KubeObject[],
): Promise<[Run, RunStatus]> {
  const namespace = await testbed.namespace();
  const run = await client.deploy({ manifests, name: 'bench', namespace, approval: {} });
  for await (const status of run.follow()) if (status.outcome === 'awaiting-approval') return [run, status];
  throw new Error(`${run.id} did not ask for approval`);
}

export const page: Scenario = {
  rounds: 5,
  run: (testbed, { rounds, scaled }) =>
    withNewWorker(testbed, async (client) => {
      const objects = apps(scaled(1000));
      const [run] = await waitingRun(testbed, client, objects);
      const browser = await launchChromium();
      /** Neither the server nor the tab has anything in its cache. */
      const open = async () => {
        const baseURL = await testbed.startServer(SERVER);
        const tab = await (await browser.newContext({ baseURL })).newPage();
        await tab.request.post('/v1/session', { headers });
        const sample = await testbed.measure(async () => {
          await tab.goto(`/runs/${run.id}`, { waitUntil: 'commit' });
          await tab.getByRole('button', { name: `${objects.length.toLocaleString('en')} create` }).waitFor();
          await tab.getByRole('button', { name: 'Approve' }).click({ trial: true });
        });
        await tab.context().close();
        return sample;
      };
      const timings = await sampled(rounds, { [WINDLASS.name]: open }).finally(() => browser.close());
      await run.cancel();
      const value = medianSeconds(timings[WINDLASS.name]);
      const figures = [{ label: 'Until it is drawn, and can be approved', value, unit: 's', most: 2 }];
      return [
        { name: 'page', title: `A plan of ${objects.length} objects opens in the page`, timings, figures },
      ];
    }),
};

/** Holds the run's stream to its end, and meanwhile reads its whole status. Resolves to the time of each read. */
async function follow(url: string, delayMs: number): Promise<number[]> {
  const times: number[] = [];
  let events: string | undefined;
  const reading = async (): Promise<void> => {
    for (await sleep(delayMs); events === undefined; await sleep(READ_EVERY_MS)) {
      const began = performance.now();
      const response = await fetch(url, { headers });
      const text = await response.text();
      if (!response.ok) throw new Error(`a status read was answered with ${text}`);
      times.push(performance.now() - began);
    }
  };
  const streaming = fetch(`${url}/events`, { headers }).then(
    async (stream) => (events = await stream.text()),
  );
  await Promise.all([streaming, reading()]);
  if (!/event: end\n[^]*"outcome":"succeeded"/.test(events ?? ''))
    throw new Error(`a stream ended with ${events?.slice(-300)}`);
  return times;
}

export const clients: Scenario = {
  rounds: 1,
  run: (testbed, { scaled }) =>
    withNewWorker(testbed, async (client) => {
      const waiting: [Run, RunStatus][] = [];
      while (waiting.length < scaled(20)) waiting.push(await waitingRun(testbed, client, apps(10)));
      const server = await testbed.startServer(SERVER);
      const urls = waiting.flatMap(([{ id }]) =>
        Array<string>(CLIENTS_OF_A_RUN).fill(`${server}/v1/runs/${id}`),
      );
      const approveInTurn = async (): Promise<void> => {
        // At first all of them wait, so that every client is there at once.
        await sleep(10 * READ_EVERY_MS);
        for (const [run, { planDigest }] of waiting) {
          await run.approve({ planDigest: planDigest ?? '' });
          await sleep(APPROVE_EVERY_MS);
        }
      };
      const following = urls.map((url) => follow(url, Math.random() * READ_EVERY_MS));
      const [reads] = await Promise.all([Promise.all(following), approveInTurn()]);
      const times = reads.flat().sort((a, b) => a - b);
      const at = (share: number) => ({
        value: times[Math.ceil(share * times.length) - 1] ?? NaN,
        unit: 'ms',
      });
      const figures = [
        { label: `The median of ${times.length} status reads`, ...at(0.5) },
        { label: 'Their 95th percentile', ...at(0.95), most: 200 },
        testbed.serverMemory(),
      ];
      return [
        {
          name: 'clients',
          title: `${urls.length} clients follow ${waiting.length} runs`,
          timings: {},
          figures,
        },
      ];
    }),
};
