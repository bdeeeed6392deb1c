import { describe, expect, test } from 'vitest';
import { eventually } from '../../support/eventually.js';
import { deployment, job, secret } from '../../support/objects.js';
import { HOOK, newRelease, titlesOf } from '../../support/release.js';
import { scratchFolder } from '../../support/sandbox.js';
import { watchOutput } from '../../support/terminal.js';
import { clientFor, finished, statusWhen, windlass } from '../../support/windlass.js';

const behaving = (behavior: string | null) => ({
  metadata: { annotations: { 'sandbox.windlass.dev/behavior': behavior } },
});
const readinessProbe = { tcpSocket: { port: 80 } };

/** Changes what a release's one pod does, and not its Deployment. */
async function makePod(release: ReturnType<typeof newRelease>, behavior: string | null, selector: string) {
  const [pod] = await release.list('Pod', selector);
  await release.patch('Pod', pod!.metadata.name, behaving(behavior));
}

describe.concurrent('the wait', () => {
  test('watches a container without a readiness probe past the timeout, says why, and fails if it dies', async () => {
    const release = newRelease({ settle: '1h', timeout: '30s' });
    const run = await release.start([
      deployment('api'),
      deployment('web', { container: { readinessProbe } }),
    ]);
    const waiting = await statusWhen(run, ({ message }) => message.startsWith('Wait for'));
    expect(titlesOf(waiting).at(-1)).toBe(
      'Wait for Deployment/api, Deployment/web, and watch api for 1h, for want of a readiness probe',
    );
    const api = await eventually(async () => {
      expect((await release.get('Deployment', 'api')).status.availableReplicas).toBe(1);
      return (await release.list('Pod', 'app=api'))[0]!;
    });
    await release.patch('Pod', api.metadata.name, behaving('crash'));
    expect((await finished(run)).failures).toMatchObject([{ reason: 'CrashLoopBackOff' }]);
  });

  test('settles for 5 s by default, and not at all where there is a probe', async () => {
    const release = newRelease({ settle: undefined });
    expect(titlesOf(await release.install([deployment('api')]))).toContainEqual(
      expect.stringContaining('watch api for 5s'),
    );
    const probed = [deployment('api', { container: { readinessProbe } })];
    expect(titlesOf(await release.install(probed, { settle: '1h' }))).toContain('Wait for Deployment/api');
  });

  test('of an unchanged deploy fails while an object is unhealthy, ends when it recovers, and runs no hook', async () => {
    const release = newRelease();
    const objects = [job('migrate', { annotations: HOOK.pre }), deployment('api')];
    await release.install(objects);
    await makePod(release, 'crash', 'app=api');
    await eventually(async () =>
      expect((await release.get('Deployment', 'api')).status.availableReplicas).toBeUndefined(),
    );
    expect(await release.deploy(objects)).toMatchObject({
      outcome: 'failed',
      failures: [{ reason: 'CrashLoopBackOff' }],
    });

    const run = await release.start(objects, { failureGrace: '1h' });
    await statusWhen(run, (status) => titlesOf(status).at(-1)?.startsWith('Wait for what is unchanged'));
    await makePod(release, null, 'app=api');
    expect((await run.result()).outcome).toBe('unchanged');
    expect(await release.revisions()).toEqual(['deploy succeeded']);
  });

  test('prints the cause and the masked log of a crash while it goes on', async () => {
    const { namespace } = newRelease();
    const objects = [
      secret('db', { password: 'hunter2-hunter2' }),
      deployment('api', { behavior: 'crash', log: 'no database for hunter2-hunter2' }),
    ];
    const cwd = scratchFolder({ 'app.json': JSON.stringify(objects) });
    const command = windlass(
      [
        'deploy',
        '-f',
        'app.json',
        '--name',
        'app',
        '-n',
        namespace,
        '--id',
        namespace,
        '--failure-grace',
        '1h',
      ],
      { cwd },
    );
    await watchOutput(command)(/no database for/);
    await (await (await clientFor()).run(namespace)).cancel();
    const { stderr, exitCode } = await command;
    expect([exitCode, stderr]).toEqual([
      4,
      expect.stringMatching(/waiting +Deployment\/.*api .*exit code 1/),
    ]);
    expect(stderr).not.toContain('hunter2');
  });
});
