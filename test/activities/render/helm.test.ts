import { execa } from 'execa';
import { chmodSync, readFileSync } from 'node:fs';
import { join } from 'node:path';
import { create } from 'tar';
import { afterAll, beforeAll, describe, expect, test } from 'vitest';
import { findTool } from '../../../embedded/tools/find.js';
import { BASIC, listen, registryProgram, startRegistries, USER } from '../../support/registry.js';
import {
  chartFiles,
  configMapText as map,
  projectText,
  refusal,
  render,
  type FileSet,
} from '../../support/render.js';
import { kube, scratchFolder, uniqueName } from '../../support/sandbox.js';
import { clientFor, finished, windlass } from '../../support/windlass.js';

const valuesOf = (object: any) => JSON.parse(object.data.values);
const project = (helm: object, more: object = {}): FileSet => ({
  'windlass.yaml': projectText({ sources: [{ helm }], ...more }),
});

function packaged(name: string, version: string, files: FileSet = {}): string {
  const cwd = scratchFolder(chartFiles(name, files, { version }));
  create({ cwd, file: join(cwd, 'chart.tgz'), gzip: true, sync: true }, [name]);
  return join(cwd, 'chart.tgz');
}

function crd(kind: string, group: string): string {
  const names = { kind, plural: `${kind.toLowerCase()}s` };
  const versions = [
    { name: 'v1', served: true, storage: true, schema: { openAPIV3Schema: { type: 'object' } } },
  ];
  const spec = { group, names, versions, scope: 'Namespaced' };
  return JSON.stringify({
    apiVersion: 'apiextensions.k8s.io/v1',
    kind: 'CustomResourceDefinition',
    metadata: { name: `${names.plural}.${group}` },
    spec,
  });
}

/** Helm, and `windlass render`, as a user with a home of their own. Each render starts with an empty cache. */
function newUser(more: Record<string, string> = {}) {
  const home = scratchFolder();
  const env = { HOME: home, XDG_CONFIG_HOME: home, XDG_CACHE_HOME: home, DOCKER_CONFIG: home, ...more };
  return {
    helm: async (...args: string[]) => execa(await findTool('helm'), args, { env }),
    render: (files: FileSet) =>
      windlass(['render'], { cwd: scratchFolder(files), env: { ...env, WINDLASS_HOME: scratchFolder() } }),
  };
}

const LOGIN = [`--username=${USER.username}`, `--password=${USER.password}`];

let homeBefore: string | undefined;
beforeAll(() => {
  homeBefore = process.env.WINDLASS_HOME;
  process.env.WINDLASS_HOME = scratchFolder();
});
afterAll(() => {
  if (homeBefore === undefined) delete process.env.WINDLASS_HOME;
  else process.env.WINDLASS_HOME = homeBefore;
});

