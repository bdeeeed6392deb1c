// `npm start`: a short tour of Windlass, on a sandbox of its own that leaves nothing behind.
import { appendFile, cp, mkdtemp, rm } from 'node:fs/promises';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { fileURLToPath } from 'node:url';
import { connect } from '../../activities/kubernetes/connect.js';
import { freePort, LOOPBACK } from '../../embedded/process/ports.js';
import { messageOf } from '../../model/failure.js';
import { sandboxDown, sandboxUp } from '../sandbox.js';
import { showPage } from './page.js';
import { DemoShell, announce, interactive } from './shell.js';

const examples = fileURLToPath(new URL('../../../examples', import.meta.url));

/** No container runs in the sandbox, so the broken version says how its pods behave. */
const CRASHING = `
      annotations:
        sandbox.windlass.dev/behavior: crash
        sandbox.windlass.dev/log: |
          starting api 2.0
          fatal: column "discount" of table "orders" does not exist`;

async function shop(shell: DemoShell): Promise<void> {
  announce('1. The Secret lacks a key that the API reads. The deploy stops before its first write.');
  const putBack = await shell.edit('k8s/database.yaml', [/^ +url: .*\n/m, '']);
  await shell.windlass(['deploy', 'prod'], 3);

  announce('2. With the key back, the plan waits for its approval, and then that plan is applied.');
  await putBack();
  await shell.windlass(['deploy', 'prod']);

  announce("3. Version 2.0 of the API crashes. The deploy fails in seconds, with the pod's log.");
  const edits = [
    await shell.edit('k8s/api.yaml', ['api:1.0', 'api:2.0'], ['labels: { app: api }', `$&${CRASHING}`]),
    await shell.edit('windlass.yaml', [/approval: .*/, 'failureGrace: 3s']),
  ];
  await shell.windlass(['deploy', 'prod'], 1);
  for (const undo of edits) await undo();

  announce('4. The cluster keeps the record of the release, from which the last good revision comes back.');
  await shell.windlass(['rollback', 'prod']);
  await shell.windlass(['history', 'prod']);
}

async function tenant(shell: DemoShell): Promise<void> {
  announce('5. A tenant is a workflow too. It gets an app and a database, and can be restored once deleted.');
  await shell.windlass(['deploy', '-f', 'platform.yaml', '--name', 'platform', '-n', 'platform']);
  await shell.windlass(['tenant', 'apply', '-f', 'acme.yaml']);
  await shell.windlass(['tenant', 'delete', 'acme', '-n', 'tenants']);
  await shell.windlass(['tenant', 'restore', 'acme', '-n', 'tenants']);
}

async function play(home: string): Promise<void> {
  for (const name of ['shop', 'tenants'])
    await cp(join(examples, name), join(home, name), { recursive: true });
  announce('Starting Temporal, a Kubernetes control plane and a worker. Only the node is simulated.');
  const worker = { config: join(home, 'tenants', 'worker.yaml') };
  const port = await freePort();
  await appendFile(worker.config, `pageUrl: http://${LOOPBACK}:${port}\n`);
  const { env, kubeconfig, uiUrl } = await sandboxUp({ home, clusters: 1, worker, attached: true });
  console.log(`Temporal UI: ${uiUrl}`);
  // Only in a namespace that exists can the API server try the first plan out.
  const cluster = await connect({ kubeconfig });
  await cluster.create({ apiVersion: 'v1', kind: 'Namespace', metadata: { name: 'shop' } });
  await shop(new DemoShell(join(home, 'shop'), env));
  await tenant(new DemoShell(join(home, 'tenants'), env));
  await showPage(new DemoShell(join(home, 'shop'), { ...env, WINDLASS_USER: 'ana' }), {
    env,
    port,
    temporalUiUrl: uiUrl,
  });
  if (!interactive) return;

  announce(`Every run is in the Temporal UI: ${uiUrl}`);
  console.log('To go on in another terminal:');
  for (const [name, value] of Object.entries(env)) console.log(`  export ${name}='${value}'`);
  console.log('Ctrl-C stops the sandbox and deletes it.');
  await new Promise(() => process.stdin.resume());
}

// The user's own settings would send the demo to their Temporal, their task queue or their store.
const KEPT = /^WINDLASS_(TOOL_|CACHE$|FETCH_TOOLS$|CONNECT_TIMEOUT$)/;
for (const name of Object.keys(process.env)) {
  if (/^(TEMPORAL|WINDLASS)_/.test(name) && !KEPT.test(name)) delete process.env[name];
}

const interrupt = new Promise((stop) =>
  ['SIGINT', 'SIGTERM', 'SIGHUP'].map((signal) => process.on(signal, stop)),
);
const home = await mkdtemp(join(tmpdir(), 'windlass-demo-'));
try {
  await Promise.race([interrupt, play(home)]);
} catch (error) {
  console.error(`The demo stopped: ${messageOf(error)}`);
  process.exitCode = 1;
}
await sandboxDown({ home });
await rm(home, { recursive: true, force: true });
process.exit();
