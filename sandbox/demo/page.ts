import { setTimeout as sleep } from 'node:timers/promises';
import colors from 'picocolors';
import type { RunView } from '../../model/api/runs.js';
import { describeChanges } from '../../model/run/summary.js';
import { type LocalOptions, startLocalServer } from '../../server/local.js';
import { announce, type DemoShell } from './shell.js';

const RUN = 'shop-2.1';

/** Leaves a run of the shop waiting, and prints the link by which the user can approve it. */
export async function showPage(shell: DemoShell, options: Omit<LocalOptions, 'user'>): Promise<void> {
  announce(
    '6. Ana has mended the crash. Her run waits for you on the page, which shows what it would change.',
  );
  const server = await startLocalServer({ ...options, user: 'you' });
  await shell.edit('k8s/api.yaml', ['api:1.0', 'api:2.1'], ['replicas: 2', 'replicas: 3']);
  await shell.edit('k8s/web.yaml', [/\{ name: web \}(?=\ndata| \}\])/g, '{ name: web-2 }'], ['EUR', 'CHF']);
  await shell.windlass([
    'deploy',
    'prod',
    '--detach',
    '--id',
    RUN,
    '--message',
    'Discounts again, now with their column',
  ]);

  const login = await fetch(server.loginLink(), { redirect: 'manual' });
  const headers = { cookie: login.headers.getSetCookie().join().split(';')[0] ?? '' };
  const read = async (): Promise<RunView> =>
    (await fetch(`${server.url}/v1/runs/${RUN}`, { headers })).json() as Promise<RunView>;
  let run = await read();
  for (; run.outcome === 'running'; run = await read()) await sleep(200);
  if (!run.you?.mayApprove) throw new Error(`${RUN} is not waiting for approval: ${JSON.stringify(run)}`);

  console.log(
    `\nWaiting for you: ${describeChanges(run.counts.changes)}. This link logs you in, and works once:`,
  );
  console.log(`  ${colors.bold(server.loginLink())}`);
}
