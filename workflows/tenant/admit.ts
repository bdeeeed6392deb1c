import { patched } from '@temporalio/workflow';
import { milliseconds } from '../../model/text/duration.js';
import type { StatusCause } from '../../model/controller/status.js';
import { homeOf, incarnationOf, type Tenant } from '../../model/tenant/state.js';
import { namespacesOf, type Target } from '../../model/tenant/target.js';
import { activities } from '../profiles.js';
import type { TenantContext } from './status.js';

/** Pending: reserves the tenant's name in its pools, then any keyspace. Gives the delay until the next try, or 0. */
export async function admit(
  { controller, status }: TenantContext,
  tenant: Tenant,
  target: Target,
): Promise<number> {
  const refusal = await holdReservations(tenant, namespacesOf(target));
  if (refusal) return status.setStalled(tenant, refusal);

  await settleCandidate(tenant);
  if (!tenant.keyspace) tenant.home = controller.settings.home;
  while (!homeOf(tenant)) {
    const { pickKeyspace } = activities('read', 'Find a free keyspace', { quick: true });
    const picked = await pickKeyspace({
      tenant: incarnationOf(tenant),
      encrypted: tenant.encrypted === true,
    });
    if (!picked.held && !picked.candidate) {
      const message = `namespace ${picked.namespace} has no free keyspace: add one, and the tenant goes on by itself`;
      status.setPhase(tenant, 'Pending', { reason: 'NoFreeKeyspace', message });
      return milliseconds(controller.settings.observeEvery);
    }
    tenant.keyspace = picked.held;
    tenant.candidate = picked.candidate;
    await settleCandidate(tenant);
  }
  status.setPhase(
    tenant,
    'Creating',
    { reason: 'Deploying', message: 'the tenant is being set up' },
    'passing',
  );
  return 0;
}

/**
 * The candidate is in history before it is claimed, and stays until the claim is known to have won or lost. So every
 * attempt, even one that thaws after its retry, aims at the same version of the same ConfigMap: at most one lands.
 */
export async function settleCandidate(tenant: Tenant): Promise<void> {
  if (!tenant.candidate) return;
  const { resourceVersion, ...keyspace } = tenant.candidate;
  const { claimKeyspace } = activities('write', `Claim keyspace ${keyspace.name}`);
  if (await claimKeyspace({ tenant: incarnationOf(tenant), candidate: tenant.candidate }))
    tenant.keyspace = keyspace;
  tenant.candidate = undefined;
}

/** Holds the tenant's name in exactly these namespaces, or says why it cannot. */
export async function holdReservations(
  tenant: Tenant,
  namespaces: string[],
): Promise<StatusCause | undefined> {
  const take = namespaces.filter((namespace) => !tenant.reserved.includes(namespace));
  const free = [...tenant.reserved, ...tenant.maybeReserved].filter(
    (namespace) => !namespaces.includes(namespace),
  );
  if (take.length === 0 && free.length === 0) return undefined;
  tenant.visited = [...new Set([...tenant.visited, ...take])];
  tenant.reserved = tenant.reserved.filter((namespace) => namespaces.includes(namespace));
  tenant.maybeReserved = [...take, ...free];
  const quick = !patched('reserve-name-as-activity');
  const { reserveName } = activities('write', "Reserve the tenant's name", { quick });
  const refusal = await reserveName({ tenant: incarnationOf(tenant), take, free });
  if (!refusal) Object.assign(tenant, { reserved: namespaces, maybeReserved: [] });
  return refusal;
}
