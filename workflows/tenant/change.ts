import { isCancellation, patched } from '@temporalio/workflow';
import type { Prepared } from '../../activities/tenant/render.js';
import { sameValue } from '../../model/data/canonical.js';
import { retryDelay } from '../../model/controller/settings.js';
import { failureOfRun, type StatusCause } from '../../model/controller/status.js';
import { isOutage } from '../../model/failure.js';
import { display } from '../../model/kubernetes/object.js';
import type { ArtifactRef } from '../../model/run/artifact.js';
import type { RunStatus } from '../../model/run/status.js';
import type { TenantChange } from '../../model/tenant/actions.js';
import type { SettingsView } from '../../model/tenant/settings.js';
import { readSpec } from '../../model/tenant/spec.js';
import {
  holdingsOf,
  homeOf,
  incarnationOf,
  type TenantPhase,
  type Tenant,
} from '../../model/tenant/state.js';
import { namespacesOf, type Target } from '../../model/tenant/target.js';
import { listed } from '../../model/text/words.js';
import { causeOf } from '../boundary.js';
import { activities } from '../profiles.js';
import { runPipeline } from '../controller/child-deploy.js';
import { holdReservations } from './admit.js';
import type { TenantContext } from './status.js';

const CHANGES: Record<TenantChange, { phase?: TenantPhase; title: string }> = {
  create: { phase: 'Creating', title: 'Bring the tenant up' },
  scale: { phase: 'Scaling', title: 'Scale' },
  upgrade: { phase: 'Upgrading', title: 'Upgrade' },
  reapply: { title: 'Apply the spec again' },
  repair: { title: 'Undo drift' },
};

/** Something else stands in the way, which says nothing about the upgrade itself. */
const OBSTACLES = ['Fenced', 'NameTaken', 'PoolUnavailable', 'RetainedClaims'];

const isTransient = (cause: StatusCause): boolean =>
  OBSTACLES.includes(cause.reason) ||
  (isOutage(cause) && (cause.reason !== 'Unreadable' || patched('retry-unreadable-upgrade')));

const UPGRADE_ENDINGS: Partial<Record<RunStatus['outcome'], string>> = {
  'rolled-back': 'UpgradeRolledBack',
  failed: 'RollbackFailed',
};

interface Attempt {
  failure?: StatusCause;
  /** Left out if nothing was written. */
  outcome?: RunStatus['outcome'];
  outputs?: Tenant['outputs'];
}

/** Takes one target through the deploy pipeline. The next reconcile observes the result. */
export async function deployChange(
  context: TenantContext,
  tenant: Tenant,
  change: TenantChange,
  target: Target,
  generation: number,
): Promise<number> {
  const { controller, status } = context;
  const wasDirty = tenant.dirty;
  const { failure, outcome, outputs } = await attempt(context, tenant, change, target, generation);
  controller.checkpoint();
  if (!failure) {
    if (!sameValue(target, tenant.applied)) tenant.failedUpgrade = undefined;
    Object.assign(tenant, { applied: target, dirty: false, setback: undefined, outputs });
    // Whoever caused the drift may cause it again at once.
    if (change === 'repair') backOffTarget(context, tenant, target);
    if (!tenant.failedUpgrade)
      status.setCondition(tenant, 'Applied', true, { reason: 'Applied', message: 'the spec is applied' });
    return 0;
  }
  if (change !== 'upgrade' || isTransient(failure)) {
    status.setCondition(tenant, 'Applied', false, failure);
    if (tenant.phase !== 'Running') status.setPhase(tenant, tenant.phase, failure);
    return backOffTarget(context, tenant, target);
  }

  const reason = outcome ? (UPGRADE_ENDINGS[outcome] ?? 'UpgradeStopped') : 'UpgradeRefused';
  const dirty = outcome ? outcome !== 'rolled-back' : wasDirty;
  Object.assign(tenant, { failedUpgrade: target, setback: undefined, dirty });
  status.setCondition(tenant, 'Applied', false, { reason, message: failure.message });
  if (reason === 'RollbackFailed')
    status.setPhase(tenant, 'Unavailable', { reason, message: failure.message });
  return 0;
}

