import { callerOf } from '../../model/access/attestation.js';
import { scopeFindings, withheld } from '../../model/access/scope.js';
import {
  approvalImpact,
  leavesApproved,
  rulesOfPlan,
  termsOfRules,
  wasApproved,
  weakenings,
} from '../../model/approval/plan-rules.js';
import { changeOfRules, NO_RULES } from '../../model/approval/stored.js';
import { rulesThatApply } from '../../model/approval/tally.js';
import type { ArtifactRef } from '../../model/run/artifact.js';
import { type Bundle, erases } from '../../model/render/bundle.js';
import { canonical } from '../../model/data/canonical.js';
import { blocks, sortFindings } from '../../model/plan/finding.js';
import { termsOf } from '../../model/plan/changes.js';
import { orderSteps } from '../../model/plan/order.js';
import type { Plan, PlanSummary } from '../../model/plan/plan.js';
import { inTargets } from '../../model/plan/removals.js';
import { unhealthy, notRestored } from '../../model/plan/release-findings.js';
import { needsRuntimeSecret } from '../../model/preflight/secret-supply.js';
import { catchesUp } from '../../model/release/inventory.js';
import { supersededBy, versionOf } from '../../model/release/protocol.js';
import { ageOf, isSettled, lastGood, takesBack } from '../../model/release/revisions.js';
import { testsOf } from '../../model/release/tests.js';
import { DEFAULT_SETTLE, type RolloutOptions } from '../../model/run/request.js';
import type { Dependencies } from '../dependencies.js';
import { windowFindings } from '../gates/windows.js';
import { abortSignal, callingRun } from '../lifecycle.js';
import { ownPlan } from '../release/authorize.js';
import { tombstoneFor } from '../release/tombstone.js';
import { checkNamespaced } from '../sops/keyring.js';
import { attesterOf } from './attestation.js';
import { draftAll } from './drafts.js';
import { checkInputs, newDeferredHooks, outdatesRevision } from './last-revision.js';
import { findingsOf } from './findings.js';
import { excuseRefusals } from './refusals.js';
import { rulesOfOtherReleases } from './other-rules.js';
import { dropLargeDiffs } from './large-diffs.js';
import { otherSecretData } from './secret-data.js';
import { foresees, type PlannedNeed, spareWhatHasMoved, stackFindings, suppliedBy } from './stack.js';
import { summarize } from './summary.js';
import { observe } from './observe.js';
import { followerFindings } from '../follow/record.js';
import { planForget } from '../helm/forget.js';
import { planTakeover } from '../helm/takeover.js';
import { identity } from '../../model/kubernetes/object.js';
import { withHandover } from '../../model/plan/handover.js';

/** A start time far ahead would make every later request look older, and bar it from the release. */
const CLOCK_SKEW_MS = 5 * 60_000;

export interface PlanInput {
  bundle: ArtifactRef;
  options: RolloutOptions;
  startedAt: number;
  requestedBy?: string;
  message?: string;
  follower?: Plan['follower'];
  caller?: Plan['caller'];
  planOnly?: boolean;
  /** Whether the run will ask for approval of a deletion anyway. */
  asksApproval: boolean;
  /** The requester has read a plan, so this one may be read too. */
  hasReviewed?: boolean;
  /** This run's plan before, to say what moved. */
  previous?: ArtifactRef;
  /** This run's failed plan, when the new one rolls it back. */
  undoes?: ArtifactRef;
  needs?: PlannedNeed[];
  /** Whether the stage has `verify`. */
  verifies?: boolean;
}