test('values and the --set flags give a chart and its subchart just what they give in Helm', async () => {
  const { stdout: version } = await execa(await findTool('helm'), ['version', '--short']);
  // Helm 3 passes over all but the first document.
  const next = version.startsWith('v3') ? '' : '---\n---\n';
  const typed = {
    'templates/types.yaml': map('types-{{ .Chart.Name }}', 'data: {all: {{ printf "%#v" .Values | quote }}}'),
  };
  const cwd = scratchFolder({
    ...chartFiles('web', {
      ...typed,
      ...chartFiles('charts/sub', typed, { name: 'sub' }),
      'values.yaml': 'gone: 1\nmap: {a: 1, b: 1}\nlimit: 18446744073709551615',
      'values.schema.json': '{"properties": {"id": {"type": "integer"}}}',
    }),
    'one.yaml': 'map: {b: 2, c: 2}\nlist: [{x: 1, y: 1}, 2]\nodd: "a\\u2028b \\U0001F600"',
    'two.yaml': `map: {c: 3}\nflag: yes\nflag: no\n${next}map: {e: 9007199254740993}\nmixed: [1, [2, 3], 4]`,
    'script.sh': '\ufeffecho 1\r\n',
  });
  const flags = {
    set: [
      'build=3826648,gone=null',
      'list[0].x=text,list[0].z=1',
      'dotted\\.key={1,b\\,c}',
      'map.d=007',
      'id=9007199254740993,over=9223372036854775808,mixed[1][1]=7,mixed[4]=-8,global.n=5,sub.m=6,both=1,text=1',
    ],
    setString: ['text=2,words={true,3}'],
    setJson: ['both=2,json={"a":[1,"},"]},none='],
    setFile: ['script=script.sh'],
  };
  const ours = await render(cwd, { paths: ['web'], valuesFiles: ['one.yaml', 'two.yaml'], ...flags });
  const args = Object.entries(flags).flatMap(([name, all]) =>
    all.map((one) => `--${name.replace(/[A-Z]/, '-$&').toLowerCase()}=${one}`),
  );
  const helm = await execa(
    await findTool('helm'),
    ['template', 'app', 'web', '-fone.yaml', '-ftwo.yaml', ...args],
    { cwd },
  );
  expect(ours.objects).toEqual((await render({}, { name: 'app', manifests: helm.stdout })).objects);
  expect(ours.objects.find(({ metadata }) => metadata.name === 'types-web').data.all).toContain(
    '"id":9007199254740993',
  );
});

test("no value is on Helm's command line, which other users can read", async () => {
  const cwd = scratchFolder({
    ...chartFiles('web'),
    helm: `#!/bin/sh\necho "$@" > "$0.args"\nexec ${await findTool('helm')} "$@"\n`,
  });
  chmodSync(join(cwd, 'helm'), 0o755);
  const env = { WINDLASS_TOOL_HELM: join(cwd, 'helm') };
  const { stdout } = await windlass(['render', '-f', 'web', '--name', 'app', '--set', 'pin=48213377'], {
    cwd,
    env,
  });
  expect(stdout).toContain('48213377');
  expect(readFileSync(join(cwd, 'helm.args'), 'utf8')).toMatch(/^template (?!.*48213377)/);
});

test("in a project, each layer of values overrides the last, under the chart's name", async () => {
  const layer = (value: string, keys: string) => Object.fromEntries([...keys].map((key) => [key, value]));
  const files = {
    ...chartFiles('web', { 'values.yaml': JSON.stringify(layer('chart', 'abcdefg')) }),
    'file.yaml': JSON.stringify(layer('file', 'bcdefg')),
    'caller.yaml': JSON.stringify({ site: layer('caller', 'fg') }),
    ...project(
      { name: 'site', chart: 'web', valuesFiles: ['file.yaml'], values: layer('inline', 'cdefg') },
      {
        values: { site: layer('project', 'defg'), global: { x: 1 } },
        environments: { dev: { values: { site: layer('dev', 'efg') } } },
      },
    ),
  };
  const { objects, findings } = await render(files, {
    valuesFiles: ['caller.yaml'],
    set: ['site.g=set'],
  });
  expect(valuesOf(objects[0])).toEqual({
    a: 'chart',
    b: 'file',
    c: 'inline',
    d: 'project',
    e: 'dev',
    f: 'caller',
    g: 'set',
    global: { x: 1 },
  });
  expect(findings).toEqual([]);
});

test("a chart's crds, output and manifests are one target, in its namespace, with their labels untouched", async () => {
  const files = {
    ...chartFiles('web', {
      'crds/two.yaml': `${crd('One', 'example.com')}\n---\n${crd('Two', 'example.com')}`,
      'templates/values.yaml': map('own', '  labels: {app.kubernetes.io/name: other}'),
    }),
    'first.yaml': crd('Extra', 'example.com'),
    'after.yaml': map('after'),
    'plain.yaml': map('plain'),
    'windlass.yaml': projectText({
      sources: [
        { manifests: 'plain.yaml' },
        {
          helm: {
            name: 'site',
            chart: 'web',
            namespace: 'edge',
            crds: ['first.yaml'],
            manifests: ['after.yaml'],
          },
        },
      ],
    }),
  };
  const { objects, names } = await render(files, { targets: ['site'] });
  expect(names).toEqual(['extras.example.com', 'ones.example.com', 'twos.example.com', 'own', 'after']);
  expect(objects.slice(3).map(({ metadata }) => metadata)).toEqual([
    { name: 'own', namespace: 'edge', labels: { 'app.kubernetes.io/name': 'other' } },
    { name: 'after', namespace: 'edge' },
  ]);
});

