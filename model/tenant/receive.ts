import { sameValue } from '../data/canonical.js';
import { type Effect, isNewer } from '../controller/messages.js';
import type { MessageName, TenantMessage } from './messages.js';
import { readSpec } from './spec.js';
import { enterPhase, homeOf, type NameState, newTenant, otherCluster, type Tenant } from './state.js';

const MOST_SUCCESSORS = 5;
const MOST_RETIRED = 50;

export type TenantEffect =
  | Effect
  /** It is for a later tenant of this name, which waits. */
  | { do: 'defer' }
  /** It deletes a tenant that holds nothing. */
  | { do: 'tombstone' };

export interface MessageContext {
  cluster: string;
  now: number;
  /** Whether a spec that arrives in the grace is held back. Asked only then. */
  holdsSpecs?(): boolean;
  /** Whether one generation of a resource is taken for one spec, however its values are sealed. */
  trustsGeneration?(): boolean;
  /** Version 0.1.0 dropped a restore that came before its tenant's first spec. */
  dropsEarlyRestore?: boolean;
}

type MessageRule<Name extends MessageName> = (
  state: NameState,
  message: TenantMessage<Name>,
  context: MessageContext,
) => TenantEffect;

const refuse = (why: string): TenantEffect => ({ do: 'refuse', why });
const DELETED = refuse('this UID was deleted, and is never revived: a new tenant needs a new UID');

export function currentTenant({ tenant }: NameState): Tenant | undefined {
  return tenant?.phase === 'Deleted' ? undefined : tenant;
}

export function retire(state: NameState, uid: string): void {
  state.retired = [...state.retired.filter((other) => other !== uid), uid].slice(-MOST_RETIRED);
  state.successors = state.successors.filter((successor) => successor.uid !== uid);
}

function refuseOtherCluster(tenant: Tenant, { cluster }: MessageContext): TenantEffect | undefined {
  const other = otherCluster(tenant.wanted?.labels, cluster);
  return other
    ? refuse(`the tenant is labelled for cluster "${other}", and this is "${cluster}"`)
    : undefined;
}

export const IN_GRACE =
  'the tenant is being deleted: restore it first, or force its deletion to start afresh';

const apply: MessageRule<'apply'> = (state, given, { now, cluster, holdsSpecs, trustsGeneration }) => {
  const { allowMove, ifGeneration: _, ...message } = given;
  if (state.retired.includes(message.uid)) return DELETED;
  const tenant = (state.tenant = currentTenant(state) ?? newTenant(state, message.uid, now));
  if (tenant.uid !== message.uid) {
    const others = state.successors.filter(({ uid }) => uid !== message.uid);
    const held = state.successors.find(({ uid }) => uid === message.uid);
    if (isNewer(message, held)) state.successors = [...others, message].slice(-MOST_SUCCESSORS);
    return { do: 'defer' };
  }
  if (tenant.fromResource && !message.resource)
    return refuse('a TenantCluster resource owns this tenant: edit that');
  const before = tenant.wanted;
  if (!isNewer(message, before)) {
    const duplicate = message.resource ?? sameValue(message, before);
    return duplicate ? { do: 'nothing' } : refuse(`generation ${before?.generation} has already arrived`);
  }
  if (!message.resource && message.generation > (tenant.deletion?.generation ?? Infinity) && holdsSpecs?.()) {
    if (isNewer(message, tenant.held)) tenant.held = { ...message, ...(allowMove && { allowMove }) };
    tenant.generation = Math.max(tenant.generation, message.generation);
    return refuse(IN_GRACE);
  }
  const { spec } = readSpec(tenant.name, message.spec, tenant.encrypted);
  const was = before && readSpec(tenant.name, before.spec, tenant.encrypted).spec;
  tenant.wanted = message;
  tenant.mayMove = allowMove;
  tenant.generation = Math.max(tenant.generation, message.generation);
  tenant.fromResource = message.resource !== undefined;
  if (spec) Object.assign(tenant, { encrypted: spec.encryptKeyspace, retainClaims: spec.retainClaims });
  if (otherCluster(message.labels, cluster)) return { do: 'interrupt' };
  if (!spec || !before || tenant.deletion || sameValue(spec, was)) return { do: 'requeue' };
  if (was && message.generation === before.generation && trustsGeneration?.()) return { do: 'requeue' };
  tenant.setback = undefined;
  return { do: 'interrupt' };
};

