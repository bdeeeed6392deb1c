import { execa } from 'execa';
import { describe, expect, test } from 'vitest';
import type { FullStatus } from '../../../client/report.js';
import { findTool } from '../../../embedded/tools/find.js';
import { configMap, customResourceDefinition, deployment, job } from '../../support/objects.js';
import { blocksOf, newRelease, titlesOf, versionOf } from '../../support/release.js';
import { chartFiles, configMapText, type FileSet, projectText } from '../../support/render.js';
import { freshNamespace, kube, sandbox, scratchFolder, uniqueName } from '../../support/sandbox.js';
import { awaitingApproval, clientFor, finished } from '../../support/windlass.js';

const on = (events: string, more = {}) => ({ annotations: { 'helm.sh/hook': events, ...more } });
const weight = (value: string) => ({ 'helm.sh/hook-weight': value });
const yaml = (...objects: object[]) => objects.map((object) => `---\n${JSON.stringify(object)}\n`).join('');
const when = (value: string, ...objects: object[]) =>
  `{{ if .Values.${value} }}\n${yaml(...objects)}{{ end }}\n`;

/** The tests' worker looks up no images, and says so. */
const wentWell = ({ outcome, findings }: FullStatus) =>
  outcome === 'succeeded' && findings.every(({ check }) => check === 'image-exists');

/** All that a chart can learn of its release and its cluster. Other tests add API groups, so it lists only some. */
const facts = (group: string) =>
  configMapText(
    'facts-{{ .Chart.Name }}',
    `data:
  release: "{{ .Release.Revision }} {{ .Release.IsInstall }} {{ .Release.IsUpgrade }} {{ .Release.Service }}"
  version: "{{ .Capabilities.KubeVersion }} {{ .Capabilities.KubeVersion.GitVersion }} {{ .Capabilities.KubeVersion.Minor }}"
  own: '{{ or .Release.IsInstall (.Capabilities.APIVersions.Has "${group}/v1/Pot") }}'
  switchedOff: '{{ .Capabilities.APIVersions.Has "off.${group}/v1" }}'
  apis: '{{ range sortAlpha .Capabilities.APIVersions }}{{ if regexMatch "^(v1|apps|batch|policy|autoscaling|extensions|apiext)" . }}{{ . }} {{ end }}{{ end }}'`,
  );

const shop = (group: string): FileSet =>
  chartFiles(
    'app',
    {
      ...chartFiles('charts/sub', { 'templates/values.yaml': facts(group) }, { name: 'sub' }),
      ...chartFiles(
        'charts/off',
        { 'crds/off.yaml': yaml(customResourceDefinition(`off.${group}`, 'Pan')) },
        { name: 'off' },
      ),
      'values.yaml': 'extra: false',
      'crds/pots.yaml': yaml(customResourceDefinition(group, 'Pot')),
      'templates/values.yaml': facts(group),
      'templates/objects.yaml':
        yaml(
          configMap('settings', { colour: '{{ .Values.colour }}' }),
          configMap('both', { as: 'ordinary' }),
        ) +
        when('door', configMap('door')) +
        when('window', configMap('window')),
      'templates/hooks.yaml': yaml(
        configMap(
          'both',
          { as: 'hook', only: 'here' },
          on('pre-install,pre-upgrade', {
            'helm.sh/hook-delete-policy': 'before-hook-creation,hook-succeeded',
          }),
        ),
        job('a-late', on('Pre-Install, PRE-UPGRADE', weight('5'))),
        job('z-early', on('pre-install,pre-upgrade', weight('-5'))),
        job('m-no-integer', on('pre-install,pre-upgrade', weight('7.5'))),
        job('installed', on('post-install')),
        job('upgraded-to-{{ .Release.Revision }}', on('post-upgrade')),
        job('leaving-for-{{ .Values.colour }}', on('pre-rollback')),
        job('back-at-{{ .Values.colour }}', on('Post-Rollback')),
        job('checked', on('test')),
      ),
    },
    {
      dependencies: [
        { name: 'sub', version: '1.0.0' },
        { name: 'off', version: '1.0.0', condition: 'extra' },
      ],
    },
  );

const reuser = (): FileSet =>
  chartFiles('app', {
    'values.yaml': `first: '{{ lookup "v1" "ConfigMap" .Release.Namespace "settings" | dig "data" "first" .Values.colour }}'`,
    'templates/values.yaml': configMapText(
      'settings',
      `data:
  first: {{ tpl .Values.first . }}
  now: '{{ .Values.colour }} {{ .Release.Revision }} {{ .Capabilities.APIVersions.Has "policy/v1beta1" }} {{ .Values.door }} {{ .Values.window }}'`,
    ),
  });

const STEPS = [
  { set: 'colour=red,door=true' },
  { set: 'colour=blue,window=true' },
  { to: 1 },
  { set: 'colour=green' },
];

