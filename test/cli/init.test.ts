import { readFileSync } from 'node:fs';
import { expect, test } from 'vitest';
import { initProject } from '../../client/pack/init.js';
import { chartFiles, configMapText as map, refusal, render } from '../support/render.js';
import { scratchFolder } from '../support/sandbox.js';
import { windlass } from '../support/windlass.js';

test('init writes a project that renders, and does not overwrite it', async () => {
  const cwd = scratchFolder({
    'k8s/a.yaml': map('a'),
    'k8s/prod/p.yaml': map('only-prod'),
    'mixed/b.yaml': map('b'),
    'mixed/settings.yaml': 'debug: true',
    'package.json': '{}',
    'deploy/base/kustomization.yaml': 'resources: [c.yaml]',
    'deploy/base/c.yaml': map('c'),
    'deploy/overlays/dev/kustomization.yaml': 'resources: [../../base/]\nnameSuffix: -dev',
    'deploy/overlays/prod/kustomization.yaml': 'resources: [../../base]\nnameSuffix: -prod',
    ...chartFiles('cache', { 'values-dev.yaml': 'size: 1', 'values-prod.yaml': 'size: 9' }),
  });
  const first = await windlass(['init', '--name', 'shop'], { cwd });
  expect(first).toMatchObject({ exitCode: 0, stdout: expect.stringContaining('windlass render dev') });
  expect((await render(cwd, { environment: 'dev' })).names).toEqual(['a', 'b', 'cache', 'c-dev']);
  const prod = await render(cwd, { environment: 'prod' });
  expect(prod.names).toEqual(['a', 'b', 'only-prod', 'cache', 'c-prod']);
  expect(prod.objects[3]).toMatchObject({
    metadata: { namespace: 'shop-prod' },
    data: { values: '{"size":9}' },
  });
  expect((await refusal(initProject(cwd))).message).toContain('exists already');
});

test('a lone chart is rendered under the name that is given, as by "helm install NAME"', async () => {
  const folder = scratchFolder(chartFiles('cache'));
  await initProject(folder, { name: 'web' });
  expect(readFileSync(`${folder}/windlass.yaml`, 'utf8')).toMatch(/helm:\s+name: web\s+chart: cache/);
});

test('a folder with only a Dockerfile gets a workload on its port', async () => {
  const folder = scratchFolder({ Dockerfile: 'FROM scratch\nEXPOSE 3000\n' });
  await initProject(folder, { name: 'api' });
  expect((await render(folder)).objects).toMatchObject([
    { kind: 'Deployment' },
    { kind: 'Service', spec: { ports: [{ port: 3000 }] } },
  ]);
});

test('a folder with nothing to deploy is refused', async () => {
  expect((await refusal(initProject(scratchFolder({ 'notes.yaml': 'a: 1' })))).message).toContain(
    'holds no manifests',
  );
});
