import { chmodSync, readFileSync } from 'node:fs';
import { join } from 'node:path';
import { describe, expect, test } from 'vitest';
import { hasKcl } from '../../support/renderers.js';
import { scratchFolder } from '../../support/sandbox.js';
import { DEFAULTS, GIVEN, renderProject, SEEN } from './programs.js';

const object = (name: string, more = '') =>
  `{apiVersion = "v1", kind = "ConfigMap", metadata.name = "${name}"${more}}`;
const run = (code: string, options = {}) =>
  renderProject({ kcl: 'main.k' }, { files: { 'main.k': code }, ...options });

describe.skipIf(!hasKcl).concurrent('KCL', () => {
  test("every input keeps its type, and no value overrides Windlass's own", async () => {
    const seen = `json.encode({name: option(name) for name in ${JSON.stringify(Object.keys(SEEN))}})`;
    const files = { 'main.k': `import json\nmanifests = [${object('a', `, data.seen = ${seen}`)}]` };
    const { objects, warnings } = await renderProject(
      { kcl: { path: 'main.k', values: DEFAULTS } },
      { files, ...GIVEN },
    );
    expect(JSON.parse(objects[0].data.seen)).toEqual(SEEN);
    expect(warnings).toEqual(['has "namespace", which programs get only from Windlass']);
  });

  test("without a tag the option's default holds, and text that YAML could misread stays text", async () => {
    const data = ', data = {tag = option("image_tag", default="0644"), on = "no", commit = "1234e56"}';
    expect((await run(`manifests = [${object('a', data)}]`)).objects[0].data).toEqual({
      tag: '0644',
      on: 'no',
      commit: '1234e56',
    });
  });

  test('text stays text, whatever it looks like', async () => {
    const texts = [
      '',
      ' 1',
      '1 2',
      '0644',
      '1.',
      '1e999',
      'NaN',
      'None',
      'True',
      'null',
      '"a"',
      "{'a': 1}",
      '{"a":1}',
      '[1,]',
      'a\u2028b',
    ];
    const values = Object.fromEntries(texts.map((text, index) => [`v${index}`, text]));
    const data = `, data = {name: option(name) for name in ${JSON.stringify(Object.keys(values))}}`;
    expect((await run(`manifests = [${object('a', data)}]`, { values })).objects[0].data).toEqual(values);
  });

  test("the options of the project's kcl.yaml hold where the deploy has no value", async () => {
    const files = {
      'kcl.yaml': JSON.stringify({ kcl_options: ['a', 'b'].map((key) => ({ key, value: 'file' })) }),
      'main.k': `manifests = [${object('a', ', data = {a = option("a"), b = option("b")}')}]`,
    };
    const { objects } = await renderProject({ kcl: 'main.k' }, { files, values: { b: 'deploy' } });
    expect(objects[0].data).toEqual({ a: 'file', b: 'deploy' });
  });

  test.each([
    [
      'a manifests list beside other variables',
      `region = "eu"\nmanifests = [${object('a')}, ${object('b')}]`,
    ],
    ['a plain list', `[${object('a')}, ${object('b')}]`],
    ['a stream', `import manifests\nmanifests.yaml_stream([${object('a')}, ${object('b')}])`],
  ])('%s gives its objects, and none of what it prints', async (_title, code) => {
    const { objects } = await run(`${code}\nprint("kind: Printed\\n---\\n{")\n`);
    expect(objects.map(({ metadata }) => metadata.name)).toEqual(['a', 'b']);
  });

  test('a module is run from its folder, with its own packages', async () => {
    const files = {
      'app/kcl.mod': '[package]\nname = "app"\n',
      'app/main.k': 'import parts\nmanifests = [parts.settings]',
      'app/parts/settings.k': `settings = ${object('a')}`,
    };
    expect((await renderProject({ kcl: 'app' }, { files })).objects).toMatchObject([{ kind: 'ConfigMap' }]);
  });

  test('an error has its file and line, hides the values, and is not retried even if it speaks of a timeout', async () => {
    const failing = run('a = 1\nassert a == 2, "timeout for ${option(\'password\')}"', {
      values: { password: 'hunter2-hunter2' },
    });
    await expect(failing).rejects.toMatchObject({
      retryable: false,
      message: expect.stringMatching(/--> main\.k:2[^]*timeout for \(hidden\)/),
    });
  });

  test('output without objects is told where to put them', async () => {
    await expect(run(`settings = ${object('a')}`)).rejects.toThrow(
      /main\.k \(object 1\): is not a Kubernetes object[^]*"manifests"/,
    );
  });
});

test.each([
  [{ 'namespace=other': 1 }, 'cannot be the name of a KCL option'],
  [{ large: JSON.stringify(['x'.repeat(130_000)]) }, 'limit of 120 KiB'],
])('a value that cannot be an option is refused (%#)', async (values, words) => {
  await expect(run('a = 1', { values })).rejects.toThrow(words);
});

test("a password and a keyspace's token are not on the command line", async () => {
  const folder = scratchFolder({ kcl: '#!/bin/sh\necho "$@" > "$0.args"\n' });
  chmodSync(join(folder, 'kcl'), 0o755);
  const values = { password: 'hunter22', tenant: { keyspace: { token: 'hunter22' } } };
  await run('a = 1', { values, env: { WINDLASS_TOOL_KCL: join(folder, 'kcl') } }).catch(() => {});
  const args = readFileSync(join(folder, 'kcl.args'), 'utf8');
  expect(args).toContain('main.k');
  expect(args).not.toContain('hunter22');
});

test('without kcl, the user is told how to install it', async () => {
  await expect(run('a = 1', { env: { WINDLASS_CACHE: scratchFolder() } })).rejects.toThrow(
    /kcl is not installed[^]*kcl-lang\.io/,
  );
});

test.each([
  ['connection refused', true],
  ['404 not found', false],
])('a module that kcl could not fetch for "%s" is retried: %s', async (cause, retryable) => {
  const script = `#!/bin/sh\necho "failed to get package with 'k8s': ${cause}" >&2\nexit 1\n`;
  const kcl = join(scratchFolder({ kcl: script }), 'kcl');
  chmodSync(kcl, 0o755);
  await expect(run('a = 1', { env: { WINDLASS_TOOL_KCL: kcl } })).rejects.toMatchObject({
    retryable,
    message: expect.stringContaining(cause),
  });
});
