import { approvalRule } from '../../model/approval/rule.js';
import { confined } from '../../model/follow/mandate.js';
import { rulesThatApply } from '../../model/approval/tally.js';
import type { Finding } from '../../model/plan/finding.js';
import { display, identity, type ObjectRef } from '../../model/kubernetes/object.js';
import { impactOf } from '../../model/plan/changes.js';
import { isJob } from '../../model/plan/hooks.js';
import { asOneIntent } from '../../model/plan/namesakes.js';
import { waveNumbers } from '../../model/plan/order.js';
import type { Intent, Plan } from '../../model/plan/plan.js';
import {
  terminating,
  foreignRecord,
  massPrune,
  unlistedDependents,
  unreadable,
} from '../../model/plan/release-findings.js';
import { isMassPrune } from '../../model/plan/removals.js';
import { touched, violations } from '../../model/plan/violations.js';
import { deadlinesOf } from '../../model/preflight/order.js';
import { applyWaivers } from '../../model/project/declarations.js';
import { notPromoted } from '../../model/release/promotion.js';
import type { Dependencies } from '../dependencies.js';
import { runPreflight } from '../preflight/preflight.js';
import type { Draft } from './draft.js';
import { refusalsOf } from './refusals.js';
import type { Observation } from './observe.js';

const FIRM = ['ownership', 'protected'];

/** All that speaks against a plan: the worker's policy, the dry run, ownership, a mass prune, and preflight. */
export async function findingsOf(
  deps: Dependencies,
  plan: Plan,
  drafts: Draft[],
  seen: Observation,
  asksApproval: boolean,
): Promise<Finding[]> {
  const policy = confined(deps.clusters.policy(plan.cluster, plan.origin), plan.follower);
  const forbidden = violations(policy, plan, touched(plan)).map((violation): Finding => ({
    ...violation,
    check: 'policy',
    severity: 'block',
    cluster: plan.cluster,
  }));
  // A diff quotes the live object, which is no business of a caller who may not write it.
  const outOfBounds = new Set(forbidden.map(({ object }) => object));
  for (const write of plan.writes) if (outOfBounds.has(display(write.object))) write.diff = [];

  const checked = !plan.options.skipPreflight && ['deploy', 'rollback', 'repair'].includes(plan.operation);
  const found = refusalsOf(drafts, plan, checked);

  // What a rollback deletes because it came after the revision is no prune.
  const predates = (ref: ObjectRef): boolean =>
    (seen.inventory.get(identity(ref))?.since ?? 0) <= (plan.restores ?? Infinity);
  const pruned = plan.removals.filter(
    ({ ref, action, spent }) => action === 'delete' && !spent && predates(ref),
  ).length;
  const size = [...seen.inventory.values()].filter(({ hook }) => !hook).length;
  if (plan.operation !== 'destroy' && !plan.options.allowMassPrune && isMassPrune(pruned, size)) {
    const asked = asksApproval || rulesThatApply([policy.approval], impactOf(plan)).length > 0;
    // The workflow's word that it will ask is not enough: with a rule in the plan, the writers insist on it.
    if (asked) plan.rules.push(approvalRule.parse({ timeout: '3650d' }));
    else forbidden.push(massPrune(plan, pruned, size));
  }
  if (plan.confirmDeletions && impactOf(plan).destructive) plan.rules.push(approvalRule.parse({}));

  // No waiver lifts the worker's policy, another's ownership or a protection, which have switches of their own.
  const firm = [
    ...seen.unreadable.map((ref) => unreadable(plan, ref)),
    ...forbidden,
    ...foreignRecord(plan, seen.record?.head),
    ...notPromoted(plan, seen.record?.head),
    ...found.filter(({ check }) => FIRM.includes(check)),
  ];
  const waivable = applyWaivers(
    found.filter(({ check }) => !FIRM.includes(check)),
    plan.declarations.preflight.waivers,
  );
  const leaving = drafts
    .filter(({ write, live }) => live?.metadata.deletionTimestamp && !write.hook && !isJob(write.object))
    .map(({ write }) => terminating(plan, write.object));
  return [
    ...firm,
    ...waivable,
    ...leaving,
    ...unlistedDependents(plan),
    ...(checked ? await preflight(deps, plan, drafts, seen) : []),
  ];
}

function preflight(
  deps: Dependencies,
  plan: Plan,
  drafts: Draft[],
  { cluster, live, signal, record, supplied }: Observation,
): Promise<Finding[]> {
  const waves = waveNumbers(plan.steps);
  const deadlines = deadlinesOf(plan.steps, plan.writes);
  const intents = drafts.map(
    ({ write: { object, action, hook, unverified, autoscaled }, refusal, ...sides }, index): Intent => {
      const { reason, detail: message = '' } = refusal ?? {};
      const judged = reason === 'forbidden' || reason === 'quota' ? { reason, message } : undefined;
      return {
        object,
        action,
        hook,
        // What is invalid has been judged, though in another namespace.
        unverified: reason === 'invalid' ? undefined : unverified,
        autoscaled,
        ...sides,
        wave: waves.get(index) ?? 0,
        deadline: deadlines.get(index),
        refusal: judged,
      };
    },
  );
  return runPreflight(deps, {
    cluster,
    signal,
    supplied,
    recorded: record !== undefined,
    bundle: { ...plan, findings: [] },
    intents: asOneIntent(intents.filter(({ hook, action }) => !hook || action !== 'unchanged')),
    // A source that drops what its own manifests need is wrong, though the prune would spare that for now.
    deletions: plan.removals.flatMap(
      ({ ref, action, inUse }) => ((action === 'delete' || inUse) && live.get(identity(ref))) || [],
    ),
  });
}
