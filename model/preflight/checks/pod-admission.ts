import { grouped } from '../../grouped.js';
import { display, groupOf, listAt, type KubeObject } from '../../object.js';
import { LIMIT_RANGE, limitRangeViolations } from '../admission/limit-range.js';
import { podSecurityViolations, standardOf } from '../admission/pod-security.js';
import { podMatchersOf, POLICY_GROUP } from '../admission/policies.js';
import { isWhole, type Trial } from '../admission/trial.js';
import { block, displayAll, judge, namespaceRef, warn, type Check, type Remark } from '../check.js';
import type { Scene } from '../scene.js';
import type { Workload } from '../workload.js';

const FIX = 'change the pod template, or the rule that refuses it';
const CHECKED_LATER = 'nothing, if the pods comply; otherwise the deploy fails while it waits for them';

/** A refusal that may be due only to what the pod was tried without. */
const MENTIONS: Readonly<Record<string, RegExp>> = {
  ServiceAccount: /service.?account/i,
  PriorityClass: /priority/i,
  RuntimeClass: /runtime/i,
};

interface Case {
  workload: Workload;
  trial: Trial;
  /** Whether this deploy changes the namespace's Pod Security level, or its LimitRanges. */
  newLevel: boolean;
  newRanges: boolean;
}

/** A dry run shows today's rules. Where this deploy changes them, or there is no dry run, they are worked out. */
export const podAdmission: Check = {
  name: 'pod-admission',
  async run(scene) {
    const policies = [
      ...scene.intents.filter(({ action }) => action !== 'unchanged').map(({ object }) => object),
      ...scene.deletions,
    ].filter(({ apiVersion }) => groupOf(apiVersion) === POLICY_GROUP);
    const newPolicies = policies
      .filter((policy) => podMatchersOf(policy).length > 0)
      .map((policy) => `this deploy changes ${display(policy)}`);

    const gaps: { workload: Workload; why: string }[] = [];
    const reports = scene.workloads.filter(isWhole).map(async (workload) => {
      const each = { workload, trial: await scene.trial(workload), ...changesIn(scene, workload.namespace) };
      const stale = staleness(each, policies);
      const reasons = [...gapsIn(scene, each.trial), ...(stale ? [stale] : [])];
      gaps.push(
        ...[...reasons, ...(workload.startsPods ? newPolicies : [])].map((why) => ({ workload, why })),
      );
      const parts = [
        stale ? [] : refusalOf(each),
        await judge(workload.object, () => workedOut(scene, each)),
      ];
      return parts.flat();
    });
    const remarks = (await Promise.all(reports)).flat();
    const alike = grouped(gaps, ({ workload, why }) => `${workload.namespace} ${why}`);
    const unknowns = [...alike.values()].map((same) => {
      const [{ workload, why }] = same;
      const pods = displayAll(same.map((gap) => gap.workload.object));
      const message = `may refuse the pods of ${pods} by policies that could not be tried: ${why}`;
      return warn(namespaceRef(workload.namespace), message, CHECKED_LATER);
    });
    return [...remarks, ...unknowns];
  },
};

function changesIn({ future }: Scene, namespace: string): Pick<Case, 'newLevel' | 'newRanges'> {
  const intent = future.intent(namespaceRef(namespace));
  const [before, after] = [intent?.live, intent?.predicted ?? intent?.object].map(standardOf);
  const differs = before?.level !== after?.level || before?.version !== after?.version;
  return {
    newLevel: intent?.action !== 'unchanged' && differs,
    newRanges: future.changes(LIMIT_RANGE, namespace),
  };
}

function gapsIn({ future }: Scene, { untried, leftOut = [] }: Trial): string[] {
  if (untried) return [untried];
  // What is not to come either is reported by `other-references`.
  return leftOut.filter((ref) => future.intent(ref)).map(({ kind }) => `their ${kind} is still to come`);
}

/** Why the dry run's refusal may not hold after this deploy. */
function staleness({ trial, newLevel, newRanges }: Case, changedPolicies: KubeObject[]): string | undefined {
  const { by, message = '' } = trial.refusal ?? {};
  if (by === 'pod-security' && newLevel) return 'this deploy changes the Pod Security level';
  if (newRanges && (by === 'limit-range' || (by === 'validation' && /\.resources\./.test(message)))) {
    return 'this deploy changes the LimitRanges';
  }
  if (by !== 'policy') return undefined;
  const names = changedPolicies.flatMap((policy) => [policy.metadata, ...listAt(policy, 'webhooks')]);
  const changed = names.some(({ name }) => message.includes(`'${name}'`) || message.includes(`"${name}"`));
  const blamed = trial.leftOut?.some(({ kind }) => MENTIONS[kind]?.test(message));
  return changed || blamed ? `as the cluster is today, ${message}` : undefined;
}

function refusalOf({ workload, trial: { refusal } }: Case): Remark[] {
  const { object, intent, custom } = workload;
  if (!refusal || refusal.by === 'quota') return [];
  // The plan has already refused this template, or a controller is going to complete it.
  const rejected = !intent.predicted && intent.unverified === undefined && intent.action !== 'replace';
  if (refusal.by === 'validation' && (custom || rejected)) return [];
  return [(custom ? warn : block)(object, `would have its pods refused: ${refusal.message}`, FIX)];
}

async function workedOut(
  { future }: Scene,
  { workload, trial, newLevel, newRanges }: Case,
): Promise<Remark[]> {
  const { object, namespace, startsPods, custom } = workload;
  const report = (cause: string): Remark =>
    startsPods && !custom
      ? block(object, `would have its pods refused: ${cause}`, FIX)
      : warn(object, `would have its next pods refused: ${cause}`, FIX);
  const remarks: Remark[] = [];
  if (newLevel || trial.untried) {
    const standard = standardOf(await future.get(namespaceRef(namespace)));
    const broken = podSecurityViolations({ ...workload, spec: trial.admitted ?? workload.spec }, standard);
    if (broken.length > 0)
      remarks.push(report(`Pod Security "${standard.level}" asks for ${broken.join('; ')}`));
  }
  if (newRanges || trial.untried) {
    remarks.push(
      ...limitRangeViolations(workload.spec, await future.list(LIMIT_RANGE, namespace)).map(report),
    );
  }
  return remarks;
}
