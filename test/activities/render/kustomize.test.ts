import { join } from 'node:path';
import { expect, test } from 'vitest';
import { commitAll, git, serveGit } from '../../support/git.js';
import { configMapText as map, refusal, render } from '../../support/render.js';
import { scratchFolder } from '../../support/sandbox.js';

test('an overlay brings its bases, components, patches, generator files and plugin settings', async () => {
  const folder = scratchFolder({
    'bases/web/kustomization.yml': 'resources: [web.yaml]',
    'bases/web/web.yaml': map('web'),
    'extra/Kustomization':
      'apiVersion: kustomize.config.k8s.io/v1alpha1\nkind: Component\nresources: [x.yaml]',
    'extra/x.yaml': map('extra'),
    'overlays/prod/kustomization.yaml': `resources: [../../bases/web]
components: [../../extra]
patches: [{path: patch.yaml}]
transformers: [transformer.yaml]
generatorOptions: {disableNameSuffixHash: true}
configMapGenerator: [{name: made, files: [key=conf/app.ini], envs: [.env]}]`,
    'overlays/prod/patch.yaml': map('web', 'data: {one: patched}'),
    'overlays/prod/transformer.yaml':
      'apiVersion: builtin\nkind: PatchTransformer\nmetadata: {name: t}\npath: second.yaml',
    'overlays/prod/second.yaml': map('web', 'data: {two: transformed}'),
    'overlays/prod/conf/app.ini': 'text',
    'overlays/prod/.env': 'MODE=prod',
  });
  const { objects } = await render(join(folder, 'overlays/prod'), { paths: ['.'] });
  expect(Object.fromEntries(objects.map(({ metadata, data }) => [metadata.name, data]))).toEqual({
    web: { one: 'patched', two: 'transformed' },
    made: { key: 'text', MODE: 'prod' },
    extra: undefined,
  });
});

test.each([
  [
    'an exec plugin',
    {
      'kustomization.yaml': 'generators: [g.yaml]',
      'g.yaml': 'apiVersion: example.com/v1\nkind: Run\nmetadata: {name: g}',
    },
    "g.yaml: configures a plugin that is not one of kustomize's own",
  ],
  [
    'the URL of a file',
    { 'kustomization.yaml': 'resources: [https://example.invalid/a/b/c.yaml]' },
    'names a URL',
  ],
  [
    'a URL under a field in capitals',
    { 'kustomization.yaml': 'Patches: [{PATH: https://example.invalid/p}]' },
    'names a URL',
  ],
  [
    'a URL in a plugin',
    {
      'kustomization.yaml':
        'transformers:\n- |\n  apiVersion: builtin\n  kind: PatchTransformer\n  path: https://example.invalid/p\n',
    },
    'names a URL',
  ],
  ['a missing base', { 'kustomization.yaml': 'resources: [base]' }, 'base: no such file or folder'],
  ['broken YAML', { 'kustomization.yaml': 'resources:\n\t- a' }, 'kustomization.yaml:2'],
])('%s is refused', async (_, files, message) => {
  expect((await refusal(render(files, { paths: ['.'] }))).message).toContain(message);
});

test('an absolute path is refused, since it would be one on the worker', async () => {
  const base = scratchFolder({ 'kustomization.yaml': 'resources: [a.yaml]', 'a.yaml': map('a') });
  expect(
    (await refusal(render({ 'kustomization.yaml': `resources: [${base}]` }, { paths: ['.'] }))).message,
  ).toContain('use a relative path');
});

test("kustomize's own error arrives, without the secret that it quotes", async () => {
  const files = {
    'app/kustomization.yaml': 'secretGenerator: [{name: s, literals: [password=hunter22, broken]}]',
  };
  const error = await refusal(render(files, { paths: ['app'] }));
  expect(error.retryable).toBe(false);
  expect(error.message).toMatch(/^app: .*literal/);
  expect(error.message).not.toMatch(/hunter22|windlass-render/);
});

test('a remote base is fetched at its ref, with the bases that it has in turn', async () => {
  const repository = scratchFolder({
    'base/kustomization.yaml': 'resources: [a.yaml]',
    'base/a.yaml': map('remote'),
    'app/kustomization.yaml': 'resources: [../base]',
  });
  commitAll(repository);
  git(repository, 'tag', 'v1');
  git(repository, 'rm', '-r', '--quiet', 'app');
  commitAll(repository);
  using remote = await serveGit(repository);
  const files = { 'kustomization.yaml': `namePrefix: my-\nresources: ["${remote.url}//app?ref=v1"]` };
  expect((await render(files, { paths: ['.'] })).names).toEqual(['my-remote']);
});
