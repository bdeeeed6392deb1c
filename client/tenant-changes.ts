import { randomUUID } from 'node:crypto';
import { WithStartWorkflowOperation, type WorkflowHandle } from '@temporalio/client';
import * as z from 'zod';
import type { ResourceName } from '../model/controller/kind.js';
import { applyMessage } from '../model/controller/messages.js';
import { sameValue } from '../model/data/canonical.js';
import { invalidInput, parseInput, WindlassError } from '../model/failure.js';
import type { Fields } from '../model/kubernetes/object.js';
import type { RunStatus } from '../model/run/status.js';
import type { Forgotten } from '../model/tenant/forgotten.js';
import { TENANT } from '../model/tenant/kind.js';
import { ifGeneration, TENANT_MESSAGES, type TenantMessage } from '../model/tenant/messages.js';
import { mergePatch } from '../model/tenant/patch.js';
import type { tenantSpec } from '../model/tenant/spec.js';
import type { TenantStatus } from '../model/tenant/status.js';
import { type ControllerStart, locate, sendTo } from './addresses.js';
import type { Backend } from './backend.js';
import { detailOf, translated } from './errors.js';
import { type FullStatus, withReports } from './report.js';
import { patchedSpec, sealedSpec } from './tenant-values.js';
import { addressOf, call, findTenant, noSuchTenant, requireTenantWorker, tenantName } from './tenants.js';

export interface TenantOptions extends ResourceName {
  /** Replaces the spec whole, except that it ends a suspension only by `suspended: false`. A new tenant can do without. */
  spec?: z.input<typeof tenantSpec>;
  labels?: Record<string, string>;
  /** Lets this change move the tenant although its volume claims stay behind. */
  allowMove?: boolean;
  /** Rejects with `Conflict` unless this is the tenant's `generation`. One that does not exist has 0. */
  ifGeneration?: number;
}

/** JSON merge patches: maps merge, and a null removes its key. */
export interface TenantPatch extends Omit<TenantOptions, 'spec' | 'labels'> {
  spec?: Fields;
  labels?: Record<string, string | null>;
}

export type TenantCreation = Omit<TenantOptions, 'allowMove' | 'ifGeneration'>;
export type TenantCondition = ResourceName & Pick<TenantOptions, 'ifGeneration'>;
export type TenantDeletion = TenantCondition & Pick<TenantMessage<'delete'>, 'force' | 'skipCleanup'>;
export type TenantReconcile = ResourceName & Pick<TenantMessage<'reconcile'>, 'force' | 'pool' | 'allowMove'>;

const flag = z.boolean().optional();
const created = tenantName.extend({
  spec: applyMessage.shape.spec.optional(),
  labels: applyMessage.shape.labels,
});
const applied = created.extend({ allowMove: flag, ifGeneration });

/** Strict, since an option that is ignored, such as `dryRun`, would turn a question into a change. */
export const TENANT_OPTIONS = {
  create: created,
  apply: applied,
  patch: applied.extend({ labels: z.record(z.string(), z.string().nullable()).optional() }),
  plan: created.extend({ allowMove: flag }),
  suspend: tenantName.extend({ ifGeneration }),
  delete: tenantName.extend({ force: flag, skipCleanup: flag, ifGeneration }),
  restore: tenantName,
  reconcile: tenantName.extend({ force: flag, pool: z.string().optional(), allowMove: flag }),
};

const MOST_RACES = 10;

type Wanted = Pick<TenantMessage<'apply'>, 'spec' | 'labels'>;
type Terms = ResourceName &
  Pick<TenantOptions, 'allowMove' | 'ifGeneration'> & {
    /** The caller gives a whole spec, and does not insist on a new tenant. */
    takesUpForgotten?: boolean;
  };

const unlessGone = (found: TenantStatus | undefined): TenantStatus | undefined =>
  found?.phase === 'Deleted' || found?.phase === 'Deleting' ? undefined : found;

