import { chmodSync, readFileSync } from 'node:fs';
import { join } from 'node:path';
import { afterAll, beforeAll, describe, expect, test, vi } from 'vitest';
import { checkInMemory } from '../../../activities/render/scratch.js';
import { prepareDeploy } from '../../../client/deploy.js';
import { findTool } from '../../../embedded/tools/find.js';
import { renderOffline } from '../../../worker/render-offline.js';
import { commitAll, serveGit } from '../../support/git.js';
import {
  chartFiles,
  configMapText as map,
  type FileSet,
  projectText,
  refusal,
  render,
} from '../../support/render.js';
import { hasKcl, hasNickel } from '../../support/renderers.js';
import { scratchFolder } from '../../support/sandbox.js';
import { ageKey, ONLY_DATA, secretText } from '../../support/sops.js';

const [mine, theirs] = [await ageKey(), await ageKey()];
const { encrypt } = mine;
beforeAll(() => void vi.stubEnv('SOPS_AGE_KEY_FILE', mine.file));
afterAll(() => void vi.unstubAllEnvs());

const VALUES = await encrypt('password: hunter22\n');
const DOTENV = await encrypt('password=hunter22\n', 'a.env');
const FOREIGN = await theirs.encrypt('password: not-for-me\n');
const SECRET = secretText('db', 'hunter22');
const PARTLY = await encrypt(SECRET, 'a.yaml', ONLY_DATA);
const WEB = { helm: { name: 'web', chart: 'web' } };

const valuesOf = ({ data }: any) => JSON.parse(data.values);
const passwordsOf = ({ objects }: { objects: any[] }) => objects.map(({ data }) => atob(data.password));
const withValues = (text: string | Uint8Array, files?: FileSet) =>
  render({ ...chartFiles('web', files), 'v.yaml': text }, { paths: ['web'], valuesFiles: ['v.yaml'] });
const kustomization = (fields: object) => ({ 'k/kustomization.yaml': JSON.stringify(fields) });

