import { expect, onTestFinished, test } from 'vitest';
import { Daemon } from '../../embedded/process/daemon.js';
import { answers, freePort } from '../../embedded/process/ports.js';
import { etcd } from '../../sandbox/cluster/control-plane.js';
import { writeCredentials, writeKubeconfig } from '../../sandbox/cluster/credentials.js';
import { laptop } from '../support/laptop.js';
import { kubectl, scratchFolder } from '../support/sandbox.js';
import { has, required } from '../support/tools.js';

const isInstalled = await has('oldest-apiserver', 'eval "$(.ci/install-oldest-kubernetes)" provides it');

/** It knows too few of the sandbox's flags to run as part of one. */
async function startOldestApiServer(kubeconfig: string): Promise<void> {
  const folder = scratchFolder();
  const credentials = await writeCredentials(folder);
  const { files, tls, token } = credentials;
  const store = await etcd(folder, credentials);
  const port = await freePort();
  const server = `https://127.0.0.1:${port}`;
  const flags = {
    ...{ 'bind-address': '127.0.0.1', 'advertise-address': '127.0.0.1', 'endpoint-reconciler-type': 'none' },
    ...{ 'secure-port': port, 'insecure-port': 0, 'token-auth-file': files.tokens },
    ...{ 'tls-cert-file': files.cert, 'tls-private-key-file': files.key, 'etcd-servers': store.url },
    ...{ 'etcd-cafile': files.ca, 'etcd-certfile': files.cert, 'etcd-keyfile': files.key },
  };
  const apiServer = new Daemon({
    ...{ name: 'apiserver', folder, program: required('oldest-apiserver') },
    args: Object.entries(flags).map(([flag, value]) => `--${flag}=${value}`),
    ready: () => answers(`${server}/readyz`, { ca: tls.ca, headers: { authorization: `Bearer ${token}` } }),
  });
  for (const daemon of [store.daemon, apiServer]) {
    await daemon.start();
    onTestFinished(() => daemon.stop());
  }
  await writeKubeconfig(kubeconfig, [{ name: 'old', server }], credentials);
}

test.skipIf(!isInstalled)('a deploy to Kubernetes 1.17 is refused, and writes nothing', async () => {
  const { env, run } = laptop();
  await startOldestApiServer(env.KUBECONFIG);
  expect(await run('deploy -f app.json --name app -n default')).toMatchObject({
    exitCode: 2,
    stderr: expect.stringContaining('runs Kubernetes 1.17, and Windlass needs 1.25 or later'),
  });
  const left = await kubectl(
    '--kubeconfig',
    env.KUBECONFIG,
    'get',
    'configmaps,secrets',
    '-n',
    'default',
    '-o',
    'name',
  );
  expect(left).toBe('');
});
