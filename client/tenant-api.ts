import * as z from 'zod';
import type { ResourceName } from '../model/controller/kind.js';
import { parseInput, WindlassError } from '../model/failure.js';
import type { RolledTenant, RollStatus } from '../model/roll/status.js';
import { refusalShown, type TenantStatus } from '../model/tenant/status.js';
import type { Backend } from './backend.js';
import type { FullStatus } from './report.js';
import { type RollOptions, type Rolls, rollsOf } from './rolls.js';
import { showDirectly } from './shown-values.js';
import {
  applyTenant,
  createTenant,
  patchTenant,
  planTenant,
  suspendTenant,
  type TenantCondition,
  type TenantCreation,
  type TenantDeletion,
  type TenantOptions,
  type TenantPatch,
  type TenantReconcile,
  updateTenant,
} from './tenant-changes.js';
import {
  listTenants,
  pageOfTenants,
  type TenantFilter,
  type TenantPage,
  type TenantPageOptions,
  type TenantSummary,
} from './tenant-list.js';
import { findTenant, getTenant, settledTenant } from './tenants.js';

export type FollowedRoll = RollOptions & { onTenant?(tenant: RolledTenant): void };

export interface RollResult extends RollStatus {
  /** It has ended before its last step. */
  stopped: boolean;
}

/** Those that change a tenant resolve once its workflow has accepted the message. */
export interface Tenants {
  /** Rejects with `Conflict` if the tenant exists, even in its delete grace. */
  create(tenant: TenantCreation): Promise<TenantStatus>;
  apply(tenant: TenantOptions): Promise<TenantStatus>;
  patch(patch: TenantPatch): Promise<TenantStatus>;
  /** What `apply` would do in the cluster. Writes nothing. */
  plan(tenant: Omit<TenantOptions, 'ifGeneration'>): Promise<FullStatus>;
  suspend(tenant: TenantCondition): Promise<TenantStatus>;
  resume(tenant: TenantCondition): Promise<TenantStatus>;
  delete(options: TenantDeletion): Promise<TenantStatus>;
  restore(name: ResourceName): Promise<TenantStatus>;
  reconcile(options: TenantReconcile): Promise<TenantStatus>;
  /**
   * Waits, from the answer to a change, until the tenant has acted on it. It is Running only if the change was applied:
   * if it runs on as it was, this rejects with `Refused`. Any other phase comes with its cause.
   */
  settled(accepted: TenantStatus): Promise<TenantStatus>;
  /** These three need no worker. */
  get(name: ResourceName): Promise<TenantStatus>;
  list(filter?: TenantFilter): Promise<TenantSummary[]>;
  page(options?: TenantPageOptions): Promise<TenantPage>;
  /** Starts a roll, and follows it to its end. */
  roll(options: FollowedRoll): Promise<RollResult>;
}

export function tenantsOf(backend: Backend, show = showDirectly(backend)): Tenants {
  return {
    create: async (tenant) => createTenant(backend, tenant).then(show),
    apply: async (tenant) => applyTenant(backend, tenant).then(show),
    patch: async (patch) => patchTenant(backend, patch).then(show),
    plan: (tenant) => planTenant(backend, tenant),
    suspend: async (tenant) => suspendTenant(backend, tenant, true).then(show),
    resume: async (tenant) => suspendTenant(backend, tenant, false).then(show),
    delete: (options) => updateTenant(backend, 'delete', options).then(show),
    restore: (name) => updateTenant(backend, 'restore', name).then(show),
    reconcile: (options) => updateTenant(backend, 'reconcile', options).then(show),
    settled: async (accepted) =>
      show(unlessRefused(await settledTenant(() => findTenant(backend, accepted), accepted))),
    get: (name) => getTenant(backend, name).then(show),
    list: (filter) => listTenants(backend, filter),
    page: (options) => pageOfTenants(backend, options),
    roll: (options) => rollToEnd(rollsOf(backend), options),
  };
}

export function unlessRefused(status: TenantStatus): TenantStatus {
  const refusal = refusalShown(status);
  if (!refusal) return status;
  const { namespace, name } = status;
  throw new WindlassError(
    'Refused',
    `${namespace}/${name} runs on as it was (${refusal.reason}): ${refusal.message}`,
  );
}

export async function rollToEnd(rolls: Rolls, { onTenant, ...options }: FollowedRoll): Promise<RollResult> {
  parseInput(z.function().optional(), onTenant, 'onTenant');
  return followRoll(rolls, await rolls.start(options), onTenant);
}

/** Tells of each tenant as the roll is done with it, and of each status. */
export async function followRoll(
  rolls: Rolls,
  started: RollStatus,
  onTenant?: FollowedRoll['onTenant'],
  onStatus?: (status: RollStatus) => void,
): Promise<RollResult> {
  const told = new Set<string>();
  let last = started;
  for await (last of rolls.follow(started.id)) {
    for (const tenant of last.tenants) {
      const key = `${tenant.namespace}/${tenant.name} ${tenant.outcome}`;
      if (tenant.outcome === 'not-started' || tenant.outcome === 'upgrading' || told.has(key)) continue;
      told.add(key);
      onTenant?.(tenant);
    }
    onStatus?.(last);
  }
  return { ...last, stopped: last.outcome !== 'succeeded' && last.outcome !== 'planned' };
}