describe.concurrent('encrypted values', () => {
  test('are decrypted wherever a file is named, and keep their order', async () => {
    const places = ['source', 'project', 'environment', 'cluster', 'caller'];
    const files = places.map(async (place, index) => [
      `${place}.yaml`,
      await encrypt(
        JSON.stringify(Object.fromEntries(places.slice(index).map((key) => [key, `of ${place}`]))),
      ),
    ]);
    const stages = [{ clusters: [{ name: 'eu', valuesFiles: ['cluster.yaml'] }] }];
    const project = projectText({
      sources: [{ helm: { ...WEB.helm, valuesFiles: ['source.yaml'] } }],
      valuesFiles: ['project.yaml'],
      environments: { prod: { valuesFiles: ['environment.yaml'], stages } },
    });
    const all = {
      ...chartFiles('web'),
      ...Object.fromEntries(await Promise.all(files)),
      'windlass.yaml': project,
    };
    const { objects } = await render(all, { valuesFiles: ['caller.yaml'] });
    expect(valuesOf(objects[0])).toEqual(Object.fromEntries(places.map((key) => [key, `of ${key}`])));
  });

  test('keep their types, lists and documents, and lose their comments', async () => {
    const text =
      'a: {port: 5432, tls: true, ratio: 0.5, word: "no", none: null}\nlist:\n  # why\n  - x\n  - k: "1"\n---\npem: |\n  a\n  b\n';
    expect(valuesOf((await withValues(await encrypt(text))).objects[0])).toEqual({
      a: { port: 5432, tls: true, ratio: 0.5, word: 'no', none: null },
      list: ['x', { k: '1' }],
      pem: 'a\nb\n',
    });
  });

  test.each([
    ['CRLF and a byte order mark', () => `\ufeff${VALUES.replaceAll('\n', '\r\n')}`],
    ['UTF-16', () => Buffer.from(`\ufeff${VALUES}`, 'utf16le')],
    ['JSON', () => encrypt('{"password": "hunter22"}', 'a.json')],
  ])('may be saved with %s', async (_, text) => {
    expect(valuesOf((await withValues(await text())).objects[0])).toEqual({ password: 'hunter22' });
  });

  test('leave the client as ciphertext, also for a git source', async () => {
    const repository = scratchFolder({
      ...chartFiles('web'),
      'k8s/db.yaml': PARTLY,
      'windlass.yaml': projectText({ sources: [WEB, { manifests: ['k8s'] }] }),
    });
    commitAll(repository);
    using remote = await serveGit(repository);
    const cwd = scratchFolder({ 'v.yaml': VALUES });
    const options = { git: { url: remote.url }, valuesFiles: ['v.yaml'] };
    const { source } = await prepareDeploy({ cwd, ...options });
    expect(Buffer.from((source as { values: Uint8Array }).values).toString()).not.toContain('hunter22');
    const { objects } = await render(cwd, options);
    expect([valuesOf(objects[0]).password, atob(objects[1].data.password)]).toEqual(['hunter22', 'hunter22']);
  });

  test("reach the releases of a stack, and one release needs no key for another's", async () => {
    const files = {
      ...chartFiles('web'),
      'stack.yaml': await encrypt('a: {shared: hunter22}'),
      'a.yaml': VALUES,
      'b.yaml': await theirs.encrypt('b: {password: not-for-me}'),
      'windlass.yaml': projectText({
        valuesFiles: ['stack.yaml', 'b.yaml'],
        releases: [
          { name: 'a', sources: [WEB], valuesFiles: ['a.yaml'] },
          { name: 'b', sources: [WEB] },
        ],
      }),
    };
    const { objects } = await render(files, { releases: ['a'] });
    expect(objects.map(valuesOf)).toEqual([{ shared: 'hunter22', password: 'hunter22' }]);
    expect((await refusal(render(files))).message).toMatch(/^b\.yaml: none of the keys/);
  });

  test('of another environment, of another cluster, or that nothing reads need no key', async () => {
    const clusters = [
      { name: 'eu', valuesFiles: ['web/eu.yaml'] },
      { name: 'us', valuesFiles: ['web/us.yaml'] },
    ];
    const files = {
      ...chartFiles('web', {
        'eu.yaml': VALUES,
        'us.yaml': FOREIGN,
        'dev.yaml': FOREIGN,
        'old.yaml': FOREIGN,
      }),
      'windlass.yaml': projectText({
        sources: [WEB],
        environments: { dev: { valuesFiles: ['web/dev.yaml'] }, prod: { stages: [{ clusters }] } },
      }),
    };
    const { objects } = await render(files, { environment: 'prod', cluster: 'eu' });
    expect(objects.map(valuesOf)).toEqual([{ password: 'hunter22' }]);
  });

  test.skipIf(!hasKcl)('reach a KCL program', async () => {
    const main =
      '[{apiVersion = "v1", kind = "ConfigMap", metadata.name = "a", data.v = option("password")}]';
    const files = { 'main.k': main, 'v.yaml': VALUES };
    const { objects } = await render(files, { paths: ['main.k'], valuesFiles: ['v.yaml'] });
    expect(objects[0].data).toEqual({ v: 'hunter22' });
  });

  test.skipIf(!hasNickel)('reach a Nickel program', async () => {
    const main =
      '{ apiVersion = "v1", kind = "ConfigMap", metadata.name = "a", data.v = (import "windlass-inputs.json").password }';
    const { objects } = await render(
      { 'main.ncl': main, 'v.yaml': VALUES },
      { paths: ['main.ncl'], valuesFiles: ['v.yaml'] },
    );
    expect(objects[0].data).toEqual({ v: 'hunter22' });
  });
});

