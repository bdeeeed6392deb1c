import { describe, expect, test } from 'vitest';
import { eventually } from '../../support/eventually.js';
import { configMap, job, pod, secret } from '../../support/objects.js';
import { newRelease } from '../../support/release.js';
import { chartFiles } from '../../support/render.js';
import { kube, scratchFolder } from '../../support/sandbox.js';
import { clientFor, finished, linkFor, windlass } from '../../support/windlass.js';

const asTest = (more = {}) => ({ annotations: { 'helm.sh/hook': 'test', ...more } });
const check = (name: string, more = {}) =>
  pod(name, { ...asTest(), podSpec: { restartPolicy: 'Never' }, ...more });
const outcomesOf = ({ clusters }: { clusters: { tests: { object: string; outcome: string }[] }[] }) =>
  clusters[0]!.tests.map(({ object, outcome }) => `${object.split('/').at(-1)} ${outcome}`);

describe.concurrent('windlass test', () => {
  test('runs the hooks anew each time, shows masked logs, leaves no revision, and a destroy clears them', async () => {
    const release = newRelease();
    const needy = { container: { envFrom: [{ configMapRef: { name: 'z-input' } }] } };
    await release.install([
      secret('db', { password: 'hunter22-x' }),
      configMap('z-input', {}, asTest({ 'helm.sh/hook-delete-policy': 'hook-succeeded' })),
      check('reads', needy),
      job('b-job', {
        ...asTest({ 'helm.sh/hook': 'Test-Success', 'helm.sh/hook-weight': '1' }),
        log: 'logged in with hunter22-x',
      }),
    ]);
    expect(await release.list('Pod')).toEqual([]);
    const { exitCode, stdout } = await windlass(['test', '--name', 'app', '-n', release.namespace]);
    expect([exitCode, stdout]).toEqual([
      0,
      expect.stringMatching(/passed +Pod.*reads\n[^]*passed +Job[^]*logged in with \(hidden\)\n2 of 2/),
    ]);
    expect(await release.get('ConfigMap', 'z-input')).toBeUndefined();
    const { uid } = (await release.get('Pod', 'reads')).metadata;
    expect((await (await clientFor()).test(release.id)).passed).toBe(true);
    expect((await release.get('Pod', 'reads')).metadata.uid).not.toBe(uid);
    expect(await release.revisions()).toEqual(['deploy succeeded']);
    await finished(release.startDestroy());
    expect([await release.get('Pod', 'reads'), await release.members()]).toEqual([undefined, []]);
  });

  test('exits 1 at the first failure, keeps logs out of history, and goes by the last deploy', async () => {
    const release = newRelease();
    const objects = (behavior?: string) => [
      configMap('a'),
      job('a', { ...asTest(), behavior, log: 'said by the pod' }),
      check('b'),
    ];
    await release.install(objects());
    await release.install(objects('crash'));
    const { exitCode, stdout } = await windlass(['test', '--name', 'app', '-n', release.namespace, '--json']);
    const result = JSON.parse(stdout);
    expect([exitCode, outcomesOf(result)]).toEqual([1, ['a failed', 'b not-run']]);
    expect(result.clusters[0].tests[0].logs).toBe('said by the pod');
    const { temporal, taskQueue } = await linkFor();
    const raw = await temporal.workflow.execute('testRelease', {
      workflowId: release.namespace,
      taskQueue,
      args: [release.id],
    });
    expect(JSON.stringify(raw)).not.toContain('said by the pod');
  });

  test("passes no pod that never ends, and replaces nobody else's object", async () => {
    const release = newRelease();
    const messageOf = async () => (await (await clientFor()).test(release.id)).clusters[0]!.tests[0]!.message;
    await release.install([configMap('a'), pod('a', asTest())]);
    expect(await messageOf()).toContain('restartPolicy: Never');
    await release.install([configMap('a'), check('theirs')]);
    await (await kube()).create(pod('theirs', { namespace: release.namespace }));
    expect(await messageOf()).toContain('belongs to no release');
  });

  test('gives way to a deploy, and starts nothing after that', async () => {
    const release = newRelease();
    const needy = { container: { envFrom: [{ configMapRef: { name: 'later' } }] } };
    const tests = [check('a', needy), check('b')];
    await release.install([configMap('a'), ...tests]);
    const testing = (await clientFor()).test(release.id).catch((error: unknown) => error);
    await eventually(async () => expect(await release.get('Pod', 'a')).toBeDefined());
    await release.install([configMap('a'), configMap('later'), ...tests]);
    expect(await testing).toMatchObject({ type: 'Fenced' });
    expect(await release.get('Pod', 'b')).toBeUndefined();
  });
});

test.concurrent("a chart's notes follow a deploy, with its secrets masked", async () => {
  const { namespace } = newRelease();
  const cwd = scratchFolder(
    chartFiles('app', {
      'templates/values.yaml':
        'apiVersion: v1\nkind: Secret\nmetadata: {name: a}\nstringData: {url: "db:{{ .Values.word }}@host"}',
      'templates/NOTES.txt':
        'Revision {{ .Release.Revision }} is up.{{ .Values.none }}\nSay {{ .Values.word }}, or {{ .Values.adminPassword }}.',
    }),
  );
  const args = [
    'deploy',
    '-f',
    'app',
    '--name',
    'app',
    '-n',
    namespace,
    '--set',
    'word=Sesame-77,adminPassword=Hunter-22',
  ];
  const { stdout } = await windlass(args, { cwd });
  expect(stdout).toMatch(
    /notes +app\n +\| Revision 1 is up\.\n +\| Say \(hidden\), or \(hidden\)\.\nsucceeded/,
  );
});