/** Preflight and plan, over one dry run. Writes nothing to the cluster. */
export async function makePlan(deps: Dependencies, input: PlanInput): Promise<PlanSummary> {
  const { options } = input;
  const madeAt = Date.now();
  const bundle = await deps.artifacts.get<Bundle>('bundle', input.bundle);
  const previous = input.previous && (await deps.artifacts.get<Plan>('plan', input.previous));
  const failed = input.undoes && (await ownPlan(deps, input.undoes));
  const attestedBy = await attesterOf(deps, bundle, input, previous ?? failed);
  const cluster = await deps.clusters.open(bundle.cluster, bundle.release.namespace);
  const supplied = await suppliedBy(deps, cluster, input.needs);
  const [observed, clusterIdentity] = await Promise.all([
    observe(cluster, bundle, deps.config.healthCheckExprs ?? [], abortSignal(), supplied),
    cluster.identity(),
  ]);
  checkNamespaced(bundle, observed.items);
  const {
    handover,
    seen = observed,
    findings: ofHandover,
  } = await (bundle.operation === 'forget'
    ? planForget(bundle, observed)
    : planTakeover({ bundle, options, seen: observed }));
  const [secretData, { inputs, findings: emptied }] = await Promise.all([
    otherSecretData(bundle, seen),
    checkInputs(bundle, seen),
  ]);
  const { drafts, removals } = await draftAll(bundle, options, seen);
  excuseRefusals(drafts, supplied.intents);
  await spareWhatHasMoved(deps, bundle, removals);

  const { items: _, untargeted: __, findings: rendered, ...origin } = bundle;
  const writes = drafts.map(({ write }) => write);
  dropLargeDiffs(writes);
  const { declarations, release } = bundle;
  const patient = needsRuntimeSecret({
    objects: writes.map(({ object }) => object),
    declarations,
    namespace: release.namespace,
  });
  for (const write of writes) if (write.awaited && patient(write.object)) write.patient = true;
  const transferred = new Set(handover?.transfers.map(({ ref }) => identity(ref)));
  for (const write of writes) if (transferred.has(identity(write.object))) write.fromHelm = true;
  const deletions = removals.filter(({ action }) => action === 'delete').length;
  const furtherJobs = bundle.operation === 'deploy' && declarations.wait.jobs.length > 0;
  const head = seen.record?.head;
  const storedRules = head?.rules ?? NO_RULES;
  const ruleChange = changeOfRules(storedRules, bundle.declaredRules);
  const { rules, rolloutRules } = rulesOfPlan(
    ruleChange,
    await rulesOfOtherReleases(cluster, release, drafts, removals),
  );
  const { approval } = deps.clusters.policy(bundle.cluster, bundle.origin);
  const guarded = input.asksApproval || approval || rules.length + rolloutRules.length > 0;
  const deferred = guarded ? await newDeferredHooks(bundle, writes, seen) : undefined;
  const terms = [...termsOf({ writes, removals, handover, deferred })].sort(([a], [b]) => (a < b ? -1 : 1));
  const agreement = canonical([
    clusterIdentity,
    release,
    bundle.operation,
    terms,
    ...termsOfRules(storedRules, ruleChange),
  ]);
  const claim = {
    ...callingRun(),
    // A rollback keeps its deploy's place in line, so that the deploy's approval can undo nothing newer.
    startedAt: failed?.claim.startedAt ?? Math.min(input.startedAt, Date.now() + CLOCK_SKEW_MS),
    targets: bundle.targets,
  };
  const plan: Plan = {
    ...origin,
    secretData,
    inputs,
    options,
    writes,
    removals,
    handover,
    deferred,
    rules,
    rolloutRules,
    ruleChange,
    restoresApproved:
      bundle.operation === 'rollback' &&
      wasApproved(head?.revisions.find(({ number }) => number === bundle.restores)),
    verdict: 'changes',
    verifies: (input.verifies && bundle.operation === 'deploy') || undefined,
    bundle: input.bundle,
    requestedBy: input.requestedBy,
    message: failed ? undefined : input.message || undefined,
    claim,
    follower: input.follower,
    caller: input.caller,
    attestedBy,
    madeAt,
    inherited: [...seen.inventory.values()].flatMap(({ ref, group, attempt }) =>
      attempt?.cleanUp && inTargets({ group }, bundle.targets)
        ? { ...attempt.cleanUp, ref, runId: attempt.runId }
        : [],
    ),
    clusterId: clusterIdentity,
    digest: `sha256:${deps.artifacts.fingerprint(agreement)}`,
    ...versionOf(seen.record, claim),
    createsNamespace: seen.comingNamespaces.has(release.namespace),
    chartNamespaces: seen.chartNamespaces,
    steps: orderSteps(writes, {
      deletions,
      furtherJobs,
      settle: options.settle ?? DEFAULT_SETTLE,
      served: ({ object }) => seen.served(object),
    }),
    undoes:
      bundle.operation === 'rollback' && failed && head && takesBack(head, failed, bundle.restores)
        ? input.undoes
        : undefined,
  };

  const outOfScope = scopeFindings(
    callerOf(plan),
    plan,
    seen.items.map(({ object }) => object),
  );
  if (outOfScope.length > 0) return summarize(deps, withheld(plan), sortFindings(outOfScope), {});

  plan.steps = withHandover(plan.steps, plan);
  plan.approved = leavesApproved(plan, head, approval);
  const impact = approvalImpact(plan);
  const asksApproval = input.asksApproval || rulesThatApply([...rules, ...rolloutRules], impact).length > 0;

  const findings = sortFindings([
    ...rendered.filter(({ object }) => !emptied.some((found) => found.object === object)),
    ...emptied,
    ...ofHandover,
    ...weakenings(plan),
    ...notRestored(plan),
    ...(await windowFindings(deps, plan)),
    ...(await followerFindings(deps, plan, head, seen.items)),
    ...(await stackFindings(deps, plan, cluster, supplied)),
    ...(await findingsOf(deps, plan, drafts, seen, asksApproval)),
  ]);
  const idle = erases(bundle.operation)
    ? !head
    : !impact.writes &&
      !bundle.unrenderable &&
      isSettled(head, bundle.targets) &&
      !catchesUp(seen.inventory, plan);
  const { verification } = lastGood(head) ?? {};
  // To deploy the same again takes up the checks that an earlier run left unfinished, or else drops them on record.
  const isUnverified = bundle.operation === 'deploy' && verification === 'pending';
  if (idle && (isUnverified || (await outdatesRevision(bundle, seen)))) plan.clerical = true;
  if (findings.some(blocks)) plan.verdict = 'blocked';
  else if (idle && !plan.clerical) Object.assign(plan, { verdict: 'unchanged', steps: [] });
  if (plan.verdict === 'unchanged') findings.push(...unhealthy(plan));
  // A run that can no longer land must not ask for approval again.
  const overtakenBy =
    previous &&
    supersededBy(seen.record, previous, await tombstoneFor({ deps, plan: previous, cluster }, seen.record));
  const summary = await summarize(deps, plan, findings, {
    previous,
    asked: input.planOnly || input.asksApproval || input.hasReviewed,
  });
  return {
    ...summary,
    ...(plan.verifies && {
      verified: idle && verification === 'passed',
      mayHaveTests: Boolean(bundle.targets ?? bundle.source) || testsOf(bundle.items).length > 0,
    }),
    age: ageOf(head, Date.now()),
    foresees: foresees(plan, supplied) || undefined,
    overtakenBy,
  };
}