test("a template's error names its file and line, hides the values, and is final", async () => {
  const files = chartFiles('web', {
    'templates/bad.yaml': '\n\n{{ fail (print "refused: " .Values.password) }}',
  });
  const error = await refusal(render(files, { paths: ['web'], set: ['password=hunter22'] }));
  expect(error).toMatchObject({
    retryable: false,
    message: expect.stringMatching(/web\/templates\/bad.yaml:3.*refused: \(hidden\)/s),
  });
});

test('clusters that are alike share one render, and so the password that it invents', async () => {
  const files = {
    ...chartFiles('web', { 'templates/values.yaml': map('r{{ randAlpha 12 | lower }}') }),
    ...project(
      { name: 'web', chart: 'web' },
      { environments: { prod: { stages: [{ clusters: ['eu', 'us'] }] } } },
    ),
  };
  const { names } = await render(files);
  expect(names).toEqual([names[0], names[0]]);
});

describe('from a repository', () => {
  let revoked = false;
  const archives: Record<string, string> = {
    '/db-1.0.0.tgz': packaged('db', '1.0.0'),
    '/db-1.1.0.tgz': packaged('db', '1.1.0'),
  };
  let repository: Awaited<ReturnType<typeof listen>>;
  beforeAll(async () => {
    const db = ['1.1.0', '1.0.0'].map((version) => ({
      apiVersion: 'v2',
      name: 'db',
      version,
      urls: [`db-${version}.tgz`],
    }));
    repository = await listen(({ url: asked = '', headers }, response) => {
      const url = asked.replace(/^\/private/, '');
      if (url !== asked && (revoked || headers.authorization !== `Basic ${BASIC}`))
        return response.writeHead(401).end();
      if (url === '/index.yaml') return response.end(JSON.stringify({ apiVersion: 'v1', entries: { db } }));
      return archives[url] ? response.end(readFileSync(archives[url])) : response.writeHead(503).end();
    });
  });
  afterAll(() => repository.close());
  const remote = (more: object) =>
    project({ name: 'db', chart: 'db', repo: `http://${repository.host}`, ...more });

  test('a chart is fetched at its pinned version, also once that is published again', async () => {
    expect((await render(remote({ version: '1.0.0' }))).objects[0].data.version).toBe('1.0.0');
    archives['/db-1.0.0.tgz'] = packaged('db', '1.0.0', { 'values.yaml': 'mended: true' });
    expect(valuesOf((await render(remote({ version: '1.0.0' }))).objects[0])).toEqual({ mended: true });
  });

  test('a version that does not exist is final, and an outage is not', async () => {
    expect(await refusal(render(remote({ version: '9.0.0' })))).toMatchObject({ type: 'InvalidInput' });
    expect(
      await refusal(render(remote({ version: '1.0.0', repo: `http://${repository.host}/down` }))),
    ).toMatchObject({ type: 'Unreachable' });
  });

  test('"helm repo add" opens its own repository, and does not get in the way of another', async () => {
    const [user, repo] = [newUser(), `http://${repository.host}/private`];
    const [open, closed] = [remote({ version: '1.0.0' }), remote({ version: '1.1.0', repo })];
    const denied = { exitCode: 2, stderr: expect.stringMatching(/401 Unauthorized\n.*fix: set up access/) };
    expect(await user.render(closed)).toMatchObject(denied);
    await user.helm('repo', 'add', 'ours', `${repo}/`, ...LOGIN);
    expect(await user.render(closed)).toMatchObject({ stderr: '', stdout: expect.stringContaining('1.1.0') });
    expect(await user.render(open)).toMatchObject({ stderr: '', stdout: expect.stringContaining('1.0.0') });
    revoked = true;
    expect(await user.render(closed)).toMatchObject(denied);
  });

  test('dependencies come from a neighbouring folder, from an archive that git ignores, and by the lock file', async () => {
    const db = { name: 'db', version: '^1.0.0', repository: `http://${repository.host}` };
    const dependencies = [
      db,
      { name: 'near', version: '1.0.0', repository: 'file://../near' },
      { name: 'kept', version: '2.0.0', repository: 'https://example.invalid' },
    ];
    const files = (more: FileSet) => ({
      '.gitignore': '*.tgz',
      'web/.helmignore': 'draft.yaml',
      'web/templates/draft.yaml': '{{ broken',
      ...chartFiles('near'),
      ...chartFiles(
        'web',
        { 'charts/kept-2.0.0.tgz': readFileSync(packaged('kept', '2.0.0')), ...more },
        { dependencies },
      ),
    });
    const versions = ({ objects }: { objects: any[] }) =>
      Object.fromEntries(objects.map(({ metadata, data }) => [metadata.name, data.version]));
    const locked = await render(
      files({ 'Chart.lock': JSON.stringify({ dependencies: [{ ...db, version: '1.0.0' }] }) }),
      { paths: ['web'] },
    );
    expect([versions(locked), locked.findings]).toEqual([
      { web: '1.0.0', db: '1.0.0', near: '1.0.0', kept: '2.0.0' },
      [],
    ]);
    const loose = await render(files({}), { paths: ['web'] });
    expect([versions(loose).db, loose.findings[0]?.message]).toEqual([
      '1.1.0',
      'takes the newest db that fits "^1.0.0"',
    ]);
  });
});