describe.concurrent('encrypted manifests', () => {
  const both = `${SECRET}---\n${secretText('other', 'hunter23')}`;
  const json = JSON.stringify({
    apiVersion: 'v1',
    kind: 'Secret',
    metadata: { name: 'db' },
    data: { password: btoa('hunter22') },
  });

  test.each<[string, () => Promise<string> | string, string[]]>([
    ['in part', () => PARTLY, ['hunter22']],
    ['whole', () => encrypt(SECRET), ['hunter22']],
    ['as JSON', () => encrypt(json, 'a.json'), ['hunter22']],
    ['as one text', () => encrypt(SECRET, 'a.enc'), ['hunter22']],
    ['as several documents', () => encrypt(both, 'a.yaml', ONLY_DATA), ['hunter22', 'hunter23']],
    [
      'apart, and joined with a plain one',
      async () =>
        [PARTLY, secretText('a', 'plain'), await encrypt(secretText('b', 'hunter23'))].join('---\n'),
      ['hunter22', 'plain', 'hunter23'],
    ],
  ])('are decrypted when encrypted %s', async (_, text, passwords) => {
    expect(passwordsOf(await render({ 'k8s/a.yaml': await text() }, { paths: ['k8s'] }))).toEqual(passwords);
  });

  test('are blamed at the line of the encrypted file', async () => {
    const text = await encrypt(`${SECRET}---\nkind: Secret\n`, 'a.yaml', ONLY_DATA);
    const line = text.split('\n').lastIndexOf('kind: Secret') + 1;
    expect((await refusal(render({ 'a.yaml': text }, { paths: ['a.yaml'] }))).message).toContain(
      `a.yaml:${line}: `,
    );
  });

  test('stay ciphertext, and need no key, where the cluster decrypts them', async () => {
    const options = { annotations: { 'windlass.dev/ciphertext': 'true' } };
    const operator = await theirs.encrypt(
      SECRET.replace('v1\nkind: ', 'isindir.github.com/v1alpha3\nkind: Sops'),
      'a.yaml',
      ONLY_DATA,
    );
    const files = {
      'k8s/operator.yaml': operator,
      'k8s/own.yaml': map(
        'own',
        `  annotations: ${JSON.stringify(options.annotations)}\ndata: {v: ${JSON.stringify(FOREIGN)}}`,
      ),
      'k8s/help.yaml': map('help', `data: {v: "${'Values look like ENC[AES256_GCM,data:...]. '.repeat(3)}"}`),
      'k/operator.yaml': operator.replace('name: db', 'name: built'),
      'k/v.yaml': FOREIGN,
      ...kustomization({
        resources: ['operator.yaml'],
        secretGenerator: [{ name: 's', files: ['v.yaml'], options }],
      }),
    };
    const { objects } = await render(files, { paths: ['k8s', 'k'] });
    const sealed = objects.filter(({ kind }) => kind === 'SopsSecret');
    expect(
      sealed.map(({ stringData, sops }) => stringData.password.slice(0, 4) + sops.mac.slice(0, 4)),
    ).toEqual(['ENC[ENC[', 'ENC[ENC[']);
    expect(atob(objects.find(({ kind }) => kind === 'Secret').data['v.yaml'])).toBe(FOREIGN);
    expect(objects).toHaveLength(5);
  });

  test('reach kustomize as resources, patches and the files of a secretGenerator, but never its folder', async () => {
    const binary = Buffer.from(Array.from({ length: 200_000 }, (_, index) => index % 251));
    const cwd = scratchFolder({
      ...kustomization({
        resources: ['../a', '../b', 'plain.yaml'],
        patches: [{ path: 'patch.yaml' }],
        secretGenerator: [{ name: 'made', envs: ['a.env'], files: ['key=key.bin', 'a.ini'] }],
      }),
      'a/kustomization.yaml': '{resources: [../base], namePrefix: a-}',
      'b/kustomization.yaml': '{resources: [../base], namePrefix: b-}',
      'base/kustomization.yaml': '{resources: [db.yaml]}',
      'base/db.yaml': PARTLY,
      'k/plain.yaml': secretText('plain', 'none'),
      'k/patch.yaml': await encrypt(secretText('plain', 'hunter22')),
      'k/a.env': DOTENV,
      'k/a.ini': await encrypt('[db]\npassword = hunter22\n', 'a.ini'),
      'k/key.bin': await encrypt(binary, 'key.bin'),
      spy: `#!/bin/sh\n/usr/bin/find . -type f -exec /bin/cat {} + > "$0.saw"\nexec ${await findTool('kustomize')} "$@"\n`,
    });
    chmodSync(join(cwd, 'spy'), 0o755);
    const { clusters } = await renderOffline({
      ...(await prepareDeploy({ cwd, name: 'app', paths: ['k'] })),
      showSecrets: true,
      findTool: async (name) => (name === 'kustomize' ? join(cwd, 'spy') : findTool(name)),
    });
    const objects: any[] = clusters[0].objects;
    expect(passwordsOf({ objects })).toEqual(Array(4).fill('hunter22'));
    const { data } = objects.find(({ metadata }) => metadata.name.startsWith('made-'));
    expect([data.key, atob(data['a.ini'])]).toEqual([
      binary.toString('base64'),
      '[db]\npassword = hunter22\n',
    ]);
    expect(readFileSync(join(cwd, 'spy.saw'), 'utf8')).toMatch(/^(?![^]*hunter22)[^]*secretGenerator/);
  });
});

