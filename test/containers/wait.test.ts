// The wait with its default settings, against a kubelet with its default back-off.
import { expect } from 'vitest';
import type { KubeObject } from '../../model/kubernetes/object.js';
import { eventually } from '../support/eventually.js';
import { deployment, job, pod, service } from '../support/objects.js';
import { kube } from '../support/sandbox.js';
import { finished, statusWhen, windlass } from '../support/windlass.js';
import { REAL, REGISTRY, SPARE_REGISTRIES } from '../../sandbox/real-node/names.js';
import { PROBED, SERVE, TO_SERVER, realRelease, running, test, why } from './support.js';

const server = (name: string, script: string) => deployment(name, running(script, { container: PROBED }));

const NEEDS_DATABASE = `nc -w 2 $DB_SERVICE_HOST 80 < /dev/null || { echo no database; exit 1; }; ${SERVE}`;
const startOf = (container: any): number => Date.parse(container.state.running.startedAt);

test('an app that exits until the database of its release is up is waited for', async () => {
  const release = realRelease();
  const database = server('db', `until [ -e /tmp/up ]; do sleep 1; done; ${SERVE}`);
  const run = await release.start([service('db', TO_SERVER), database, server('app', NEEDS_DATABASE)]);
  // Were the app alone, this crash would be its last.
  await eventually(async () => {
    const { restartCount, state } = await release.container('app');
    expect([restartCount, state.running]).toEqual([4, undefined]);
  }, 300_000);
  await release.kubectl('exec', 'deploy/db', '--', 'touch', '/tmp/up');
  const status = await finished(run);
  expect(status.outcome, why(status)).toBe('succeeded');
  expect(await release.container('app')).toMatchObject({ ready: true, restartCount: 5 });
});

test('a dependency outside the release that takes a minute is ridden out', async () => {
  const release = realRelease();
  const run = await release.start([service('db', TO_SERVER), server('app', NEEDS_DATABASE)]);
  const first = await eventually(async () => {
    const { startedAt } = (await release.container('app')).lastState.terminated;
    return Date.parse(startedAt) / 1000;
  }, 240_000);
  const script = `while [ $(date +%s) -lt ${first + 60} ]; do sleep 1; done; ${SERVE}`;
  await (await kube(REAL)).create(pod('db', running(script, { namespace: release.namespace })));
  const status = await finished(run);
  expect(status.outcome, why(status)).toBe('succeeded');
  const [app, database] = [await release.container('app'), await release.container('db')];
  expect(app.restartCount).toBeGreaterThanOrEqual(3);
  expect(startOf(app)).toBeGreaterThan(startOf(database));
});

/**
 * Deploys from a registry that answers as this script says, and says how many pulls failed. The script has
 * `$pull`, which counts from 1, the seconds since the first as `$age`, and `answer STATUS [HOST]`. Its pod runs before
 * the deploy starts, so that nothing depends on how fast the test is.
 */
async function deployFrom({ name, port }: (typeof SPARE_REGISTRIES)[number], script: string) {
  const release = realRelease();
  const respond = `
    read method path rest
    [ -n "$path" ] || exit
    while read header && [ \${#header} -gt 1 ]; do :; done
    answer() { printf 'HTTP/1.1 %s X\\r\\nLocation: http://%s\\r\\nContent-Length: 0\\r\\nConnection: close\\r\\n\\r\\n' $1 "$2$path"; exit; }
    now=$(date +%s)
    [ $((now - $(tail -n 1 /tmp/pulls))) -lt 9 ] || echo $now >> /tmp/pulls
    pull=$(($(wc -l < /tmp/pulls) - 1)) age=$((now - $(sed -n 2p /tmp/pulls)))
    ${script}
    answer 307 127.0.0.1:${REGISTRY.port}`;
  const container = { env: [{ name: 'RESPOND', value: respond }], readinessProbe: { tcpSocket: { port } } };
  const listen = `echo 0 > /tmp/pulls; exec nc -ll -p ${port} -e sh -c "$RESPOND"`;
  const registry = pod('registry', running(listen, { container, podSpec: { hostNetwork: true } }));
  await realRelease().install([registry]);
  const status = await release.deploy([
    deployment('app', running(SERVE, { image: `${name}/busybox:1`, container: PROBED })),
  ]);
  expect(status.outcome, why(status)).toBe('succeeded');
  const query = { apiVersion: 'v1', kind: 'Event', namespace: release.namespace };
  const events = await (await kube(REAL)).list({ ...query, fieldSelector: 'reason=Failed' });
  return { failed: events.find(({ message }) => message === 'Error: ErrImagePull')?.count };
}

test("a registry's passing error is ridden out", async () => {
  expect(await deployFrom(SPARE_REGISTRIES[0], '[ $pull -gt 3 ] || answer 503')).toEqual({ failed: 3 });
});