test.skipIf(!registryProgram)(
  'a chart comes from an OCI registry, and from the cache once that is gone',
  async () => {
    const registries = await startRegistries();
    const files = project({ name: 'db', chart: `oci://${registries.open}/charts/db`, version: '1.2.3' });
    try {
      const args = ['push', '--plain-http', packaged('db', '1.2.3'), `oci://${registries.open}/charts`];
      await execa(await findTool('helm'), args, { env: { HOME: scratchFolder() } });
      expect(await render(files)).toMatchObject({ names: ['db'], findings: [] });
      const chart = `oci://${registries.open}/charts/db`;
      const bare = (...args: string[]) =>
        windlass(['render', '--name', 'app', '-f', ...args], { cwd: scratchFolder() });
      expect((await bare(chart, '--version', '1.2.3')).stdout).toContain('version: 1.2.3');
      expect((await render({}, { paths: [`${chart}:1.2.3`] })).names).toEqual(['db']);
      expect((await refusal(render({}, { paths: [chart] }))).message).toContain('--version 1.2.3');
    } finally {
      await registries.stop();
    }
    expect(await render(files)).toMatchObject({
      names: ['db'],
      findings: [{ message: expect.stringContaining('the copy from an earlier run') }],
    });
  },
);

test.skipIf(!registryProgram)('a registry may ask for a login, or speak TLS on loopback', async () => {
  const registries = await startRegistries();
  const from = (host: string) => project({ name: 'db', chart: `oci://${host}/charts/db`, version: '1.2.3' });
  const rendered = { stderr: '', stdout: expect.stringContaining('1.2.3') };
  try {
    const secure = await registries.serveTls();
    const user = newUser({ SSL_CERT_FILE: secure.authority });
    await user.helm('push', '--plain-http', packaged('db', '1.2.3'), `oci://${registries.open}/charts`);
    expect(await user.render(from(secure.host))).toMatchObject(rendered);
    expect((await user.render(from(registries.basic))).stderr).toContain('fix: set up access');
    await user.helm('registry', 'login', '--plain-http', registries.basic, ...LOGIN);
    expect(await user.render(from(registries.basic))).toMatchObject(rendered);
  } finally {
    await registries.stop();
  }
});

