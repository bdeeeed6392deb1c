import { fileURLToPath } from 'node:url';
import { expect, test } from 'vitest';
import { type KubeObject, refTo } from '../../model/object.js';
import { hasKcl, hasNickel } from '../support/renderers.js';
import { kube, uniqueName } from '../support/sandbox.js';
import { windlass } from '../support/windlass.js';
import { startTestWorker } from '../support/worker.js';

const example = (name: string) => fileURLToPath(new URL(`../../examples/${name}`, import.meta.url));

async function deployExample(name: string, ...flags: string[]) {
  const namespace = uniqueName(name);
  const { exitCode, stdout, stderr } = await windlass(
    ['deploy', 'dev', '-n', namespace, '--json', ...flags],
    { cwd: example(name) },
  );
  expect(exitCode, stdout + stderr).toBe(0);
  const cluster = await kube();
  return (apiVersion: string, kind: string, object: string): Promise<KubeObject | undefined> =>
    cluster.get(refTo(apiVersion, kind, object, namespace));
}

const running = (readyReplicas: number, container: object) => ({
  spec: { template: { spec: { containers: [container] } } },
  status: { readyReplicas },
});

test.concurrent('the workloads example deploys a preset, a typed Deployment and a ConfigMap', async () => {
  const get = await deployExample('workloads');
  expect(await get('apps/v1', 'Deployment', 'api')).toMatchObject(
    running(2, { image: 'example.com/orders/api:1.4.2' }),
  );
  expect(await get('apps/v1', 'Deployment', 'mailer')).toMatchObject(running(1, { name: 'mailer' }));
  expect(await get('v1', 'Service', 'api')).toMatchObject({ spec: { type: 'NodePort' } });
});

test
  .skipIf(!hasKcl)
  .concurrent("the KCL example deploys with the environment's values and the image tag", async () => {
    const get = await deployExample('kcl', '--image-tag', '3826648');
    expect(await get('apps/v1', 'Deployment', 'catalog')).toMatchObject(
      running(2, { image: 'example.com/catalog/api:3826648', env: [{ name: 'ENVIRONMENT', value: 'dev' }] }),
    );
  });

test.skipIf(!hasNickel).concurrent('the Nickel example deploys a preset of the shipped library', async () => {
  const get = await deployExample('nickel', '--image-tag', 'v7', '--set', 'replicas=1');
  expect(await get('apps/v1', 'Deployment', 'billing')).toMatchObject(
    running(1, { image: 'example.com/billing/api:v7' }),
  );
  expect(await get('v1', 'ConfigMap', 'billing')).toMatchObject({ data: { ENVIRONMENT: 'dev' } });
});

test.concurrent('a worker runs no program unless its configuration says so', async ({ onTestFinished }) => {
  const worker = await startTestWorker();
  onTestFinished(() => worker.kill());
  for (const name of ['kcl', 'nickel']) {
    const { exitCode, stdout, stderr } = await windlass(['plan', 'dev'], { cwd: example(name), worker });
    expect(stdout + stderr).toContain('set render.programs to true');
    expect(exitCode).toBe(3);
  }
});
