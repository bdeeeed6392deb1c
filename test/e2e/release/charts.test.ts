import { execa } from 'execa';
import { describe, expect, test } from 'vitest';
import { readSnapshot } from '../../../activities/release/record.js';
import { findTool } from '../../../embedded/tools/find.js';
import { configMap, job, secret } from '../../support/objects.js';
import { app, newRelease } from '../../support/release.js';
import { freshNamespace, kube, sandbox, scratchFolder } from '../../support/sandbox.js';
import { clientFor, finished } from '../../support/windlass.js';

const on = (events: string) => ({ annotations: { 'helm.sh/hook': events } });
const yaml = (...objects: object[]) => objects.map((object) => JSON.stringify(object)).join('\n---\n');
const chart = (name: string, template: string) => ({
  [`${name}/Chart.yaml`]: `apiVersion: v2\nname: ${name}\nversion: 1.0.0\n`,
  [`${name}/templates/all.yaml`]: template,
});
const hooked = (name: string) =>
  chart(
    name,
    yaml(
      job(`${name}-install`, on('pre-install')),
      job(`${name}-upgrade`, on('pre-upgrade')),
      configMap(name, { upgrade: '{{ .Release.IsUpgrade }}' }),
    ),
  );
const deploy = async (options: object) => finished((await clientFor()).deploy(options));

describe.concurrent('a chart', () => {
  test('that joins a release is installed, while the others are upgraded', async () => {
    const release = newRelease();
    const sources = ['one', 'two'].map((name) => ({ helm: { name, chart: `./${name}` } }));
    const project = JSON.stringify({ version: 1, ...release.id, sources });
    const cwd = scratchFolder({ ...hooked('one'), ...hooked('two'), 'windlass.yaml': project });
    await deploy({ cwd, targets: ['one'] });
    expect(release.actions(await deploy({ cwd }))).toEqual([
      'create ConfigMap/two',
      'create Job/one-upgrade',
      'create Job/two-install',
      'update ConfigMap/one',
    ]);
    expect((await release.get('ConfigMap', 'two')).data.upgrade).toBe('false');
  });

  test('is kept in each revision with its values, through targets and rollbacks', async () => {
    const release = newRelease();
    const sources = ['one', 'two'].map((name) => ({ helm: { name, chart: `./${name}` } }));
    const keyed = (name: string) => chart(name, yaml(configMap(name, { key: '{{ .Values.key }}' })));
    const project = JSON.stringify({ version: 1, ...release.id, sources });
    const cwd = scratchFolder({ ...keyed('one'), ...keyed('two'), 'windlass.yaml': project });
    const kept = async () => {
      const record = (await release.record())!;
      return (await readSnapshot(await kube(), record, record.head.revisions.at(-1)!)).charts;
    };
    const charts = (one: string, two: string) =>
      Object.entries({ one, two }).map(([name, key]) => ({
        name,
        chart: name,
        version: '1.0.0',
        values: { key },
      }));
    await deploy({ cwd, set: ['one.key=a,two.key=a'] });
    await deploy({ cwd, set: ['one.key=b,two.key=b'], targets: ['two'] });
    expect(await kept()).toEqual(charts('a', 'b'));
    await deploy({ cwd, set: ['one.key=c,two.key=c'] });
    await finished(release.startRollback({ to: 2, targets: ['one'] }));
    expect(await kept()).toEqual(charts('a', 'c'));
    await finished(release.startRollback({ to: 1 }));
    expect(await kept()).toEqual(charts('a', 'a'));
  });

  test('is not installed again after it left the source without a prune, nor taken for a group of its name', async () => {
    const release = newRelease();
    const cwd = scratchFolder(hooked('one'));
    const jobsOf = async () =>
      release
        .actions(await deploy({ paths: [`${cwd}/one`], ...release.id }))
        .filter((line) => line.includes('Job'));
    const others = [configMap('plain', {}, app('one'))];
    await release.install(others);
    expect(await jobsOf()).toEqual(['create Job/one-install']);
    await release.install(others);
    expect(await jobsOf()).toEqual(['create Job/one-upgrade']);
  });

  test('that is adopted from Helm is upgraded', async () => {
    const release = newRelease({ namespace: await freshNamespace(), name: 'one' });
    const cwd = scratchFolder(hooked('one'));
    const flags = ['--namespace', release.namespace, '--kubeconfig', sandbox().kubeconfig];
    await execa(await findTool('helm'), ['install', 'one', './one', ...flags], { cwd, env: { HOME: cwd } });
    expect(release.actions(await deploy({ paths: [`${cwd}/one`], ...release.id, adopt: true }))).toEqual([
      'create Job/one-upgrade',
      'update ConfigMap/one',
      'update Job/one-install',
      'update Release/one',
    ]);
    expect((await release.get('ConfigMap', 'one')).data.upgrade).toBe('true');
  });

  test('keeps the Secret that its hook makes only at the install, until it is destroyed', async () => {
    const release = newRelease();
    const password = yaml(secret('password', { key: 'made once' }, on('pre-install')));
    const settings = yaml(configMap('a', { key: '{{ .Values.key }}' }));
    const cwd = scratchFolder(
      chart('db', `${settings}\n{{ if .Release.IsInstall }}\n---\n${password}\n{{ end }}`),
    );
    for (const key of ['1', '2'])
      await deploy({ paths: [`${cwd}/db`], ...release.id, prune: true, values: { key } });
    expect((await release.get('ConfigMap', 'a')).data.key).toBe('2');
    expect(await release.get('Secret', 'password')).toBeDefined();
    await finished(release.startDestroy());
    expect(await release.members()).toEqual([]);
  });

  test('may give its install hook and its upgrade hook one name', async () => {
    const release = newRelease();
    const template = yaml(
      job('migrate', { ...on('pre-install'), image: 'create:1' }),
      job('migrate', { ...on('pre-upgrade'), image: 'alter:1' }),
      configMap('a', { key: '{{ .Values.key }}' }),
    );
    const paths = [`${scratchFolder(chart('db', template))}/db`];
    const seen = [];
    for (const key of ['1', '1', '2']) {
      const { outcome } = await deploy({ paths, ...release.id, values: { key } });
      seen.push([outcome, (await release.get('Job', 'migrate')).spec.template.spec.containers[0].image]);
    }
    expect(seen).toEqual([
      ['succeeded', 'create:1'],
      ['unchanged', 'create:1'],
      ['succeeded', 'alter:1'],
    ]);
  });
});