describe('on a cluster', () => {
  async function deployer(files: FileSet) {
    const [client, cluster, name] = [await clientFor(), await kube(), uniqueName('chart')];
    const cwd = scratchFolder(chartFiles('web', files));
    return async (...set: string[]) => {
      const status = await finished(client.deploy({ cwd, paths: ['web'], name, namespace: name, set }));
      const live = await cluster.get({
        apiVersion: 'v1',
        kind: 'ConfigMap',
        metadata: { name: 'seen', namespace: name },
      });
      return { status, data: live?.data as Record<string, string> };
    };
  }

  test.concurrent('a chart is told the version, the APIs, and whether this is an upgrade', async () => {
    const has = (api: string) => `{{ .Capabilities.APIVersions.Has "${api}" }}`;
    const facts = `data:\n  version: {{ .Capabilities.KubeVersion.Version }}\n  apis: ${has('apps/v1/Deployment')} ${has('example.com/v9')}\n  upgrade: "{{ .Release.IsUpgrade }}"`;
    const deploy = await deployer({ 'templates/values.yaml': map('seen', facts) });
    const { gitVersion } = await (await kube()).version();
    expect((await deploy()).data).toEqual({ version: gitVersion, apis: 'true false', upgrade: 'false' });
    expect((await deploy()).data.upgrade).toBe('true');
  });

  test.concurrent(
    'lookup keeps a generated password, also where the first install brings its own kind',
    async () => {
      const group = `${uniqueName('chart')}.example.com`;
      const deploy = await deployer({
        'crds/thing.yaml': crd('Thing', group),
        'templates/flow.yaml': JSON.stringify({
          apiVersion: `${group}/v1`,
          kind: 'Thing',
          metadata: { name: 'two' },
        }),
        'templates/thing.yaml': `apiVersion: ${group}/v1\nkind: {{ .Values.kind | default "Thing" }}\nmetadata: {name: one}`,
        'templates/values.yaml': map(
          'seen',
          'data:\n  password: {{ lookup "v1" "ConfigMap" .Release.Namespace "seen" | dig "data" "password" (randAlpha 20) }}\n  found: {{ lookup "v1" "Namespace" "" "default" | dig "metadata" "name" "nothing" }}',
        ),
      });
      const first = await deploy();
      expect(first.status.outcome).toBe('succeeded');
      expect(first.data.found).toBe('default');
      expect(await deploy()).toMatchObject({ status: { outcome: 'unchanged' }, data: first.data });
      const { status, data } = await deploy('kind=Unserved');
      expect(status).toMatchObject({ outcome: 'blocked' });
      expect(status.findings).toContainEqual(
        expect.objectContaining({ message: expect.stringContaining('Unserved') }),
      );
      expect(data).toEqual(first.data);
    },
  );
});

test("an error hides a chart's own passwords, also a short one and a number that Helm prints as a float", async () => {
  const files = chartFiles('web', {
    'values.yaml': '{db: {password: 4821}, token: 123456789}',
    'templates/values.yaml': '{{ fail (printf "got %v and %v" .Values.db.password .Values.token) }}',
  });
  expect((await refusal(render(files, { paths: ['web'] }))).message).toContain('got (hidden) and (hidden)');
});

test('an error hides a value that YAML took for an alias, and names a real alias', async () => {
  const refused = async (text: string) => {
    const files = chartFiles('web', { 'templates/a.yaml': `kind: Secret\nstringData:\n  a: ${text}` });
    return (await refusal(render(files, { paths: ['web'], values: { a: '*hunter22!x' } }))).message;
  };
  expect(await refused('{{ .Values.a | trimSuffix "!x" }}')).toContain("unknown anchor '(hidden)'");
  expect(await refused('*common')).toContain("unknown anchor 'common'");
});