/** After each step: the ConfigMaps, and the order in which hooks ran and the settings were written. */
async function story(
  chart: typeof shop,
  take: (step: (typeof STEPS)[number], cwd: string, namespace: string) => Promise<unknown>,
) {
  const release = newRelease({ namespace: await freshNamespace() });
  const cwd = scratchFolder(chart(`${uniqueName('oracle')}.example.com`));
  const [told, known] = [[] as object[], new Set<string | undefined>()];
  for (const step of STEPS) {
    await take(step, cwd, release.namespace);
    const maps = (await release.list('ConfigMap')).filter(
      ({ metadata }) => metadata.name !== 'kube-root-ca.crt',
    );
    const ran = (await release.list('Job')).filter(({ metadata }) => !known.has(metadata.uid));
    for (const { metadata } of ran) known.add(metadata.uid);
    const written = [...ran, await release.get('ConfigMap', 'settings')];
    told.push({
      objects: Object.fromEntries(maps.map(({ metadata, data }) => [metadata.name, data])),
      order: written.sort((a, b) => versionOf(a) - versionOf(b)).map(({ metadata }) => metadata.name),
    });
  }
  return told;
}

test.concurrent.each([
  ['hooks, subcharts and CRDs', shop, { order: ['leaving-for-red', 'settings', 'back-at-red'] }],
  ['lookup in its values', reuser, { objects: { settings: { first: 'red' } } }],
])(
  'a chart with %s is installed, upgraded and rolled back as by Helm',
  { timeout: 120_000 },
  async (_, chart, rolledBack) => {
    const [client, helm] = [await clientFor(), await findTool('helm')];
    const [theirs, ours] = await Promise.all([
      story(chart, ({ set, to }, cwd, namespace) => {
        const command = set
          ? ['upgrade', '--install', 'app', './app', `--set=${set}`]
          : ['rollback', 'app', `${to}`];
        return execa(helm, [...command, '-n', namespace, '--kubeconfig', sandbox().kubeconfig], {
          cwd,
          env: { HOME: cwd },
        });
      }),
      story(chart, async ({ set, to }, cwd, namespace) => {
        const id = { name: 'app', namespace };
        const run = set
          ? client.deploy({ ...id, cwd, paths: ['app'], set: [set] })
          : client.rollback({ ...id, to });
        expect(await finished(run)).toSatisfy(wentWell);
      }),
    ]);
    expect(ours).toEqual(theirs);
    expect(ours[2]).toMatchObject(rolledBack);
  },
);

function chartOf(template: string, more: FileSet = {}) {
  const release = newRelease();
  const cwd = scratchFolder({ ...chartFiles('app', { 'templates/values.yaml': template }), ...more });
  const source = more['windlass.yaml'] ? {} : { paths: ['app'] };
  const start = async (set: string, options = {}) =>
    (await clientFor()).deploy({
      ...release.id,
      ...source,
      cwd,
      set: set ? [set] : [],
      settle: '0s',
      failureGrace: '1s',
      ...options,
    });
  return { ...release, start, deploy: (set = '', options = {}) => finished(start(set, options)) };
}
const project = (...charts: object[]): FileSet => ({
  'windlass.yaml': projectText({
    sources: charts.map((helm) => ({ helm: { name: 'app', chart: 'app', ...helm } })),
  }),
});