function checkGeneration({ namespace, name, ifGeneration: expected }: Terms, living?: TenantStatus): void {
  const generation = living?.generation ?? 0;
  if (expected === undefined || expected === generation) return;
  const cause = `is at generation ${generation}, not ${expected}\n  fix: read it again, and decide anew`;
  const state = expected === 0 ? `exists already, and is ${living?.phase}` : cause;
  throw new WindlassError('Conflict', `the tenant ${namespace}/${name} ${state}`);
}

/** Sends what `want` makes of the tenant as it is now. If another change comes between, it reads the tenant again. */
async function change(
  backend: Backend,
  terms: Terms,
  want: (living: TenantStatus | undefined) => Wanted | Promise<Wanted>,
): Promise<TenantStatus> {
  const { allowMove } = terms;
  await requireTenantWorker(backend);
  let found = await findTenant(backend, terms);
  for (let races = 1; ; races++) {
    const living = unlessGone(found);
    checkGeneration(terms, living);
    const { spec, labels } = await want(living);
    const address = { uid: living?.uid ?? randomUUID(), generation: (living?.generation ?? 0) + 1 };
    const unchanged = !allowMove && living?.spec && sameValue([living.spec, living.labels], [spec, labels]);
    // A workflow that was terminated still answers queries, and takes the same spec as a reason to start again.
    if (living && unchanged && !living.fromResource) address.generation = living.specGeneration;
    const message = { ...address, spec, labels, allowMove };
    // Of two creations at once, the second must fail, and not wait to succeed the first.
    const expected = living ? terms.ifGeneration : found?.phase === 'Deleting' ? undefined : 0;
    const update = (_: WorkflowHandle, chain: WorkflowHandle) =>
      chain.executeUpdate(TENANT_MESSAGES.apply, { args: [{ ...message, ifGeneration: expected }] });
    const start = (how: ControllerStart) =>
      living
        ? restart(backend, how, living, message)
        : startWith(backend, how, { ...message, ifGeneration: 0 });
    const send = () => sendTo(backend.temporal, addressOf(backend, terms), update, start);
    const takeUp = (error: unknown) => {
      const uid = terms.takesUpForgotten && detailOf<Forgotten>(error)?.uid;
      if (!uid) throw error;
      message.uid = uid;
      return send();
    };
    try {
      return (await call(backend, () => send().catch(takeUp))) as TenantStatus;
    } catch (error) {
      const before = found;
      if (!(error instanceof WindlassError) || error.type !== 'Refused' || races === MOST_RACES) throw error;
      found = await findTenant(backend, terms);
      if (found?.uid === before?.uid && found?.generation === before?.generation) throw error;
    }
  }
}

function startWith({ temporal }: Backend, how: ControllerStart, message: unknown): Promise<unknown> {
  return temporal.workflow.executeUpdateWithStart(TENANT_MESSAGES.apply, {
    args: [message],
    startWorkflowOperation: new WithStartWorkflowOperation(TENANT.workflowType, {
      ...how,
      workflowIdConflictPolicy: 'FAIL',
    }),
  });
}

/** A workflow that was terminated first gets its last spec back. Were the new one refused, it would not know its UID. */
async function restart(
  { temporal }: Backend,
  how: ControllerStart,
  { uid, spec = {}, labels, specGeneration }: TenantStatus,
  message: unknown,
): Promise<unknown> {
  const run = await temporal.workflow.start(TENANT.workflowType, how);
  if (specGeneration > 0)
    await run.signal(TENANT_MESSAGES.apply, { uid, generation: specGeneration, spec, labels });
  return run.executeUpdate(TENANT_MESSAGES.apply, { args: [message] });
}

/** The spec that an `apply` means. Nobody who changes a size means to wake a tenant that was suspended. */
function wholeSpec(
  { namespace, name }: ResourceName,
  given: Fields | undefined,
  living?: TenantStatus,
): Fields {
  if (!given && Object.keys(living?.spec ?? {}).length > 0) {
    const cause = `is missing, which would put all of ${namespace}/${name} back to the defaults`;
    throw invalidInput({ place: 'spec', cause, fix: 'give the whole spec, or {} if that is meant' });
  }
  return living?.spec?.suspended === true && given?.suspended === undefined
    ? { ...given, suspended: true }
    : { ...given };
}

