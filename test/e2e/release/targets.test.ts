import { describe, expect, test } from 'vitest';
import { configMap, deployment, job } from '../../support/objects.js';
import { app, HOOK, newRelease } from '../../support/release.js';
import { scratchFolder } from '../../support/sandbox.js';
import { finished, windlass } from '../../support/windlass.js';

function project() {
  const release = newRelease();
  const objects = [
    configMap('api', {}, app('api')),
    configMap('web', {}, app('web')),
    configMap('loose'),
    job('migrate', { annotations: HOOK.pre }),
  ];
  const sources = [{ manifests: ['k8s.yaml'] }, { helm: { name: 'cache', chart: './chart' } }];
  const cwd = scratchFolder({
    'windlass.yaml': JSON.stringify({ version: 1, ...release.id, sources }),
    'k8s.yaml': objects.map((object) => JSON.stringify(object)).join('\n---\n'),
    'chart/Chart.yaml': 'apiVersion: v2\nname: redis\nversion: 1.0.0\n',
    'chart/templates/a.yaml': JSON.stringify(configMap('cache')),
  });
  const deploy = (...targets: string[]) =>
    windlass(['deploy', ...targets.flatMap((target) => ['--target', target])], { cwd });
  return { release, deploy };
}

describe.concurrent('--target', () => {
  test('deploys the listed apps and charts, and nothing else', async () => {
    const { release, deploy } = project();
    const { exitCode, stderr } = await deploy('api', 'cache');
    expect(exitCode, stderr).toBe(0);
    expect(await release.members()).toEqual(
      ['api', 'cache'].map((name) => `ConfigMap/${release.namespace}/${name}`),
    );
  });

  test('exits 2 with the known ones when one is unknown', async () => {
    const { release, deploy } = project();
    expect(await deploy('api', 'wbe')).toMatchObject({
      exitCode: 2,
      stderr: expect.stringContaining('--target wbe: unknown target; the known ones are: api, cache, web'),
    });
    expect(await release.record()).toBeUndefined();
  });

  test('prunes no object that has only moved to another group', async () => {
    const release = newRelease({ prune: true });
    const objects = (group: string) => [configMap('a', {}, app('a')), configMap('moved', {}, app(group))];
    await release.install([...objects('a'), configMap('gone', {}, app('a'))]);
    expect(release.actions(await release.install(objects('b'), { targets: ['a'] }))).toEqual([
      'delete ConfigMap/gone',
      'unchanged ConfigMap/a',
    ]);
    await release.patch('ConfigMap', 'moved', { metadata: app('drifted') });
    expect(release.actions(await finished(release.startRollback({ repair: true })))).toContain(
      'update ConfigMap/moved',
    );
  });

  test('that succeeds does not make good what failed outside it', async () => {
    const release = newRelease();
    const objects = [configMap('a', {}, app('a')), deployment('b', { ...app('b'), behavior: 'crash' })];
    const outcomes = [];
    for (const targets of [undefined, ['a'], ['a'], undefined])
      outcomes.push((await release.deploy(objects, { targets })).outcome);
    expect(outcomes).toEqual(['failed', 'succeeded', 'unchanged', 'failed']);
  });
});
