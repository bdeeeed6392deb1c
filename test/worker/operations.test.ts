import { createHmac } from 'node:crypto';
import { existsSync, mkdirSync, readFileSync, utimesSync, writeFileSync } from 'node:fs';
import { type IncomingHttpHeaders, createServer } from 'node:http';
import { join } from 'node:path';
import { text } from 'node:stream/consumers';
import { afterAll, beforeAll, expect, onTestFinished, test } from 'vitest';
import { parse } from 'yaml';
import { listen } from '../../embedded/process/ports.js';
import { eventually } from '../support/eventually.js';
import { configMap, deployment, secret } from '../support/objects.js';
import { newRelease } from '../support/release.js';
import { freshNamespace, kube, sandbox, scratchFolder, uniqueName } from '../support/sandbox.js';
import { awaitingApproval, deploy, finished, linkFor, startDeploy, windlass } from '../support/windlass.js';
import { type TestWorker, logged, startTestWorker } from '../support/worker.js';

const SECRET = 'the-secret-of-the-webhook';
const calls: { headers: IncomingHttpHeaders; text: string; body: any }[] = [];
const callsFor = (id: string) => calls.filter(({ body }) => body.id === id);

/** Turns away the first call for a `flaky` release, and every call for a `down` one. */
const webhook = createServer(async (request, response) => {
  const received = await text(request);
  const body = JSON.parse(received);
  calls.push({ headers: request.headers, text: received, body });
  const name: string = body.release?.name ?? '';
  const failing = name.startsWith('down') || (name.startsWith('flaky') && callsFor(body.id).length === 1);
  response.writeHead(failing ? 503 : 204).end();
});
let worker: TestWorker;
const holder = uniqueName('holder');

beforeAll(async () => {
  // With a retention of one second, only an open run keeps an upload until its own run starts.
  const { workflow } = (await linkFor()).temporal;
  await workflow.start('inspectRelease', { workflowId: holder, taskQueue: holder });
  await eventually(async () => expect((await workflow.count(`WorkflowId = '${holder}'`)).count).toBe(1));
  const notifications = {
    url: `http://127.0.0.1:${await listen(webhook)}/private-path`,
    secretFile: join(scratchFolder({ secret: `${SECRET}\n` }), 'secret'),
    uiUrl: 'https://ui.example/',
  };
  const store = { retention: '1s', sweepEvery: '1s' };
  worker = await startTestWorker({
    config: {
      http: { listen: '127.0.0.1:0' },
      pageUrl: 'https://windlass.example/',
      notifications,
      store,
      shutdownGrace: '3m',
    },
  });
});

afterAll(async () => {
  await worker?.kill();
  webhook.close();
  await (await linkFor()).temporal.workflow.getHandle(holder).terminate();
});

const page = (path: string) =>
  fetch(`http://${logged(worker, 'serving health and metrics')[0]!.address}${path}`);

test.concurrent(
  'the webhook is told of the approval and of the outcome, signed, and again if it fails',
  async () => {
    const run = await startDeploy([configMap('settings')], {
      worker,
      namespace: await freshNamespace('flaky'),
      approval: {},
    });
    const { planDigest } = await awaitingApproval(run);
    await eventually(() => expect(callsFor(run.id).length).toBeGreaterThan(1));
    await run.approve({ planDigest, by: 'ada' });
    await finished(run);
    const ofEvent = (event: string) => callsFor(run.id).filter(({ body }) => body.event === event);
    await eventually(() => expect(ofEvent('outcome')).not.toEqual([]));
    const told = [...ofEvent('awaiting-approval').slice(0, 2), ofEvent('outcome')[0]!];

    const url = `https://windlass.example/runs/${run.id}`;
    const temporalUrl = `https://ui.example/namespaces/default/workflows/${encodeURIComponent(run.id)}/${run.runId}/history`;
    const waiting = { version: 1, event: 'awaiting-approval', url, planDigest, approval: { missing: 1 } };
    expect(told.map(({ body }) => body)).toMatchObject([
      waiting,
      waiting,
      { event: 'outcome', outcome: 'succeeded', url, temporalUrl },
    ]);
    const ids = told.map(({ headers, text }) => {
      const signed = `${headers['webhook-id']}.${headers['webhook-timestamp']}.${text}`;
      expect(headers['webhook-signature']).toBe(
        `v1,${createHmac('sha256', SECRET).update(signed).digest('base64')}`,
      );
      return headers['webhook-id'];
    });
    expect([ids[0] === ids[1], ids[1] === ids[2]]).toEqual([true, false]);
  },
);