test('an image that is pushed late may take longer to pull than its grace', async () => {
  const [, registry] = SPARE_REGISTRIES;
  const script = `
    [ $pull -gt 1 ] || answer 404
    [ $age -gt 70 ] || { sleep 15; answer 307 127.0.0.1:${registry.port}; }`;
  expect(await deployFrom(registry, script)).toEqual({ failed: 1 });
});

const HOPELESS: [string, KubeObject, RegExp][] = [
  [
    'no such program',
    deployment('app', running('', { container: { command: ['absent'] } })),
    /executable file not found/,
  ],
  ['a script that calls no such program', server('app', 'absent'), /exit code 127/],
  [
    'an invalid image name',
    deployment('app', running(SERVE, { image: 'Capital:1' })),
    /invalid reference format/,
  ],
];

test.for(HOPELESS)("%s fails without waiting for the kubelet's back-off", async ([, app, message]) => {
  const release = realRelease({ skipPreflight: true });
  const status = await release.deploy([app, server('other', 'sleep inf')]);
  expect(status, why(status)).toMatchObject({
    outcome: 'failed',
    failures: [{ object: `Deployment/${release.namespace}/app`, message: expect.stringMatching(message) }],
  });
  // A crash that may pass is given four restarts.
  expect((await release.container('app')).restartCount).toBeLessThanOrEqual(2);
});

test('a Job with no such program fails before its backoffLimit', async () => {
  const overrides = { container: { command: ['absent'] }, spec: { backoffLimit: 6 } };
  const status = await realRelease().deploy([job('app', running('', overrides))]);
  expect(status, why(status)).toMatchObject({ outcome: 'failed', failures: [{ reason: 'StartError' }] });
});

test('a container that its liveness probe keeps killing fails as a crash loop', async () => {
  const release = realRelease();
  const container = { ...PROBED, livenessProbe: { tcpSocket: { port: 8080 } } };
  const status = await release.deploy([deployment('app', running('sleep inf', { container }))]);
  expect(status, why(status)).toMatchObject({
    outcome: 'failed',
    failures: [{ reason: 'CrashLoopBackOff' }],
  });
  expect((await release.container('app')).restartCount).toBeLessThanOrEqual(4);
});

test('a crash loop fails, and its cause and log are printed long before', async () => {
  const release = realRelease();
  const { name, namespace } = release.id;
  const input = JSON.stringify(server('app', 'echo out of luck; exit 3'));
  const cli = windlass(['deploy', '-f', '-', '--name', name, '-n', namespace, '--context', REAL], { input });
  let output = '';
  for (const stream of [cli.stdout, cli.stderr]) stream.on('data', (chunk) => (output += chunk));

  await eventually(() => expect(output).toMatch(/exit code 3.*out of luck/s), 240_000);
  expect((await release.container('app')).restartCount).toBeLessThanOrEqual(2);
  expect((await cli).exitCode, output).toBe(1);
  expect(output).toMatch(/CrashLoopBackOff/);
  // The fifth restart comes 150 s after the first crash.
  expect((await release.container('app')).restartCount).toBeOneOf([3, 4]);
});

test('an explicit failure grace ends a crash loop sooner', async () => {
  const release = realRelease({ failureGrace: '1s' });
  const status = await release.deploy([server('app', 'exit 1')]);
  expect(status, why(status)).toMatchObject({
    outcome: 'failed',
    failures: [{ reason: 'CrashLoopBackOff' }],
  });
  expect((await release.container('app')).restartCount).toBeLessThanOrEqual(2);
});

test('an upgrade to a container without a probe that dies within five seconds fails', async () => {
  const release = realRelease();
  await release.install([deployment('app', running('sleep inf'))]);
  const run = await release.start([deployment('app', running('sleep 3; echo out of luck; exit 1'))]);
  await statusWhen(run, ({ troubles }) => troubles?.length);
  const status = await finished(run);
  expect(status, why(status)).toMatchObject({
    outcome: 'failed',
    failures: [{ reason: 'CrashLoopBackOff', logs: 'out of luck' }],
  });
});

test('an unchanged deploy fails while its pod is broken', async () => {
  const release = realRelease();
  const script =
    '[ ! -e /state/broken ] || exit 1; httpd -p 8080; until [ -e /state/broken ]; do sleep 1; done; exit 1';
  const container = { ...PROBED, volumeMounts: [{ name: 'state', mountPath: '/state' }] };
  const podSpec = { volumes: [{ name: 'state', emptyDir: {} }] };
  const objects = [deployment('app', running(script, { container, podSpec }))];
  await release.install(objects);
  expect((await release.deploy(objects)).outcome).toBe('unchanged');

  // The container may end before its exec does.
  await release.kubectl('exec', 'deploy/app', '--', 'touch', '/state/broken').catch(() => undefined);
  await eventually(async () =>
    expect((await release.get('Deployment', 'app')).status.unavailableReplicas).toBe(1),
  );
  const status = await release.deploy(objects);
  expect(status, why(status)).toMatchObject({
    outcome: 'failed',
    failures: [{ reason: 'CrashLoopBackOff' }],
  });
});
