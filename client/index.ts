// `windlass-deploy/client`. Whatever is exported here has to keep working, so the list is short.
export { type FailureType, type Problem, WindlassError } from '../model/failure.js';
export type { Finding } from '../model/plan/finding.js';
export type { Change, Failure, Outcome, RunStatus } from '../model/run/status.js';
export type { Windlass } from './api.js';
export { connect } from './client.js';
export type { DeployOptions, DeployRequest } from './deploy.js';
export type {
  DestroyOptions,
  ForgetOptions,
  ImportOptions,
  InspectOptions,
  RollbackOptions,
} from './releases.js';
export type { DiffOptions, GetOptions, ReleasesOptions, StatusOptions } from './reads.js';
export type { ReleaseSummary } from '../model/release/reads.js';
export type { Run, VoteOptions } from './run.js';
export type { ScanOptions } from './scan.js';
export type { TestOptions } from './test-release.js';
export type { ConnectOptions } from './backend.js';
export type { TenantStatus } from '../model/tenant/status.js';
export type { RollStatus } from '../model/roll/status.js';
export type { RollOptions, Rolls } from './rolls.js';
export type { Tenants } from './tenant-api.js';
export type { RegistrySpec, RegistryStatus } from '../model/registry/resource.js';
export type { Registries } from './registries.js';
export type { FollowerView } from '../model/follow/resource.js';
export type { Followers, FollowerOptions } from './followers.js';
