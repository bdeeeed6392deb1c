import { type DeployOptions, prepareDeploy, startDeploy } from './deploy.js';
import { type Link, openLink } from './link.js';
import { type ListOptions, type RunSummary, listRuns } from './list.js';
import { type Registries, registriesOf } from './registries.js';
import {
  type DestroyOptions,
  type FullInspection,
  type InspectOptions,
  type RollbackOptions,
  inspect,
  startFromRecord,
} from './releases.js';
import { type Run, findRun } from './run.js';
import { type FullScan, type ScanOptions, scan } from './scan.js';
import type { ConnectOptions } from './settings.js';
import { type Tenants, tenantsOf } from './tenant-api.js';

/** Every method rejects with a `WindlassError`. The three that start a run resolve once a worker has taken it. */
export interface Windlass {
  deploy(options?: DeployOptions): Promise<Run>;
  rollback(options: RollbackOptions): Promise<Run>;
  destroy(options: DestroyOptions): Promise<Run>;
  /** A run that was started elsewhere, or earlier. */
  run(id: string): Promise<Run>;
  list(options?: ListOptions): Promise<RunSummary[]>;
  /** A release's revisions and, with `drift`, how the cluster differs from the last good one. */
  inspect(options: InspectOptions): Promise<FullInspection>;
  /** Runs the consistency checks on one cluster. It repairs nothing. */
  scan(options?: ScanOptions): Promise<FullScan>;
  tenants: Tenants;
  registries: Registries;
  /** Closes the connection. Runs go on. */
  close(): Promise<void>;
}

function clientOf(link: Link): Windlass {
  return {
    deploy: async (options = {}) => startDeploy(link, await prepareDeploy(options)),
    rollback: (options) => startFromRecord(link, 'rollback', options),
    destroy: (options) => startFromRecord(link, 'destroy', options),
    run: (id) => findRun(link, id),
    list: (options) => listRuns(link, options),
    inspect: (options) => inspect(link, options),
    scan: (options) => scan(link, options),
    tenants: tenantsOf(link),
    registries: registriesOf(link),
    close: () => link.temporal.connection.close(),
  };
}

export async function connect(options: ConnectOptions = {}): Promise<Windlass> {
  return clientOf(await openLink(options));
}