async function attempt(
  { controller, status }: TenantContext,
  tenant: Tenant,
  change: TenantChange,
  target: Target,
  generation: number,
): Promise<Attempt> {
  const { phase = tenant.phase, title } = CHANGES[change];
  try {
    const refusal = await holdReservations(tenant, [
      ...new Set([...tenant.reserved, ...namespacesOf(target)]),
    ]);
    const prepared = refusal ? { refusal } : await prepare(controller.settings, tenant, change, target);
    if (prepared.refusal) return { failure: prepared.refusal };
    const stopped = prepared.grows ? await growClaims(tenant, prepared.rendered) : undefined;
    if (stopped) return { failure: stopped };

    controller.checkpoint();
    tenant.dirty ||= change !== 'repair';
    tenant.observedGeneration = generation;
    // While the same target is retried, the cause of its last failure stays on show.
    if (phase !== tenant.phase || !sameValue(tenant.setback?.target, target)) {
      const cause = { reason: 'Deploying', message: `generation ${generation} is being deployed` };
      if (CHANGES[change].phase) status.setCondition(tenant, 'Applied', false, cause);
      if (phase !== 'Running') status.setPhase(tenant, phase, cause);
    }
    const run = await runPipeline(prepared.rendered, title);
    const failure = failureOfRun(run);
    const recorded = run.clusters.some(({ revision }) => revision !== undefined);
    const wrote = recorded || (failure && run.wrote && patched('unrecorded-write'));
    return {
      failure,
      outcome: wrote ? run.outcome : undefined,
      outputs: prepared.outputs,
    };
  } catch (error) {
    if (isCancellation(error)) throw error;
    const failure = causeOf(error);
    return { failure, outcome: tenant.dirty && failure.reason !== 'InvalidInput' ? 'failed' : undefined };
  }
}

async function prepare(
  { currentSteps }: SettingsView,
  tenant: Tenant,
  change: TenantChange,
  target: Target,
): Promise<Prepared> {
  const own = holdingsOf(tenant);
  if (change === 'repair') {
    const { tenantFromRecord } = activities('read', 'Read the record');
    const rendered = await tenantFromRecord({ ...own, operation: 'repair' });
    if (rendered) return { rendered, outputs: tenant.outputs };
  }
  const { adoptRetained } = readSpec(tenant.name, tenant.wanted?.spec, tenant.encrypted).spec ?? {};
  const upgrade = !!(tenant.applied ?? tenant.recorded);
  const input = { ...own, target, adoptRetained, upgrade, rollBack: change === 'upgrade' };
  const render = (): Promise<Prepared> => activities('read', 'Render').renderTenant(input);
  // Only a first deploy: any other follows a quick observation in the same task, and queries would wait for both.
  const quick = currentSteps && !input.upgrade;
  const prepared =
    (quick && (await activities('read', 'Render', { quick }).renderTenantQuickly(input))) || (await render());
  if (prepared.refusal || !prepared.inherits) return prepared;
  const adoption = { tenant: own.tenant, home: homeOf(tenant) as string, refs: prepared.inherits };
  await activities('write', 'Adopt what was retained').adoptRetained(adoption);
  const again = await render();
  if (again.refusal || !again.inherits) return again;
  const message = `tenantPolicy does not let it adopt ${listed(again.inherits.map(display))}`;
  return { refusal: { reason: 'RetainedClaims', message } };
}

/** No claim shrinks again, so none grows for a deploy that would be blocked. Without one: to what is deployed. */
export async function growClaims(tenant: Tenant, rendered?: ArtifactRef): Promise<StatusCause | undefined> {
  const plan = rendered && (await runPipeline(rendered, 'Plan before the claims grow', { planOnly: true }));
  if (plan && plan.outcome !== 'planned') return failureOfRun(plan);
  const own = { tenant: incarnationOf(tenant), home: homeOf(tenant) as string };
  return activities('write', 'Grow the claims').growClaims({ ...own, rendered });
}

function backOffTarget({ controller }: TenantContext, tenant: Tenant, target: Target): number {
  const count = sameValue(tenant.setback?.target, target) ? (tenant.setback?.count ?? 0) + 1 : 1;
  const requeueAfter = retryDelay(controller.settings.retry, count);
  tenant.setback = { target, count, retryAt: Date.now() + requeueAfter };
  return requeueAfter;
}
