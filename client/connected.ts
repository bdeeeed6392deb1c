import type { HelmAnswer } from '../model/helm/reads.js';
import type { TenantStatus } from '../model/tenant/status.js';
import type { Windlass } from './api.js';
import type { Backend } from './backend.js';
import { type PreparedDeploy, startDeploy } from './deploy.js';
import { followersOf } from './followers.js';
import { type HelmQuery, readHelm } from './helm.js';
import { listRuns } from './list.js';
import { diffRevisions, getRevision, listReleases, releaseStatus } from './reads.js';
import { registriesOf } from './registries.js';
import { inspect, type RecordRunOptions, type RecordRunType, startFromRecord } from './releases.js';
import { rollsOf } from './rolls.js';
import { findRun, type Run } from './run.js';
import { scan } from './scan.js';
import { tenantsOf } from './tenant-api.js';
import { findTenant, settledTenant } from './tenants.js';
import { testRelease } from './test-release.js';

/** What the public client and the CLI are both built on. It goes to Temporal, or else through a server. */
export interface Connected extends Omit<Windlass, 'deploy' | RecordRunType> {
  user: string;
  /** `implied` lists the fields that came from the kubeconfig. */
  startDeploy(prepared: PreparedDeploy, implied?: string[]): Promise<Run>;
  startFromRecord(type: RecordRunType, options: RecordRunOptions, implied?: string[]): Promise<Run>;
  readHelm(where: HelmQuery): Promise<HelmAnswer>;
  settleTenant(from: TenantStatus, onChange?: (status: TenantStatus) => void): Promise<TenantStatus>;
}

export function connectedTo(backend: Backend): Connected {
  return {
    user: backend.user,
    startDeploy: (prepared, implied) => startDeploy(backend, prepared, implied),
    startFromRecord: (type, options, implied) => startFromRecord(backend, type, options, implied),
    run: (id) => findRun(backend, id),
    list: (options) => listRuns(backend, options),
    inspect: (options) => inspect(backend, options),
    releases: (options) => listReleases(backend, options),
    status: (options) => releaseStatus(backend, options),
    get: (options) => getRevision(backend, options),
    diff: (options) => diffRevisions(backend, options),
    test: (options) => testRelease(backend, options),
    scan: (options) => scan(backend, options),
    readHelm: (where) => readHelm(backend, where),
    settleTenant: (from, onChange) => settledTenant(() => findTenant(backend, from), from, onChange),
    followers: followersOf(backend),
    tenants: tenantsOf(backend),
    rolls: rollsOf(backend),
    registries: registriesOf(backend),
    close: () => backend.temporal.connection.close(),
  };
}
