import type { ReleaseList, RevisionContents, RevisionDiff } from '../model/release/reads.js';
import { type DeployOptions, prepareDeploy, startDeploy } from './deploy.js';
import { type ConnectOptions, openBackend } from './backend.js';
import { type Followers, followersOf } from './followers.js';
import { type ListOptions, type RunSummary, listRuns } from './list.js';
import {
  type DiffOptions,
  type FromCluster,
  type GetOptions,
  type ReleasesOptions,
  type ReleaseStatus,
  type StatusOptions,
  diffRevisions,
  getRevision,
  listReleases,
  releaseStatus,
} from './reads.js';
import { type Registries, registriesOf } from './registries.js';
import {
  type DestroyOptions,
  type ForgetOptions,
  type FullInspection,
  type ImportOptions,
  type InspectOptions,
  type RollbackOptions,
  inspect,
  startFromRecord,
} from './releases.js';
import { type Rolls, rollsOf } from './rolls.js';
import { type Run, findRun } from './run.js';
import { type FullScan, type ScanOptions, scan } from './scan.js';
import { type Tenants, tenantsOf } from './tenant-api.js';
import { type FullTestResult, type TestOptions, testRelease } from './test-release.js';

/** Every method rejects with a `WindlassError`. Those that start a run resolve once a worker has taken it. */
export interface Windlass {
  deploy(options?: DeployOptions): Promise<Run>;
  rollback(options: RollbackOptions): Promise<Run>;
  destroy(options: DestroyOptions): Promise<Run>;
  /** Takes a Helm release over as it runs, with its revisions, and retires Helm's record. */
  importHelm(options: ImportOptions): Promise<Run>;
  /** Drops a release's record and marks, and leaves its objects. */
  forget(options: ForgetOptions): Promise<Run>;
  /** A run that was started elsewhere, or earlier. */
  run(id: string): Promise<Run>;
  list(options?: ListOptions): Promise<RunSummary[]>;
  /** A release's revisions and, with `drift`, how the cluster differs from the last good one. */
  inspect(options: InspectOptions): Promise<FullInspection>;
  /** The releases of one namespace or of all, with their latest revision and their health. */
  releases(options?: ReleasesOptions): Promise<ReleaseList>;
  /** The same for one release, with its open runs. */
  status(options: StatusOptions): Promise<ReleaseStatus>;
  /** The objects, values or notes of a revision. */
  get(options: GetOptions): Promise<FromCluster<RevisionContents>>;
  /** How the objects of two revisions differ. */
  diff(options: DiffOptions): Promise<FromCluster<RevisionDiff>>;
  /** Runs the test hooks of the last good revision. One that fails makes `passed` false, and is no rejection. */
  test(options: TestOptions): Promise<FullTestResult>;
  /** Runs the consistency checks on one cluster. It repairs nothing. */
  scan(options?: ScanOptions): Promise<FullScan>;
  followers: Followers;
  tenants: Tenants;
  rolls: Rolls;
  registries: Registries;
  /** Closes the connection. Runs go on. */
  close(): Promise<void>;
}

export async function connect(settings: ConnectOptions = {}): Promise<Windlass> {
  const backend = await openBackend(settings);
  return {
    deploy: async (options = {}) => startDeploy(backend, await prepareDeploy(options)),
    rollback: (options) => startFromRecord(backend, 'rollback', options),
    destroy: (options) => startFromRecord(backend, 'destroy', options),
    importHelm: (options) => startFromRecord(backend, 'importHelm', options),
    forget: (options) => startFromRecord(backend, 'forget', options),
    run: (id) => findRun(backend, id),
    list: (options) => listRuns(backend, options),
    inspect: (options) => inspect(backend, options),
    releases: (options) => listReleases(backend, options),
    status: (options) => releaseStatus(backend, options),
    get: (options) => getRevision(backend, options),
    diff: (options) => diffRevisions(backend, options),
    test: (options) => testRelease(backend, options),
    scan: (options) => scan(backend, options),
    followers: followersOf(backend),
    tenants: tenantsOf(backend),
    rolls: rollsOf(backend),
    registries: registriesOf(backend),
    close: () => backend.temporal.connection.close(),
  };
}
