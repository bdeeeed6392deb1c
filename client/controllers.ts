import type { TenantStatus } from '../model/tenant/status.js';
import type { Windlass } from './api.js';
import type { Backend } from './backend.js';
import { followersOf } from './followers.js';
import { registriesOf } from './registries.js';
import { rollsOf } from './rolls.js';
import { showDirectly } from './shown-values.js';
import { tenantsOf } from './tenant-api.js';
import { findTenant, settledTenant } from './tenants.js';

/** The parts of the client that drive long-lived workflows. */
export interface Controllers extends Pick<Windlass, 'followers' | 'tenants' | 'rolls' | 'registries'> {
  settleTenant(from: TenantStatus, onChange?: (status: TenantStatus) => void): Promise<TenantStatus>;
}

export function controllersOf(backend: Backend): Controllers {
  const show = showDirectly(backend);
  return {
    followers: followersOf(backend),
    tenants: tenantsOf(backend, show),
    rolls: rollsOf(backend),
    registries: registriesOf(backend),
    settleTenant: (from, onChange) =>
      settledTenant(() => findTenant(backend, from), from, onChange).then(show),
  };
}