export function applyTenant(backend: Backend, options: TenantOptions): Promise<TenantStatus> {
  const { spec, labels, ...terms } = parseInput(TENANT_OPTIONS.apply, options);
  const takesUpForgotten = spec !== undefined && terms.ifGeneration === undefined;
  return change(backend, { ...terms, takesUpForgotten }, async (living) => ({
    labels,
    spec: await sealedSpec(backend, terms, wholeSpec(terms, spec, living), living?.spec),
  }));
}

export function createTenant(backend: Backend, options: TenantCreation): Promise<TenantStatus> {
  const { spec = {}, labels, ...name } = parseInput(TENANT_OPTIONS.create, options);
  return change(backend, { ...name, ifGeneration: 0 }, async () => ({
    spec: await sealedSpec(backend, name, spec),
    labels,
  }));
}

export function patchTenant(backend: Backend, options: TenantPatch): Promise<TenantStatus> {
  const { spec = {}, labels, ...terms } = parseInput(TENANT_OPTIONS.patch, options);
  return change(backend, terms, async (found) => {
    const living = found ?? (await noSuchTenant(backend, terms));
    const merged = labels ? (mergePatch(living.labels, labels) as Record<string, string>) : living.labels;
    return { spec: await patchedSpec(backend, terms, living.spec, spec), labels: merged };
  });
}

export function suspendTenant(
  backend: Backend,
  options: TenantCondition,
  suspended: boolean,
): Promise<TenantStatus> {
  const terms = parseInput(TENANT_OPTIONS.suspend, options);
  return patchTenant(backend, { ...terms, spec: { suspended: suspended || null } });
}

/** What an `apply` would do in the cluster, with its diffs. */
export async function planTenant(
  backend: Backend,
  options: Omit<TenantOptions, 'ifGeneration'>,
): Promise<FullStatus> {
  const { spec: given, labels: _, allowMove, ...name } = parseInput(TENANT_OPTIONS.plan, options);
  await requireTenantWorker(backend);
  const address = addressOf(backend, name);
  const living = unlessGone(await findTenant(backend, name));
  const { workflowId } = living ? await translated(locate(backend.temporal, address)) : {};
  const spec = await sealedSpec(backend, name, wholeSpec(name, given, living), living?.spec);
  const status = await translated(
    backend.temporal.workflow.execute<(input: unknown) => Promise<RunStatus>>('planTenant', {
      workflowId: `plan-tenant-${name.name}-${randomUUID().slice(0, 8)}`,
      taskQueue: address.taskQueue,
      workflowExecutionTimeout: '15m',
      args: [{ ...name, spec, allowMove, workflowId }],
    }),
  );
  return withReports(backend, status);
}

export async function updateTenant(
  backend: Backend,
  update: 'delete' | 'restore' | 'reconcile',
  options: TenantDeletion | TenantReconcile,
): Promise<TenantStatus> {
  const { namespace, name, ...payload } = parseInput(TENANT_OPTIONS[update], options);
  await requireTenantWorker(backend);
  const before = (await findTenant(backend, options)) ?? (await noSuchTenant(backend, options));
  if (before.phase !== 'Deleted') checkGeneration(options, before);
  const args: [unknown] = [{ uid: before.uid, generation: before.generation + 1, ...payload }];
  const send = (_: WorkflowHandle, chain: WorkflowHandle) =>
    chain.executeUpdate<TenantStatus, [unknown]>(TENANT_MESSAGES[update], { args });
  const closed = () =>
    Promise.reject(new WindlassError('NotFound', `the tenant ${namespace}/${name} has no open workflow`));
  try {
    return await call(backend, () => sendTo(backend.temporal, addressOf(backend, options), send, closed));
  } catch (error) {
    const after = update === 'delete' ? await findTenant(backend, options) : undefined;
    if (after?.uid === before.uid && after.phase === 'Deleted') return after;
    if (after) checkGeneration(options, after);
    throw error;
  }
}
