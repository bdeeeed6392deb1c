import { cpSync, readFileSync } from 'node:fs';
import { join } from 'node:path';
import { fileURLToPath } from 'node:url';
import { expect, test } from 'vitest';
import type { DeployOptions } from '../../client/deploy.js';
import { loadConfig } from '../../worker/config.js';
import { commitAll, serveGit } from '../support/git.js';
import { kube, scratchFolder, uniqueName } from '../support/sandbox.js';
import { clientFor, finished, linkFor } from '../support/windlass.js';
import { startTestWorker } from '../support/worker.js';

const example = (name: string) => fileURLToPath(new URL(`../../examples/${name}`, import.meta.url));

async function deploy(name: string, options: DeployOptions): Promise<string> {
  return (await finished((await clientFor()).deploy({ cwd: example(name), ...options }))).outcome;
}

async function live(kind: string, name: string, namespace: string): Promise<any> {
  return (await kube()).get({
    apiVersion: kind === 'Deployment' ? 'apps/v1' : 'v1',
    kind,
    metadata: { name, namespace },
  });
}

test.concurrent("the manifests example runs its own image at the environment's tag", async () => {
  const namespace = uniqueName('manifests');
  expect(await deploy('manifests', { environment: 'prod', namespace })).toBe('succeeded');
  expect((await live('Deployment', 'web', namespace)).spec.template.spec.containers[0].image).toBe(
    'nginx:1.27',
  );
});

test.concurrent('the Helm example keeps its generated password through an upgrade', async () => {
  const namespace = uniqueName('helm');
  expect(await deploy('helm', { environment: 'dev', namespace })).toBe('succeeded');
  const { data } = await live('Secret', 'cache', namespace);
  expect(await deploy('helm', { environment: 'prod', namespace })).toBe('succeeded');
  expect((await live('Secret', 'cache', namespace)).data).toEqual(data);
  expect((await live('Deployment', 'cache', namespace)).spec.template.spec.containers[0].args).toContain(
    '1gb',
  );
});

test.concurrent('the kustomize example deploys its overlay', async () => {
  const namespace = uniqueName('kustomize');
  expect(await deploy('kustomize', { environment: 'prod', namespace })).toBe('succeeded');
  expect((await live('Deployment', 'web', namespace)).spec.replicas).toBe(3);
});

test.concurrent(
  'the git example is deployed by a plain Temporal call, and its revision records the commit',
  async () => {
    const [folder, namespace] = [scratchFolder(), uniqueName('git')];
    cpSync(example('git'), folder, { recursive: true });
    const commit = commitAll(folder);
    using remote = await serveGit(folder);
    const { render } = await loadConfig(join(folder, 'worker.yaml'));
    const worker = await startTestWorker({
      config: { render: { gitRemotes: [...render.gitRemotes, remote.url] } },
    });
    try {
      const request = JSON.parse(readFileSync(join(folder, 'request.json'), 'utf8'));
      request.source.git.url = remote.url;
      const { temporal, taskQueue } = await linkFor(worker);
      const status = await temporal.workflow.execute('deploy', {
        taskQueue,
        workflowId: namespace,
        args: [{ ...request, namespace }],
      });
      expect(status.outcome).toBe('succeeded');
      const { clusters } = await (await clientFor(worker)).inspect({ name: 'docs', namespace });
      expect(clusters[0]?.revisions[0]?.provenance).toEqual({
        commit,
        environment: 'dev',
        repository: remote.url,
      });
    } finally {
      await worker.stop();
    }
  },
);