test.concurrent('the Temporal UI shows what a run waits for, and afterwards how it ended', async () => {
  const release = newRelease({ worker });
  const objects = (replicas: number, text: string) => [
    deployment('api', { replicas }),
    configMap('settings', { text }),
    secret('login', { password: `${text}-password` }),
  ];
  await release.install([...objects(2, 'first'), configMap('old')]);
  const run = await release.start(objects(0, 'second'), { approval: {}, prune: true });
  const { planDigest, clusters } = await awaitingApproval(run);
  const handle = (await linkFor(worker)).temporal.workflow.getHandle(run.id);
  const details = async () =>
    (await handle.query<{ currentDetails: string }>('__temporal_workflow_metadata')).currentDetails;

  expect((await details()).replaceAll(`${release.namespace}/`, '')).toBe(
    [
      '**Wait for approval**\n',
      `${clusters[0]!.cluster}: 3 to update, 1 to delete\n`,
      '- delete ConfigMap/old',
      '- update Deployment/api (spec.replicas: 2 → 0)',
      '- update ConfigMap/settings (data.text)',
      '- update Secret/login (data.password)\n',
      `[Read the whole plan, and approve or reject it](https://windlass.example/runs/${run.id})\n`,
      'It takes 1 approval. In a terminal:\n',
      `    windlass status ${run.id}`,
      `    windlass approve ${run.id} --digest ${planDigest}`,
      `    windlass reject ${run.id} --digest ${planDigest}\n`,
      `Plan \`${planDigest}\``,
    ].join('\n'),
  );

  await run.reject({ planDigest, by: 'ada', comment: '[no](https://example.com)' });
  expect(Object.keys(await handle.result()).slice(0, 2)).toEqual(['outcome', 'message']);
  const ended = await details();
  expect(ended.split('\n')[0]).toBe('**Outcome: rejected.** Rejected by ada: \\[no\\](https://example.com)');
  expect(ended).not.toContain('windlass approve');
});

test.concurrent('the webhook is told of a run that fails before it has a plan', async () => {
  const run = await startDeploy([configMap('settings')], { worker, targets: ['unknown'] });
  await expect(run.result()).rejects.toMatchObject({ type: 'InvalidInput' });
  await eventually(() => expect(callsFor(run.id)).toMatchObject([{ body: { outcome: 'failed' } }]));
});

test.concurrent('a webhook that is down does not fail a deploy, and its path is never logged', async () => {
  const { id, outcome } = await deploy([configMap('settings')], {
    worker,
    namespace: await freshNamespace('down'),
  });
  expect(outcome).toBe('succeeded');
  await eventually(() => expect(callsFor(id).length).toBeGreaterThan(1));
  const runId = callsFor(id)[0]!.headers['webhook-id'];
  const failures = logged(worker, 'Activity failed').filter((line) => line.runId === runId);
  expect(failures[0]).toMatchObject({
    level: 'warn',
    workflowId: expect.stringContaining('notification'),
    error: { type: 'Unreachable', message: expect.stringContaining('the webhook at 127.0.0.1') },
  });
  expect(worker.logs()).not.toMatch(/private-path|taskToken/);
});

test.concurrent('a caller cannot have a notification signed for a run of its choosing', async () => {
  const { temporal, taskQueue } = await linkFor(worker);
  const args = [{ event: 'outcome', status: { id: 'theirs', outcome: 'succeeded', clusters: [] } }];
  const sending = temporal.workflow.execute('notification', {
    workflowId: uniqueName('own'),
    taskQueue,
    args,
  });
  await expect(sending).rejects.toMatchObject({ cause: { cause: { type: 'PolicyDenied' } } });
  expect(callsFor('theirs')).toEqual([]);
});