describe.concurrent('a chart', () => {
  // Not left to the oracle: Helm 4.2 installs the CRDs first, and may yet go by the APIs that it saw before.
  test.each(['', '{{ $_ := lookup "v1" "Secret" .Release.Namespace "a" }}'])(
    'sees its own CRDs at its first install, with %j',
    async (more) => {
      const group = `${uniqueName('own')}.example.com`;
      const has = (api: string) => `{{ .Capabilities.APIVersions.Has "${api}" }}`;
      const template = configMapText(
        'a',
        `data: {has: '${has(`${group}/v1`)} ${has(`${group}/v1/Pot`)}'}${more}`,
      );
      const release = chartOf(template, {
        'app/crds/pots.yaml': yaml(customResourceDefinition(group, 'Pot')),
      });
      await release.deploy();
      expect((await release.get('ConfigMap', 'a')).data.has).toBe('true true');
    },
  );

  test('that prints its revision is unchanged while nothing else differs, also after a rollback', async () => {
    const release = chartOf(yaml(configMap('a', { v: '{{ .Values.v }}-{{ .Release.Revision }}' })));
    const seen: string[] = [];
    const deploy = async (v: string) =>
      seen.push(
        `${(await release.deploy(`v=${v}`)).outcome} ${(await release.get('ConfigMap', 'a')).data.v}`,
      );
    for (const v of ['a', 'a', 'b', 'b']) await deploy(v);
    await finished(release.startRollback());
    for (const v of ['a', 'b']) await deploy(v);
    expect(seen).toEqual([
      'succeeded a-1',
      'unchanged a-1',
      'succeeded b-2',
      'unchanged b-2',
      'unchanged a-1',
      'succeeded b-4',
    ]);
  });

  test('loses what it stops rendering, but no leftover, manifest or protected object', async () => {
    const kept = configMap('kept', {}, { annotations: { 'helm.sh/resource-policy': 'keep' } });
    const template = yaml(configMap('base')) + when('a', configMap('a')) + when('b', configMap('b'), kept);
    const release = chartOf(template, { 'plain.yaml': yaml(configMap('plain')) });
    const gone = async (set: string, options = {}) =>
      release.actions(await release.deploy(set, options)).filter((line) => !line.startsWith('unchanged'));
    await release.deploy('a=1,b=1', { paths: ['app', 'plain.yaml'] });
    expect(await gone('b=1', { paths: ['app', 'plain.yaml'], prune: false })).toEqual([
      'leftover ConfigMap/a',
    ]);
    expect(await gone('')).toEqual([
      'delete ConfigMap/b',
      'keep ConfigMap/kept',
      'leftover ConfigMap/a',
      'leftover ConfigMap/plain',
    ]);
    await release.expectExactInventory();
    const { clusters } = await (await clientFor()).inspect({ ...release.id, drift: true });
    const leftovers = ['a', 'kept', 'plain'].map((name) => `ConfigMap/${release.namespace}/${name}`);
    expect(clusters).toMatchObject([{ driftCount: 0, leftovers }]);
  });

  test('loses what only a failed deploy made, and is guarded against a mass prune', async () => {
    const many = ['a', 'b', 'c'].map((name) => configMap(name));
    const release = chartOf(
      yaml(configMap('base')) + when('many', ...many) + when('bad', deployment('bad', { behavior: 'crash' })),
    );
    await release.deploy('many=1');
    expect((await release.deploy('many=1,bad=1')).outcome).toBe('failed');
    expect(release.actions(await release.deploy('many=1'))).toContain('delete Deployment/bad');
    expect(blocksOf(await release.deploy())).toEqual(['mass-prune']);
  });

  test('that is targeted loses what it stops rendering, unless another chart has taken that', async () => {
    const template =
      yaml(configMap('{{ .Release.Name }}')) + when('a', configMap('a')) + when('b', configMap('b'));
    const release = chartOf(template, project({ name: 'one' }, { name: 'two' }));
    await release.deploy('one.a=1,one.b=1');
    const status = await release.deploy('two.b=1', { targets: ['one'] });
    expect(release.actions(status)).toEqual(['delete ConfigMap/a', 'unchanged ConfigMap/one']);
  });

  test('runs a post hook that its pods wait for, unless it is to wait for them first', async () => {
    const needy = deployment('web', { container: { envFrom: [{ configMapRef: { name: 'migrated' } }] } });
    const template = yaml(
      needy,
      configMap('migrated', {}, on('post-install')),
      job('migrate', on('post-install')),
    );
    const status = await chartOf(template).deploy();
    expect(status.outcome).toBe('succeeded');
    expect(titlesOf(status).join()).toContain('Run 2 post hooks,Wait for Deployment/web');
    expect((await chartOf(template, project({ wait: true })).deploy()).outcome).toBe('blocked');
  });

  test('may give a hook and an object one name, which is no change the next time', async () => {
    const hook = on('pre-install,pre-upgrade', { 'helm.sh/hook-delete-policy': 'hook-succeeded' });
    const reader = job('migrate', { ...hook, container: { envFrom: [{ configMapRef: { name: 'a' } }] } });
    const release = chartOf(yaml(configMap('a', {}, hook), configMap('a'), reader, job('migrate')));
    expect(await release.deploy()).toSatisfy(wentWell);
    expect((await release.deploy()).outcome).toBe('unchanged');
    expect(await release.members()).toEqual([
      `ConfigMap/${release.namespace}/a`,
      `Job/${release.namespace}/migrate`,
    ]);
    await finished(release.startDestroy());
    expect(await release.members()).toEqual([]);
  });

  test('runs no hook when it is told not to, in a deploy or in a rollback', async () => {
    const release = chartOf(
      yaml(
        configMap('a', { v: '{{ .Values.v }}' }),
        job('hook', on('pre-install,post-upgrade,pre-rollback')),
      ),
    );
    for (const set of ['v=a', 'v=b']) await release.deploy(set, { skipHooks: true });
    expect((await finished(release.startRollback({ skipHooks: true }))).outcome).toBe('succeeded');
    expect(await release.list('Job')).toEqual([]);
  });

  test('has its namespace created, which a destroy leaves', async () => {
    const namespace = uniqueName('edge');
    const release = chartOf(yaml(deployment('web')), project({ namespace }));
    expect(await release.deploy()).toSatisfy(wentWell);
    await finished(release.startDestroy());
    const live = await (
      await kube()
    ).get({ apiVersion: 'v1', kind: 'Namespace', metadata: { name: namespace } });
    expect(live).toMatchObject({ status: { phase: 'Active' } });
  });

  test('shows its approvers a test or rollback hook that is all that has changed', async () => {
    const release = chartOf(
      yaml(configMap('a'), job('undo', { ...on('pre-rollback'), image: 'undo:{{ .Values.v }}' })),
    );
    await release.deploy('v=1');
    const run = await release.start('v=2', { approval: {} });
    const { changes } = await run.details(await awaitingApproval(run));
    expect(JSON.stringify(changes.find(({ action }) => action === 'keep'))).toContain('undo:2');
    await run.cancel();
  });
});
