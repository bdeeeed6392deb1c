import { randomUUID } from 'node:crypto';
import { setTimeout as sleep } from 'node:timers/promises';
import { WithStartWorkflowOperation, type WorkflowHandle } from '@temporalio/client';
import * as z from 'zod';
import { sameValue } from '../model/data/canonical.js';
import { invalidInput, parseInput, WindlassError } from '../model/failure.js';
import type { ResourceName } from '../model/controller/kind.js';
import { TENANT, tenantTaskQueue } from '../model/tenant/kind.js';
import { TENANT_MESSAGES, tenantInput, type TenantMessage } from '../model/tenant/messages.js';
import type { tenantSpec } from '../model/tenant/spec.js';
import type { TenantStatus } from '../model/tenant/status.js';
import { type Address, locate, sendTo, type ControllerStart } from './addresses.js';
import { ifFound, translated } from './errors.js';
import type { Backend } from './backend.js';
import { requireWorker } from './workers.js';

export interface TenantOptions extends ResourceName {
  /** Replaces the spec whole. Only a new tenant can do without. */
  spec?: z.input<typeof tenantSpec>;
  labels?: Record<string, string>;
  /** Lets this change move the tenant although its volume claims stay behind. */
  allowMove?: boolean;
}

const flag = z.boolean().optional();
const named = tenantInput.pick({ namespace: true, name: true });

/** Strict, since an option that is ignored, such as `dryRun`, would turn a question into a change. */
const OPTIONS = {
  apply: named.extend({ spec: z.unknown().optional(), labels: z.unknown().optional(), allowMove: flag }),
  delete: named.extend({ force: flag, skipCleanup: flag }),
  restore: named,
  reconcile: named.extend({ force: flag, pool: z.string().optional(), allowMove: flag }),
};

export type TenantDeletion = ResourceName & Pick<TenantMessage<'delete'>, 'force' | 'skipCleanup'>;
export type TenantReconcile = ResourceName & Pick<TenantMessage<'reconcile'>, 'force' | 'pool' | 'allowMove'>;

function addressOf({ taskQueue }: Backend, { namespace, name }: ResourceName): Address {
  return { namespace, name, kind: TENANT, taskQueue: tenantTaskQueue(taskQueue) };
}

const MOST_RACES = 5;

/** With a deadline, since a query or an update waits for as long as no worker takes it. */
function call<T>({ temporal, connectTimeoutMs }: Backend, request: () => Promise<T>): Promise<T> {
  return translated(temporal.withDeadline(Date.now() + 3 * connectTimeoutMs, request));
}

async function requireTenantWorker(backend: Backend): Promise<void> {
  const taskQueue = tenantTaskQueue(backend.taskQueue);
  await requireWorker(backend, taskQueue).catch((error: unknown) => {
    if (!(error instanceof WindlassError) || error.type !== 'NoWorker') throw error;
    const fix = 'run `windlass worker --config FILE` with a "tenants" section, on the same Temporal server';
    throw new WindlassError('NoWorker', `no worker polls the task queue "${taskQueue}"\n  fix: ${fix}`);
  });
}

async function findTenant(backend: Backend, name: ResourceName): Promise<TenantStatus | undefined> {
  const query = async () => {
    const { run } = await locate(backend.temporal, addressOf(backend, name));
    return run?.query<TenantStatus | null>(TENANT_MESSAGES.status);
  };
  return (await ifFound(call(backend, query))) ?? undefined;
}

export async function getTenant(backend: Backend, { namespace, name }: ResourceName): Promise<TenantStatus> {
  const status = await findTenant(backend, { namespace, name });
  if (status) return status;
  const { elsewhere } = await translated(locate(backend.temporal, addressOf(backend, { namespace, name })));
  const hint = elsewhere ? ` on this task queue, though "${elsewhere}" has one of that name` : '';
  throw new WindlassError('NotFound', `there is no tenant ${namespace}/${name}${hint}`);
}

