import { ApplicationFailure, defineQuery, patched, setHandler } from '@temporalio/workflow';
import type { Effect } from '../../model/controller/messages.js';
import { sameValue } from '../../model/data/canonical.js';
import { rotationOutcome, type RotationOutcome } from '../../model/tenant/audit.js';
import { forgottenMessage } from '../../model/tenant/forgotten.js';
import { TENANT } from '../../model/tenant/kind.js';
import {
  CARRIED_FORMAT,
  type MessageName,
  TENANT_MESSAGES,
  tenantInput,
  type TenantMessage,
  tenantMessages,
} from '../../model/tenant/messages.js';
import { currentTenant, IN_GRACE, receive } from '../../model/tenant/receive.js';
import { readSpec } from '../../model/tenant/spec.js';
import {
  carriedState,
  deployedOf,
  incarnationOf,
  type NameState,
  otherCluster,
  type Tenant,
} from '../../model/tenant/state.js';
import { statusOf, type TenantStatus } from '../../model/tenant/status.js';
import { bringsNewInput, place } from '../../model/tenant/target.js';
import { validated } from '../boundary.js';
import { Controller, type ControllerState } from '../controller/controller.js';
import { runController } from '../controller/loop.js';
import { handleMessages, type MessageHandler, type Messages } from '../controller/messages.js';
import { activities } from '../profiles.js';
import { noteRotation } from './audit.js';
import { finalize } from './finalize.js';
import { reconcile } from './reconcile.js';
import { StatusWriter, type TenantContext, type Unpublished } from './status.js';

interface CarriedTenant {
  format: typeof CARRIED_FORMAT;
  lineage: NameState;
  unpublished?: ControllerState & Unpublished;
}

/** The controller of the tenant of one name, and of any that is created under that name before it has closed. */
export async function tenantCluster(input: unknown): Promise<TenantStatus | null> {
  const { namespace, name, ...rest } = validated(tenantInput, input);
  const carried = rest.carried as CarriedTenant | undefined;
  const state = carried
    ? carriedState(carried.lineage)
    : { namespace, name, successors: [], retired: [], ignored: [] };
  const { readTenantSettings } = activities('read', 'Read the settings', { quick: true });
  const resumed = carried && { ...carried.unpublished };
  const controller = new Controller(TENANT, { namespace, name }, readTenantSettings, resumed);
  const status = new StatusWriter(controller, state, carried?.unpublished);
  const context = { controller, state, status };

  handleMessages(controller, messagesOf(context));
  setHandler(defineQuery(TENANT_MESSAGES.deployed), () => {
    const tenant = currentTenant(state);
    return tenant ? { ...deployedOf(tenant), spec: tenant.wanted?.spec } : null;
  });
  await runController(controller, {
    current: () => currentTenant(state),
    reconcile: (tenant) => reconcileAndPublish(context, tenant),
    showFailure(tenant, cause) {
      status.setPhase(tenant, tenant.phase, cause);
      status.mirror(tenant);
      status.noteInMemo(true);
    },
    afterReconcile() {
      const successor = !currentTenant(state) && state.successors.shift();
      if (successor)
        receive(state, 'apply', successor, { cluster: controller.settings.cluster, now: Date.now() });
    },
    onCancel: () => ignore(state, 'cancel', 'a tenant ends only by its deletion'),
    debounces: (tenant) => !tenant.deletion,
    nextInput(left) {
      const unpublished = { ...left, ...status.close() };
      const next: CarriedTenant = { format: CARRIED_FORMAT, lineage: state, unpublished };
      return { namespace, name, carried: next };
    },
  });
  return statusOf(state, controller.settings.pools, true);
}

async function reconcileAndPublish(context: TenantContext, tenant: Tenant): Promise<number> {
  const { controller, status } = context;
  const { cluster } = controller.settings;
  const other = otherCluster(tenant.wanted?.labels, cluster);
  if (other) {
    tenant.observedGeneration = tenant.generation;
    const message = `the tenant is labelled for cluster "${other}", so cluster "${cluster}" leaves it alone`;
    status.setPhase(tenant, tenant.phase, { reason: 'OtherCluster', message });
    status.noteInMemo(true);
    return Infinity;
  }
  const requeueAfter = await (tenant.deletion ? finalize : reconcile)(context, tenant);
  const rests = requeueAfter > 0 || tenant.phase === 'Deleted';
  status.publish(tenant, !rests ? 'passing' : controller.isRequeued ? 'busy' : 'settled');
  if (rests) status.mirror(tenant);
  return requeueAfter;
}

const MOST_IGNORED = 10;

const refusal = (message: string, type = 'InvalidInput'): Error =>
  ApplicationFailure.nonRetryable(message, type);

