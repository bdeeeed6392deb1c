import type { ResourceName } from '../model/controller/kind.js';
import { WindlassError } from '../model/failure.js';
import { refusalShown, type TenantStatus } from '../model/tenant/status.js';
import type { Backend } from './backend.js';
import {
  listTenants,
  type RollOptions,
  type RollResult,
  rollPool,
  type TenantFilter,
  type TenantSummary,
} from './tenant-fleet.js';
import {
  applyTenant,
  type TenantDeletion,
  getTenant,
  type TenantReconcile,
  settledTenant,
  type TenantOptions,
  updateTenant,
} from './tenants.js';

/** The four that change a tenant resolve once its workflow has accepted the message. */
export interface Tenants {
  apply(tenant: TenantOptions): Promise<TenantStatus>;
  delete(options: TenantDeletion): Promise<TenantStatus>;
  restore(name: ResourceName): Promise<TenantStatus>;
  reconcile(options: TenantReconcile): Promise<TenantStatus>;
  /**
   * Waits, from the answer to a change, until the tenant has acted on it. It is Running only if the change was applied:
   * if it runs on as it was, this rejects with `Refused`. Any other phase comes with its cause.
   */
  settled(accepted: TenantStatus): Promise<TenantStatus>;
  get(name: ResourceName): Promise<TenantStatus>;
  list(filter?: TenantFilter): Promise<TenantSummary[]>;
  roll(options: RollOptions): Promise<RollResult>;
}

export function tenantsOf(backend: Backend): Tenants {
  return {
    apply: (tenant) => applyTenant(backend, tenant),
    delete: (options) => updateTenant(backend, 'delete', options),
    restore: (name) => updateTenant(backend, 'restore', name),
    reconcile: (options) => updateTenant(backend, 'reconcile', options),
    async settled(accepted) {
      const status = await settledTenant(backend, accepted);
      const refusal = refusalShown(status);
      if (!refusal) return status;
      const { namespace, name } = status;
      throw new WindlassError(
        'Refused',
        `${namespace}/${name} runs on as it was (${refusal.reason}): ${refusal.message}`,
      );
    },
    get: (name) => getTenant(backend, name),
    list: (filter) => listTenants(backend, filter),
    roll: (options) => rollPool(backend, options),
  };
}
