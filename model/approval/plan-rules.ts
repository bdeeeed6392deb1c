import { type Finding, findingOf } from '../plan/finding.js';
import { impactOf } from '../plan/changes.js';
import type { Plan } from '../plan/plan.js';
import type { Head, KeptRevision } from '../release/record.js';
import type { ApprovalRule } from './rule.js';
import {
  allOf,
  describeRule,
  NO_RULES,
  type RuleChange,
  type StoredRule,
  type StoredRules,
} from './stored.js';
import { type Impact, rulesThatApply } from './tally.js';

/** The rules of the release that bind a plan, by when they are asked. */
export function rulesOfPlan(
  { after, dropped }: RuleChange,
  ofOtherReleases: readonly StoredRule[],
): Required<Pick<Plan, 'rules' | 'rolloutRules'>> {
  // To lose a rule, or an object that it guards, is destructive whatever else the run does.
  const lost = [...allOf(dropped), ...ofOtherReleases].map((rule): StoredRule => ({
    ...rule,
    when: 'always',
    rollback: undefined,
  }));
  const all = [...allOf(after), ...lost];
  return { rules: all.filter(({ stage }) => stage), rolloutRules: all.filter(({ stage }) => !stage) };
}

export function droppedRules({ ruleChange }: Pick<Plan, 'ruleChange'>): StoredRule[] {
  return allOf(ruleChange?.dropped ?? NO_RULES);
}

/** What the digest covers of the rules: those in force, and what takes the place of any that goes. */
export function termsOfRules(stored: StoredRules, { after, dropped }: RuleChange): StoredRule[][] {
  if (allOf(stored).length === 0) return [];
  return allOf(dropped).length > 0 ? [allOf(stored), allOf(after)] : [allOf(stored)];
}

export function weakenings(plan: Pick<Plan, 'cluster' | 'release' | 'ruleChange'>): Finding[] {
  const left = allOf(plan.ruleChange?.after ?? NO_RULES).map((rule) => `"${describeRule(rule)}"`);
  return droppedRules(plan).map((rule) =>
    findingOf(plan, 'warn', 'approval', {
      message: `loses its approval rule "${describeRule(rule)}", which leaves ${left.join(' and ') || 'none'}`,
      fix: 'put the rule back, or have this plan approved under it',
    }),
  );
}

/** What decides which rules apply to a plan. */
export function approvalImpact(plan: Plan): Impact {
  const { writes, destructive } = impactOf(plan);
  // No approver of the revision has agreed to take another's objects, or to delete protected ones or its leftovers.
  const goesFurther =
    (plan.options.adopt && plan.writes.some(({ adopts }) => adopts)) ||
    (destructive && plan.options.deleteProtected.length > 0) ||
    plan.removals.some(({ action, predates }) => action === 'delete' && predates);
  // The rules go with the record, even if every object stays.
  const erasesRules = plan.operation === 'destroy' && allOf(plan.ruleChange?.after ?? NO_RULES).length > 0;
  // Whatever a destroy would be asked for, so is a forget: afterwards nothing guards the objects.
  const forgets = plan.operation === 'forget' && plan.handover !== undefined;
  return {
    writes: writes || Boolean(plan.handover ?? plan.deferred) || erasesRules || droppedRules(plan).length > 0,
    destructive: destructive || erasesRules || forgets,
    returnsToApproved: plan.restoresApproved === true && !goesFurther,
  };
}

export function wasApproved(revision: KeptRevision | undefined): boolean {
  return revision?.approved ?? Boolean(revision?.approvals.length);
}

/**
 * Whether the revision that a plan leaves has passed the rules of its release or its cluster. An approval that only
 * its own request asked for does not count: anyone can give that to themselves.
 */
export function leavesApproved(
  plan: Plan,
  head: Head | undefined,
  policy: ApprovalRule | undefined,
): boolean {
  const standing = [policy, ...allOf(plan.ruleChange?.after ?? NO_RULES), ...droppedRules(plan)];
  const impact = approvalImpact(plan);
  if (rulesThatApply(standing, impact).length > 0) return true;
  if (plan.restores) return wasApproved(head?.revisions.find(({ number }) => number === plan.restores));
  return impact.writes ? standing.some(Boolean) : wasApproved(head?.revisions.at(-1));
}