/** Creates a tenant, or changes it. It takes the UID and the generation from the tenant as it is now. */
export async function applyTenant(backend: Backend, options: TenantOptions): Promise<TenantStatus> {
  const { spec: given, labels, allowMove, ...name } = parseInput(OPTIONS.apply, options);
  const spec = given ?? {};
  const { temporal } = backend;
  await requireTenantWorker(backend);
  let found = await findTenant(backend, name);
  for (let races = 1; ; races++) {
    const living = found?.phase === 'Deleted' || found?.phase === 'Deleting' ? undefined : found;
    const address = { uid: living?.uid ?? randomUUID(), generation: (living?.generation ?? 0) + 1 };
    if (!given && Object.keys(living?.spec ?? {}).length > 0) {
      const cause = `is missing, which would put all of ${name.namespace}/${name.name} back to the defaults`;
      throw invalidInput({ place: 'spec', cause, fix: 'give the whole spec, or {} if that is meant' });
    }
    const unchanged = !allowMove && living?.spec && sameValue([living.spec, living.labels], [spec, labels]);
    // A workflow that was terminated still answers queries, and takes the same spec as a reason to start again.
    if (living && unchanged && !living.fromResource) address.generation = living.specGeneration;
    const args: [unknown] = [{ ...address, spec, labels, allowMove }];
    const update = (run: WorkflowHandle) => run.executeUpdate(TENANT_MESSAGES.apply, { args });
    const start = (how: ControllerStart) =>
      temporal.workflow.executeUpdateWithStart(TENANT_MESSAGES.apply, {
        args,
        startWorkflowOperation: new WithStartWorkflowOperation(TENANT.workflowType, {
          ...how,
          workflowIdConflictPolicy: 'FAIL',
        }),
      });
    try {
      return (await call(backend, () =>
        sendTo(temporal, addressOf(backend, name), update, start),
      )) as TenantStatus;
    } catch (error) {
      const before = found;
      if (!(error instanceof WindlassError) || error.type !== 'Refused' || races === MOST_RACES) throw error;
      found = await findTenant(backend, name);
      if (found?.uid === before?.uid && found?.generation === before?.generation) throw error;
    }
  }
}

export async function updateTenant(
  backend: Backend,
  update: 'delete' | 'restore' | 'reconcile',
  options: TenantDeletion | TenantReconcile,
): Promise<TenantStatus> {
  const { namespace, name, ...payload } = parseInput(OPTIONS[update], options);
  await requireTenantWorker(backend);
  const { uid, generation } = await getTenant(backend, options);
  const args: [unknown] = [{ uid, generation: generation + 1, ...payload }];
  const send = (run: WorkflowHandle) =>
    run.executeUpdate<TenantStatus, [unknown]>(TENANT_MESSAGES[update], { args });
  const closed = () =>
    Promise.reject(new WindlassError('NotFound', `the tenant ${namespace}/${name} has no open workflow`));
  try {
    return await call(backend, () => sendTo(backend.temporal, addressOf(backend, options), send, closed));
  } catch (error) {
    const after = update === 'delete' ? await findTenant(backend, options) : undefined;
    if (after?.uid === uid && after.phase === 'Deleted') return after;
    throw error;
  }
}

/** Follows a tenant until it has acted on the message that gave `from`: with success, or with a cause on show. */
export async function settledTenant(
  backend: Backend,
  from: TenantStatus,
  onChange?: (status: TenantStatus) => void,
): Promise<TenantStatus> {
  let last = from;
  for (let pause = 50; ; pause = Math.min(pause * 1.5, 1000)) {
    if (last.settled || last.phase === 'Deleted') return last;
    await sleep(pause);
    const status = await findTenant(backend, from);
    if (!status) {
      const cause = `Temporal no longer has the tenant ${from.namespace}/${from.name}, which may have acted on the change`;
      throw new WindlassError('Unreadable', `${cause}\n  fix: apply it again`);
    }
    if (!sameValue([status.phase, status.message], [last.phase, last.message])) onChange?.(status);
    last = status;
  }
}