describe.concurrent('a refusal names the file, and quotes no secret', () => {
  const ENC = /ENC\[.*?\]/.exec(VALUES)![0];
  const paths = (files: FileSet, ...named: string[]) => render(files, { paths: named });

  test.each<[string, () => Promise<unknown>, RegExp]>([
    ['a wrong key', () => withValues(FOREIGN), /^v\.yaml: none of the keys[^]*age1[^]*SOPS_AGE_KEY_FILE, or/],
    [
      'a value that was added',
      () => withValues(`extra_unencrypted: 1\n${VALUES}`),
      /^v\.yaml: fails its MAC check/,
    ],
    [
      'a value that was overwritten',
      () => withValues(VALUES.replace(ENC, 'hunter22')),
      /^v\.yaml: fails its MAC/,
    ],
    [
      'a Secret that was renamed',
      () => paths({ 'a.yaml': PARTLY.replace('name: db', 'name: x') }, 'a.yaml'),
      /^a\.yaml: fails its MAC/,
    ],
    [
      'a date that was changed',
      () => withValues(VALUES.replace('lastmodified: "2', 'lastmodified: "1')),
      /^v\.yaml: fails its MAC/,
    ],
    ['values in the dotenv format', () => withValues(DOTENV), /^v\.yaml: is encrypted in the format dotenv/],
    [
      "a chart's own values",
      () => paths(chartFiles('web', { 'values.yaml': VALUES }), 'web'),
      /^web\/values\.yaml: is encrypted/,
    ],
    [
      '--set-file',
      () => render({ ...chartFiles('web'), v: VALUES }, { paths: ['web'], setFile: ['a=v'] }),
      /^v: is encrypted/,
    ],
    [
      'ciphertext without its file',
      () => withValues(`password: ${ENC}`),
      /ConfigMap\/web has SOPS ciphertext in data\.values/,
    ],
    [
      "a chart's file, in base64",
      () =>
        withValues('{}', {
          'db.yaml': VALUES,
          'templates/a.yaml': map('a', 'binaryData: {v: {{ .Files.Get "db.yaml" | b64enc }} }'),
        }),
      /ConfigMap\/a has SOPS ciphertext in binaryData\.v/,
    ],
    [
      'a configMapGenerator',
      () =>
        paths(
          { ...kustomization({ configMapGenerator: [{ name: 'c', envs: ['a.env'] }] }), 'k/a.env': DOTENV },
          'k',
        ),
      /SOPS ciphertext in data\.password/,
    ],
    [
      'a failing template',
      () => withValues(VALUES, { 'templates/a.yaml': '{{ fail .Values.password }}' }),
      /templates\/a\.yaml.*\(hidden\)/,
    ],
    [
      'a failing kustomization',
      async () =>
        paths(
          {
            ...kustomization({ secretGenerator: [{ name: 's', literals: ['hunter22'], envs: ['a.env'] }] }),
            'k/a.env': DOTENV,
          },
          'k',
        ),
      /^k: .*\(hidden\)/,
    ],
    [
      "KCL's command line",
      async () =>
        render(
          { 'main.k': '', 'v.yaml': await encrypt(`key: '["hunter22"]'`) },
          { paths: ['main.k'], valuesFiles: ['v.yaml'] },
        ),
      /^main\.k: the value "key" .* is encrypted/,
    ],
    [
      'a folder that is not in memory',
      () => checkInMemory('/proc', 'chart web', ''),
      /^chart web: would write decrypted values to a disk/,
    ],
  ])('for %s', async (_, attempt, message) => {
    const error = await refusal(attempt());
    expect(error).toMatchObject({ type: 'InvalidInput', message: expect.stringMatching(message) });
    expect(JSON.stringify([error.message, error.problems])).not.toMatch(/hunter22|[0-9A-F]{64}/);
  });

  test.each([
    [
      'a Git LFS pointer',
      `version https://git-lfs.github.com/spec/v1\noid sha256:${'0'.repeat(64)}\nsize 9\n`,
    ],
    ['git-crypt ciphertext', `\0GITCRYPT\0${'x'.repeat(20)}`],
  ])('for %s in place of a file', async (what, content) => {
    const files = {
      ...kustomization({ secretGenerator: [{ name: 's', files: ['cert.pem'] }] }),
      'k/cert.pem': content,
    };
    expect((await refusal(paths(files, 'k'))).message).toContain(`has ${what} in data`);
  });
});
