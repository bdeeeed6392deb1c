import { mkdir, readFile, writeFile } from 'node:fs/promises';
import { join, resolve } from 'node:path';
import { setTimeout as sleep } from 'node:timers/promises';
import type { Cluster } from '../activities/kubernetes/cluster.js';
import { connect } from '../activities/kubernetes/connect.js';
import { builtModule } from '../embedded/process/background.js';
import { Daemon } from '../embedded/process/daemon.js';
import { EXTRA_PORTS, type TemporalAddresses, temporalServer } from '../embedded/temporal/server.js';
import { findTool } from '../embedded/tools/find.js';
import { WindlassError } from '../model/failure.js';
import { refTo } from '../model/kubernetes/object.js';
import { type ControlPlane, controlPlane, etcd } from './cluster/control-plane.js';
import { type SandboxCredentials, writeCredentials, writeKubeconfig } from './cluster/credentials.js';
import { startEgressGate } from './cluster/egress.js';
import { startNode } from './node/node.js';
import {
  sandboxFolder,
  type SandboxOptions,
  type SandboxState,
  type SandboxWorker,
  writeState,
} from './sandbox.js';
import { workerVariables } from './worker-variables.js';

export interface Sandbox extends SandboxState {
  /** These two can be stopped and started again, on the same ports and data. */
  temporal: Daemon;
  apiServers: Daemon[];
  stop(): Promise<void>;
}

/** No pod is admitted until the controller manager has made the default service account. */
async function awaitControllers(cluster: Cluster, name: string, folder: string): Promise<void> {
  const deadline = Date.now() + 120_000;
  while (!(await cluster.get(refTo('v1', 'ServiceAccount', 'default', 'default')))) {
    if (Date.now() > deadline) {
      throw new WindlassError(
        'Unreachable',
        `the controllers of ${name} did not start; see the logs in ${folder}`,
      );
    }
    await sleep(100);
  }
}

/** Waits for all, also after a failure, so that nothing is still starting when the clean-up runs. */
async function together(work: Promise<unknown>[]): Promise<void> {
  for (const result of await Promise.allSettled(work)) if (result.status === 'rejected') throw result.reason;
}

/** Starts a sandbox whose servers are children of this process, and whose nodes run in it. */
export async function startSandbox({ home, clusters, worker }: SandboxOptions): Promise<Sandbox> {
  const folder = sandboxFolder(home);
  await mkdir(folder, { recursive: true, mode: 0o700 });
  const kubeconfig = join(folder, 'kubeconfig');
  const contexts = Array.from({ length: clusters }, (_, index) =>
    index ? `sandbox-${index + 1}` : 'sandbox',
  );

  const stops: (() => unknown)[] = [];
  const stop = async (): Promise<void> => {
    for (const next of stops.splice(0).reverse()) await next();
  };
  const start = (daemon: Daemon): Promise<void> => {
    stops.push(() => daemon.stop());
    return daemon.start();
  };
  const startCluster = async (
    { name, apiServer, controllers }: ControlPlane,
    tls: SandboxCredentials['tls'],
  ) => {
    await start(apiServer);
    await together(controllers.map(start));
    const cluster = await connect({ kubeconfig, context: name });
    stops.push(await startNode(cluster, tls));
    await awaitControllers(cluster, name, folder);
  };

  try {
    const credentials = await writeCredentials(folder);
    const gate = await startEgressGate(folder, credentials);
    stops.push(gate.stop);
    // The clusters do not survive the machine either, so waiting for the disk would buy nothing.
    const temporal = await temporalServer({
      program: await findTool('temporal'),
      folder,
      durable: false,
      ports: EXTRA_PORTS,
    });
    const store = await etcd(folder, credentials);
    const shared = { folder, credentials, etcdUrl: store.url, egressFile: gate.configFile };
    const planes = await Promise.all(contexts.map((name) => controlPlane(name, shared)));
    await writeKubeconfig(kubeconfig, planes, credentials);
    await together([
      start(temporal.daemon),
      start(store.daemon).then(() => together(planes.map((plane) => startCluster(plane, credentials.tls)))),
    ]);

    const addresses = temporal.addresses as Required<TemporalAddresses>;
    const { address: temporalAddress, httpAddress: temporalHttpAddress, uiUrl } = addresses;
    const env = {
      KUBECONFIG: kubeconfig,
      TEMPORAL_ADDRESS: temporalAddress,
      TEMPORAL_NAMESPACE: 'default',
      WINDLASS_HOME: resolve(home),
      WINDLASS_OFFLINE: '1',
      // It would go before the Temporal address, and send what is meant for the sandbox to real clusters.
      WINDLASS_SERVER: '',
    };
    const state = { kubeconfig, contexts, temporalAddress, temporalHttpAddress, uiUrl, env };
    if (worker) await start(await sandboxWorker(folder, worker, state));
    writeState(home, state);
    return {
      ...state,
      temporal: temporal.daemon,
      apiServers: planes.map(({ apiServer }) => apiServer),
      stop,
    };
  } catch (error) {
    await stop();
    throw error;
  }
}

/**
 * Any user of the machine can call this worker, but a program or a chart reaches it only through the artifact store, since it
 * fetches no git remote. Nothing is scheduled.
 */
const DEFAULT_CONFIG = { version: 1, render: { programs: true, chartUrls: ['*'] }, scans: { clusters: [] } };

/** `windlass worker` on the sandbox's Temporal and clusters, not yet started. */
async function sandboxWorker(
  folder: string,
  { config, watch }: SandboxWorker,
  { env }: SandboxState,
): Promise<Daemon> {
  const file = config ?? join(folder, 'worker.yaml');
  if (!config) await writeFile(file, JSON.stringify(DEFAULT_CONFIG));
  return new Daemon({
    name: 'worker',
    folder,
    program: process.execPath,
    args: [builtModule('cli/windlass.js'), 'worker', '--config', file, ...(watch ? ['--watch'] : [])],
    env: { ...workerVariables(process.env, config !== undefined), ...env, WINDLASS_LOG: 'info' },
    ready: async () => (await readFile(join(folder, 'worker.log'), 'utf8')).includes('"worker started"'),
  });
}