test.concurrent('metrics count runs by outcome, phases and findings, beside those of the SDK', async () => {
  const container = { envFrom: [{ secretRef: { name: 'absent' } }] };
  const { findings } = await deploy([deployment('api', { container })], {
    worker,
    namespace: await freshNamespace(),
  });
  await eventually(async () => {
    const metrics = await (await page('/metrics')).text();
    expect(metrics).toContain('\nwindlass_runs_total{type="deploy",outcome="blocked"} ');
    expect(metrics).toContain(`\nwindlass_findings_total{check="${findings[0]!.check}",severity="block"} `);
    expect(metrics).toMatch(/^windlass_phase_duration_seconds_count\{phase="\w+"\} [1-9]/m);
    expect(metrics).toMatch(/^temporal_workflow_completed\w*\{/m);
  });
});

test.concurrent('a worker removes old artifacts, but none that an open run may need', async () => {
  const run = await startDeploy([configMap('settings')], {
    worker,
    namespace: await freshNamespace(),
    approval: {},
  });
  const { planDigest } = await awaitingApproval(run);
  // Two sweeps in turn, so that the run's own artifacts are past the retention at the second.
  for (const name of ['old', 'older']) {
    const file = join(worker.home, 'store/uploads', name);
    mkdirSync(join(file, '..'), { recursive: true });
    writeFileSync(file, '');
    utimesSync(file, 0, 0);
    await eventually(() => expect(existsSync(file)).toBe(false));
  }
  await run.approve({ planDigest, by: 'ada' });
  expect((await finished(run)).outcome).toBe('succeeded');
});

test.concurrent.for([
  ['clusters: {eu: {}}', /clusters\.eu\.context: the kubeconfig has no context "eu"/],
  ['clusters: {eu: {inCluster: true}}', /clusters\.eu\.inCluster: this worker is not in a pod/],
  [
    'notifications: {url: "http://127.0.0.1", uiUrl: "http://ui", secretFile: absent}',
    /notifications\.secretFile: ENOENT/,
  ],
] as const)(
  'the configuration %s stops a worker at start, with the key and the cause',
  async ([line, words]) => {
    const cwd = scratchFolder({ 'worker.yaml': `version: 1\n${line}\n` });
    const run = await windlass(['worker', '--config', 'worker.yaml'], {
      cwd,
      env: { WINDLASS_TASK_QUEUE: uniqueName('unused'), KUBERNETES_SERVICE_HOST: undefined },
    });
    expect(run).toMatchObject({ exitCode: 2, stderr: expect.stringMatching(words) });
  },
);

/** Starts a deploy whose pod is never ready, and returns once the worker has begun to wait for it. */
async function stuckDeploy(on: TestWorker) {
  const namespace = await freshNamespace();
  const run = await startDeploy([deployment('api', { behavior: 'never-ready' })], { worker: on, namespace });
  const handle = (await linkFor()).temporal.workflow.getHandle(run.id);
  const waiting = async () =>
    (await handle.describe()).raw.pendingActivities?.find(
      ({ activityType }) => activityType?.name === 'awaitStep',
    );
  await eventually(async () => expect((await waiting())?.lastHeartbeatTime).toBeTruthy());
  return { run, namespace, waiting };
}

test('on SIGTERM a worker turns unready, ends its activities within the grace, and leaves the rest to others', async () => {
  const { run, namespace } = await stuckDeploy(worker);
  await eventually(async () => expect((await page('/readyz')).status).toBe(200));
  const exited = worker.stop();
  await eventually(async () => expect(await (await page('/readyz')).text()).toBe('stopping\n'));
  const template = { metadata: { annotations: { 'sandbox.windlass.dev/behavior': null } } };
  const ref = { apiVersion: 'apps/v1', kind: 'Deployment', metadata: { namespace, name: 'api' } };
  await (await kube()).patch(ref, { spec: { template } }, { type: 'merge' });
  expect(await exited).toBe(0);

  const hasty = await startTestWorker({
    taskQueue: worker.taskQueue,
    home: worker.home,
    config: { shutdownGrace: '0s' },
  });
  onTestFinished(hasty.kill);
  expect((await finished(run)).outcome).toBe('succeeded');

  const { waiting } = await stuckDeploy(hasty);
  expect(await hasty.stop()).toBe(0);
  await eventually(async () => expect((await waiting())?.attempt).toBeGreaterThan(1));
});

test('SIGTERM while a credential plugin runs is still a graceful stop', async () => {
  const folder = scratchFolder();
  const [kubeconfig, started, released] = ['kubeconfig', 'started', 'released'].map((name) =>
    join(folder, name),
  );
  const held = `touch ${started}; while [ -d ${folder} ] && [ ! -e ${released} ]; do sleep 0.1; done; exit 1`;
  const exec = { apiVersion: 'client.authentication.k8s.io/v1', command: 'sh', args: ['-c', held] };
  const config = parse(readFileSync(sandbox().kubeconfig, 'utf8'));
  for (const entry of config.users) entry.user = { exec };
  writeFileSync(kubeconfig, JSON.stringify(config));
  const busy = await startTestWorker({ env: { KUBECONFIG: kubeconfig } });
  onTestFinished(busy.kill);
  const workflowId = uniqueName('held');
  const handle = await (
    await linkFor()
  ).temporal.workflow.start('inspectRelease', {
    ...{ workflowId, taskQueue: busy.taskQueue },
    args: [{ name: workflowId, namespace: 'default' }],
  });
  onTestFinished(async () => void (await Promise.allSettled([handle.terminate()])));
  await eventually(() => expect(existsSync(started)).toBe(true));

  let exitCode: number | null | undefined;
  const exited = busy.stop().then((code) => (exitCode = code));
  await eventually(() => expect(exitCode !== undefined || busy.logs().includes('STOPPING')).toBe(true));
  writeFileSync(released, '');
  expect(await exited).toBe(0);
});