function messagesOf(context: TenantContext): Messages {
  const { controller, state } = context;
  const handler = (name: MessageName): MessageHandler<TenantMessage<MessageName>> => ({
    schema: tenantMessages[name],
    receive: (message) => receiveAndPublish(context, name, message),
    validate: (message) => validate(state, message),
  });
  return {
    handlers: {
      apply: {
        ...handler('apply'),
        admit: (message: TenantMessage<'apply'>) => admitApply(context, message),
      },
      delete: handler('delete'),
      restore: handler('restore'),
      reconcile: handler('reconcile'),
      [TENANT_MESSAGES.rotated]: {
        schema: rotationOutcome,
        receive: (outcome: RotationOutcome) => noteRotation(currentTenant(state), outcome),
      },
    },
    needSettings: true,
    status: () => statusOf(state, controller.settings?.pools ?? [], controller.settled),
    ignored: (name, why) => ignore(state, name, why),
  };
}

function ignore(state: NameState, name: string, why: string): void {
  state.ignored = [...state.ignored, `${name}: ${why}`.slice(0, 500)].slice(-MOST_IGNORED);
}

function validate(state: NameState, message: TenantMessage<MessageName>): void {
  const tenant = currentTenant(state);
  const own = tenant?.uid === message.uid ? tenant : undefined;
  if ('spec' in message) {
    const read = readSpec(state.name, message.spec, own?.encrypted);
    if (read.refusal) throw refusal(read.refusal.message);
    if (own?.deletion && !message.resource) throw refusal(IN_GRACE, 'Refused');
  } else if (!tenant || (message.uid !== undefined && !own)) {
    throw refusal(`there is no such tenant ${state.namespace}/${state.name}`, 'NotFound');
  }
}

/** The pools may have changed since the last reconcile, and only the cluster knows of earlier deletions. */
async function admitApply(
  { controller, state }: TenantContext,
  message: TenantMessage<'apply'>,
): Promise<void> {
  const { uid, labels } = message;
  const own = state.tenant?.uid === uid ? state.tenant : undefined;
  const known = own ? deployedOf(own) : { tenant: incarnationOf({ ...state, uid }) };
  const deployed = { ...known, mayMove: message.allowMove };
  const { spec } = readSpec(state.name, message.spec, undefined);
  // A suspension must not wait until what else is wrong with the spec has been mended.
  const onlySuspends = sameValue(message.spec, { ...own?.wanted?.spec, suspended: true });
  const checks = spec && bringsNewInput(spec, own?.applied) && !(own && onlySuspends);
  const observed = await activities('read', 'Check the request', { quick: true }).observeTenant({
    tenant: deployed.tenant,
    first: !own,
    unknownName: !state.tenant,
    check: checks && !otherCluster(labels, controller.settings.cluster) ? { spec, deployed } : undefined,
  });
  const { settings, buried, forgotten } = observed;
  controller.settings = settings;
  if (buried)
    throw refusal('this UID was deleted, and is never revived: a new tenant needs a new UID', 'Refused');
  if (forgotten)
    throw ApplicationFailure.nonRetryable(forgottenMessage(state, forgotten), 'Conflict', [], forgotten);
  if (observed.refusal) throw refusal(observed.refusal.message);
  const placed = spec && !otherCluster(labels, settings.cluster) ? place(spec, settings.pools) : [];
  if (!Array.isArray(placed)) throw refusal(placed.message);
  const current = currentTenant(state);
  if (current?.wanted && current.uid !== uid && !current.deletion) {
    throw refusal(`a tenant of this name exists, with the UID ${current.uid}`, 'Refused');
  }
}

function receiveAndPublish(
  { controller, state, status }: TenantContext,
  name: MessageName,
  message: TenantMessage<MessageName>,
): Effect {
  const phase = state.tenant?.phase;
  const effect = receive(state, name, message, {
    cluster: controller.settings.cluster,
    now: Date.now(),
    holdsSpecs: () => patched('hold-spec-in-grace'),
    trustsGeneration: () => patched('resealed-resource'),
    dropsEarlyRestore: !controller.settings.currentSteps,
  });
  const { uid = '' } = message;
  const fromResource = 'resource' in message && message.resource !== undefined;
  if (effect.do === 'defer' && fromResource) status.publishWaiting(uid);
  if (effect.do === 'tombstone') status.recordDeletion(uid, fromResource);
  // A resource has its own way to show that it has been received.
  const moment = fromResource && phase === undefined ? 'passing' : 'busy';
  if (state.tenant && state.tenant.phase !== phase) status.publish(state.tenant, moment);
  else if (['requeue', 'interrupt'].includes(effect.do) && !controller.isRequeued) status.noteInMemo(false);
  if (effect.do === 'defer') return { do: 'requeue' };
  return effect.do === 'tombstone' ? { do: 'nothing' } : effect;
}
