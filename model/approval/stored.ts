import { sameValue } from '../data/canonical.js';
import type { Stage } from '../run/request.js';
import { counted, listed } from '../text/words.js';
import { type ApprovalRule, approvalRule } from './rule.js';

export interface StoredRule extends ApprovalRule {
  /** It is a stage's, and is asked before that stage. Any other is asked once, before the first. */
  stage?: true;
}

/** The rules that a release's record keeps, for one cluster, by who set them. */
export interface StoredRules {
  project: StoredRule[];
  request: StoredRule[];
}

/** The rules that a deploy sets. One without a project file has no say in the project's. */
export type DeclaredRules = Pick<StoredRules, 'request'> & Partial<StoredRules>;

export const NO_RULES: StoredRules = { project: [], request: [] };

/** What a project's environment, or a request, says about approval. */
export interface ApprovalSettings {
  approval?: ApprovalRule;
  stages?: Stage[];
}

export function declaredRules(
  cluster: string,
  project: ApprovalSettings[] | undefined,
  request: ApprovalSettings,
): DeclaredRules {
  const rulesOf = ({ approval, stages }: ApprovalSettings): StoredRule[] => {
    const ofStage = stages?.find(({ clusters }) => clusters.includes(cluster))?.approval;
    return [...(approval ? [approval] : []), ...(ofStage ? [{ ...ofStage, stage: true as const }] : [])];
  };
  return { project: project?.flatMap(rulesOf), request: rulesOf(request).filter(restricts) };
}

/** A rule that any caller can meet alone only confirms that one run. */
function restricts({ required, approvers, allowSelf }: ApprovalRule): boolean {
  return required > 1 || approvers !== undefined || !allowSelf;
}

/** A request that only asks for approval, and says nothing of who gives it, is answered by the project's approvers. */
export function requestedRule(project?: ApprovalRule, request?: ApprovalRule): ApprovalRule | undefined {
  if (!project || !request) return request ?? project;
  return sameValue(request, approvalRule.parse({}))
    ? { ...project, when: 'always', rollback: undefined }
    : request;
}

export function allOf({ project, request }: StoredRules): StoredRule[] {
  return [...project, ...request];
}

/** How a run changes the stored rules. */
export interface RuleChange {
  /** In force once the run has succeeded. */
  after: StoredRules;
  /** Those that `after` weakens or removes. They stay in force until then. */
  dropped: StoredRules;
}

export function changeOfRules(stored: StoredRules, declared: DeclaredRules | undefined): RuleChange {
  const after = declared
    ? { project: declared.project ?? stored.project, request: declared.request }
    : stored;
  const isDropped = (old: StoredRule): boolean => !allOf(after).some((rule) => isAsStrict(rule, old));
  return {
    after,
    dropped: { project: stored.project.filter(isDropped), request: stored.request.filter(isDropped) },
  };
}

export function rulesMeanwhile({ after, dropped }: RuleChange): StoredRules {
  return { project: [...after.project, ...dropped.project], request: [...after.request, ...dropped.request] };
}

/** Whether nothing passes the first rule that would not pass the second. */
function isAsStrict(rule: ApprovalRule, old: ApprovalRule): boolean {
  const forRollback = ({ rollback, required }: ApprovalRule): number => rollback?.required ?? required;
  return (
    rule.required >= old.required &&
    forRollback(rule) >= forRollback(old) &&
    (rule.when === 'always' || old.when === 'destructive') &&
    (!rule.allowSelf || old.allowSelf) &&
    (!old.approvers || (rule.approvers?.every((name) => old.approvers?.includes(name)) ?? false))
  );
}

/** `2 approvals from ana, bo; not the requester's`. */
export function describeRule({ required, approvers, allowSelf, when, rollback }: ApprovalRule): string {
  return [
    counted(required, 'approval') + (approvers ? ` from ${listed(approvers)}` : ''),
    !allowSelf && "not the requester's",
    when === 'destructive' && 'for what deletes or replaces',
    rollback && `${rollback.required} for a rollback`,
  ]
    .filter(Boolean)
    .join('; ');
}