const remove: MessageRule<'delete'> = (state, message, context) => {
  const { uid, generation, resource, force = false, skipCleanup = false } = message;
  if (state.retired.includes(uid)) return { do: resource ? 'tombstone' : 'nothing' };
  // With no tenant on record, the workflow may have been terminated: what the UID holds is found in the cluster.
  const tenant = (state.tenant = currentTenant(state) ?? newTenant(state, uid, context.now));
  if (tenant.uid !== uid) {
    retire(state, uid);
    return { do: 'tombstone' };
  }
  const { deletion } = tenant;
  // The watch has read the resource's labels as they are now, and may not have passed them on.
  if (resource && tenant.wanted) tenant.wanted = { ...tenant.wanted, labels: undefined };
  const refusal = refuseOtherCluster(tenant, context);
  if (refusal) return refusal;
  if (!resource) {
    if (tenant.fromResource && !deletion)
      return refuse('a TenantCluster resource owns this tenant: delete that');
    const stale = generation <= tenant.restoredGeneration || (!deletion && generation < tenant.generation);
    if (stale) return refuse(`generation ${generation} is not newer than ${tenant.generation}`);
  }
  tenant.fromResource ||= resource !== undefined;
  tenant.generation = Math.max(tenant.generation, generation);
  tenant.deletion = {
    generation: Math.max(generation, deletion?.generation ?? 0),
    at: deletion?.at ?? context.now,
    force: force || deletion?.force === true,
    skipCleanup: skipCleanup || deletion?.skipCleanup === true,
  };
  if (deletion) {
    const escalated =
      (force && !deletion.force && tenant.phase !== 'Deleting') || (skipCleanup && !deletion.skipCleanup);
    return { do: escalated ? 'interrupt' : 'requeue' };
  }
  const cause = { reason: 'DeleteRequested', message: 'the workloads are being scaled to zero' };
  enterPhase(tenant, 'PendingDelete', cause, context.now);
  return { do: 'interrupt' };
};

const restore: MessageRule<'restore'> = (state, { uid, generation }, context) => {
  if (state.retired.includes(uid) && currentTenant(state)?.uid !== uid) return DELETED;
  // One that has overtaken the tenant's first spec must still cancel the delete that is on its way.
  if (!context.dropsEarlyRestore) state.tenant = currentTenant(state) ?? newTenant(state, uid, context.now);
  const tenant = currentTenant(state);
  if (tenant?.uid !== uid) return refuse('no tenant has this UID');
  const refusal = refuseOtherCluster(tenant, context);
  if (refusal) return refusal;
  if (tenant.fromResource) return refuse('deleting a TenantCluster resource cannot be undone');
  if (tenant.phase === 'Deleting') return refuse('the grace period is over');
  const { deletion } = tenant;
  if (deletion && generation < deletion.generation) {
    return refuse(`generation ${generation} is older than the deletion's, ${deletion.generation}`);
  }
  // A restore that has overtaken its delete still cancels it.
  if (deletion || generation > tenant.generation) tenant.restoredGeneration = generation;
  tenant.generation = Math.max(tenant.generation, generation);
  if (!deletion) return { do: 'requeue' };
  const { held } = tenant;
  Object.assign(tenant, {
    deletion: undefined,
    held: undefined,
    suspended: false,
    setback: undefined,
    dirty: true,
  });
  if (held && held.generation > generation) apply(state, held, context);
  const cause = { reason: 'Restored', message: 'the tenant is returning to service' };
  enterPhase(tenant, homeOf(tenant) ? 'Creating' : 'Pending', cause, context.now);
  return { do: 'interrupt' };
};

const reconcile: MessageRule<'reconcile'> = (state, message, context) => {
  const tenant = currentTenant(state);
  if (!tenant || (message.uid ?? tenant.uid) !== tenant.uid) return refuse('no tenant has this UID');
  if (tenant.deletion) return refuse('the tenant is being deleted');
  const refusal = refuseOtherCluster(tenant, context);
  if (refusal) return refusal;
  tenant.mayMove ||= message.allowMove;
  const { pool = '*', to } = message;
  const earlier = tenant.request;
  const pin = to && { pool, ...to };
  tenant.request = {
    force: message.force === true || earlier?.force === true,
    adopts: [...new Set([...(earlier?.adopts ?? []), ...(pin ? [] : [pool])])],
    pin,
  };
  // An undo must not wait for the upgrade that it takes back.
  return { do: pin && earlier?.pin && !sameValue(pin, earlier.pin) ? 'interrupt' : 'requeue' };
};

const RULES: { [Name in MessageName]: MessageRule<Name> } = { apply, delete: remove, restore, reconcile };

/** Takes a message into the state. Duplicates and late arrivals leave it as it was. */
export function receive<Name extends MessageName>(
  state: NameState,
  name: Name,
  message: TenantMessage<Name>,
  context: MessageContext,
): TenantEffect {
  const expected = 'ifGeneration' in message ? message.ifGeneration : undefined;
  const generation = currentTenant(state)?.generation ?? 0;
  if (expected !== undefined && expected !== generation)
    return refuse(`the tenant is at generation ${generation}, not ${expected}`);
  return RULES[name](state, message, context);
}
