import { execa } from 'execa';
import { expect, test } from 'vitest';
import { renderProject } from './programs.js';

const workloads = [{ preset: 'enterprise', name: 'api', image: 'example.com/api', replicas: 2 }];

test("a preset takes the deploy's namespace and tag, and falls back to provisioning", async () => {
  const project = { namespace: 'shop', images: { api: { repository: 'example.com/api' } } };
  const [deployment] = (await renderProject({ workloads }, { project, request: { imageTag: '3826648' } }))
    .objects;
  expect(deployment).toMatchObject({
    metadata: { namespace: 'shop' },
    spec: {
      template: {
        metadata: { labels: { version: '3826648' } },
        spec: { containers: [{ image: 'example.com/api:3826648', imagePullPolicy: 'IfNotPresent' }] },
      },
    },
  });
  expect((await renderProject({ workloads })).objects[0].metadata.namespace).toBe('provisioning');
});

test('a mistake in an override has the line of windlass.yaml and the path of the field', async () => {
  const mistaken = [{ ...workloads[0], container: { resources: { limits: { memory: '2GB' } } } }];
  await expect(renderProject({ workloads: mistaken })).rejects.toThrow(
    /windlass\.yaml:15.*workloads\[0\]\.container\.resources\.limits\.memory.*expected a quantity/,
  );
});

test('the built package exports the builders as windlass-deploy/workloads', async () => {
  const code = `console.log(Object.keys(await import('windlass-deploy/workloads')).join())`;
  const { stdout } = await execa(process.execPath, ['--input-type=module', '--eval', code]);
  expect(stdout).toBe('configMap,deployment,fromSnakeCase,preset,service');
});
