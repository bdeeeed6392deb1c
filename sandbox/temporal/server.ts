import { join } from 'node:path';
import { SEARCH_ATTRIBUTES } from '../../model/search-attributes.js';
import { Daemon } from '../process/daemon.js';
import { LOOPBACK, freePort } from '../process/ports.js';
import { answers } from '../process/probe.js';

export interface TemporalAddresses {
  /** `host:port` of the gRPC API. */
  address: string;
  /** `host:port` of the HTTP API. */
  httpAddress: string;
  uiUrl: string;
}

export interface TemporalServerOptions {
  program: string;
  folder: string;
  /** False skips waiting for the disk. Runs then survive the server's death, but not the machine's. */
  durable: boolean;
}

const DYNAMIC_CONFIG = {
  // At its default, the server pauses up to 50 ms before it hands out each task.
  'history.transferProcessorMaxPollRPS': 1000,
  'system.enableActivityEagerExecution': true,
  'system.enableEagerWorkflowStart': true,
  // One partition: a task never waits in one that nobody polls.
  'matching.numTaskqueueReadPartitions': 1,
  'matching.numTaskqueueWritePartitions': 1,
};

const repeated = (flag: string, values: Record<string, unknown>): string[] =>
  Object.entries(values).flatMap(([key, value]) => [flag, `${key}=${value}`]);

/** Temporal's development server on a SQLite file and free loopback ports, not yet started. */
export async function temporalServer(
  options: TemporalServerOptions,
): Promise<{ daemon: Daemon; addresses: TemporalAddresses }> {
  const { program, folder, durable } = options;
  const [port, httpPort, uiPort] = [await freePort(), await freePort(), await freePort()];
  const addresses = {
    address: `${LOOPBACK}:${port}`,
    httpAddress: `${LOOPBACK}:${httpPort}`,
    uiUrl: `http://${LOOPBACK}:${uiPort}`,
  };
  const daemon = new Daemon({
    name: 'temporal',
    folder,
    program,
    args: [
      'server',
      'start-dev',
      `--ip=${LOOPBACK}`,
      `--port=${port}`,
      `--http-port=${httpPort}`,
      `--ui-port=${uiPort}`,
      `--db-filename=${join(folder, 'temporal.db')}`,
      '--disable-config-file',
      '--log-level=error',
      ...repeated('--sqlite-pragma', { journal_mode: 'WAL', synchronous: durable ? 'FULL' : 'OFF' }),
      ...repeated('--search-attribute', SEARCH_ATTRIBUTES),
      ...repeated('--dynamic-config-value', DYNAMIC_CONFIG),
    ],
    // The server must find a name for its user, and a container's uid often has none.
    env: { USER: 'windlass' },
    ready: () => answers(`http://${addresses.httpAddress}/api/v1/namespaces/default`),
  });
  return { daemon, addresses };
}
