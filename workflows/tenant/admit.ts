import { patched } from '@temporalio/workflow';
import type { Reservation } from '../../activities/tenant/reservations.js';
import { milliseconds } from '../../model/text/duration.js';
import type { StatusCause } from '../../model/controller/status.js';
import type { Candidate } from '../../model/tenant/keyspace.js';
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
  const { home, currentSteps } = controller.settings;
  const picksFirst = currentSteps && !home && !tenant.keyspace && !tenant.candidate;
  if (picksFirst) await pickKeyspace(tenant);
  const refusal = await holdReservations(tenant, namespacesOf(target), picksFirst);
  if (refusal) return status.setStalled(tenant, refusal);

  await settleCandidate(tenant);
  if (!tenant.keyspace) tenant.home = home;
  while (!homeOf(tenant)) {
    const namespace = await pickKeyspace(tenant);
    if (!tenant.keyspace && !tenant.candidate) {
      const message = `namespace ${namespace} has no free keyspace: add one, and the tenant goes on by itself`;
      status.setPhase(tenant, 'Pending', { reason: 'NoFreeKeyspace', message });
      return milliseconds(controller.settings.observeEvery);
    }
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

/** Finds the keyspace that the tenant holds already, or else a candidate. Gives the namespace in which it has looked. */
async function pickKeyspace(tenant: Tenant): Promise<string> {
  const input = { tenant: incarnationOf(tenant), encrypted: tenant.encrypted === true };
  const { held, candidate, namespace } = await activities('read', 'Find a free keyspace', {
    quick: true,
  }).pickKeyspace(input);
  Object.assign(tenant, { keyspace: held, candidate });
  return namespace;
}

/**
 * The candidate is in history before it is claimed, and stays until the claim is known to have won or lost. So every
 * attempt, even one that thaws after its retry, aims at the same version of the same ConfigMap: at most one lands.
 */
export async function settleCandidate(tenant: Tenant): Promise<void> {
  if (!tenant.candidate) return;
  const { candidate } = tenant;
  const { claimKeyspace } = activities('write', `Claim keyspace ${candidate.name}`);
  noteClaim(tenant, candidate, await claimKeyspace({ tenant: incarnationOf(tenant), candidate }));
}

function noteClaim(tenant: Tenant, { resourceVersion, ...keyspace }: Candidate, won: boolean): void {
  if (won) tenant.keyspace = keyspace;
  tenant.candidate = undefined;
}

/** Holds the tenant's name in exactly these namespaces, or says why it cannot. With `claims`, its candidate too. */
export async function holdReservations(
  tenant: Tenant,
  namespaces: string[],
  claims = false,
): Promise<StatusCause | undefined> {
  const take = namespaces.filter((namespace) => !tenant.reserved.includes(namespace));
  const free = [...tenant.reserved, ...tenant.maybeReserved].filter(
    (namespace) => !namespaces.includes(namespace),
  );
  if (take.length === 0 && free.length === 0) return undefined;
  tenant.visited = [...new Set([...tenant.visited, ...take])];
  tenant.reserved = tenant.reserved.filter((namespace) => namespaces.includes(namespace));
  tenant.maybeReserved = [...take, ...free];
  const reservation = { tenant: incarnationOf(tenant), take, free };
  const candidate = claims ? tenant.candidate : undefined;
  const refusal = await (candidate ? reserveAndClaim(tenant, reservation, candidate) : reserve(reservation));
  if (!refusal) Object.assign(tenant, { reserved: namespaces, maybeReserved: [] });
  return refusal;
}

function reserve(reservation: Reservation): Promise<StatusCause | undefined> {
  const quick = !patched('reserve-name-as-activity');
  return activities('write', "Reserve the tenant's name", { quick }).reserveName(reservation);
}

async function reserveAndClaim(
  tenant: Tenant,
  reservation: Reservation,
  candidate: Candidate,
): Promise<StatusCause | undefined> {
  const summary = `Reserve the tenant's name, and claim keyspace ${candidate.name}`;
  const { refusal, won } = await activities('write', summary).reserveAndClaim({ ...reservation, candidate });
  noteClaim(tenant, candidate, won);
  return refusal;
}
