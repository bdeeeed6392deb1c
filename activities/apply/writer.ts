import { WindlassError } from '../../model/failure.js';
import { type ObjectRef, refOf } from '../../model/kubernetes/object.js';
import type { Finding } from '../../model/plan/finding.js';
import { maskerOf } from '../../model/plan/mask.js';
import type { Plan, Receipt, Step, StepResult, Write } from '../../model/plan/plan.js';
import { storeUse } from '../../model/render/bundle.js';
import type { ArtifactRef } from '../../model/run/artifact.js';
import { DEFAULT_SETTLE } from '../../model/run/request.js';
import type { Failure } from '../../model/run/status.js';
import { milliseconds } from '../../model/text/duration.js';
import type { Dependencies } from '../dependencies.js';
import type { Cluster } from '../kubernetes/cluster.js';
import { abortSignal, firstScheduledAt, isRetry, maskErrors, showProgress } from '../lifecycle.js';
import { type ApprovedPlan, authorize } from '../release/authorize.js';
import type { Fence } from '../release/fence.js';
import { underLease } from '../release/lease.js';
import { publish, reportTrouble } from '../report.js';
import { awaitHealth, type WaitOptions } from '../wait/await-health.js';

export interface StepInput extends ApprovedPlan {
  step: number;
}

/** One step of a plan, under way. */
export interface Writer extends Pick<WaitOptions, 'onTrouble' | 'onProgress'> {
  plan: Plan;
  cluster: Cluster;
  fence: Fence;
  signal: AbortSignal;
  /** When waiting must end. It holds across retries, so a worker's death gives a doomed rollout no more time. */
  deadline: number;
  receipt: Receipt;
  failures: Failure[];
  warnings: Finding[];
}

/** Runs one step of an authorized plan while its run holds the release, and reports what came of it. */
export async function performStep<Kind extends Step['kind']>(
  deps: Dependencies,
  input: StepInput,
  kind: Kind,
  work: (writer: Writer, step: Step & { kind: Kind }) => Promise<void>,
): Promise<StepResult> {
  const execution = await authorize(deps, input);
  const { plan, cluster } = execution;
  maskErrors(maskerOf(plan));
  const step = plan.steps[input.step];
  if (step?.kind !== kind)
    throw new WindlassError('PolicyDenied', `step ${input.step} of the plan is no ${kind} step`);

  return underLease(execution, { step: input.step, signal: abortSignal() }, async (fence, signal) => {
    const writer: Writer = {
      ...{ plan, cluster, fence, signal, receipt: {}, failures: [], warnings: [] },
      deadline: firstScheduledAt() + milliseconds(plan.options.timeout),
      onTrouble: (troubles) => reportTrouble(deps, plan, troubles),
    };
    await work(writer, step as Step & { kind: Kind });
    return { ...(await resultOf(deps, writer)), unanswered: fence.unanswered || isRetry() || undefined };
  });
}

export async function resultOf(
  deps: Dependencies,
  { plan, receipt, failures, warnings }: Pick<Writer, 'plan' | 'receipt' | 'failures' | 'warnings'>,
): Promise<StepResult> {
  const counts = { findings: warnings.length, failures: failures.length };
  const stored: ArtifactRef | undefined =
    Object.keys(receipt).length > 0
      ? await deps.artifacts.put('receipt', receipt, storeUse(plan))
      : undefined;
  if (counts.findings + counts.failures === 0) return { counts, findings: [], failures: [], receipt: stored };
  const whole = {
    findings: warnings,
    changes: [],
    failures: failures.map((failure) => ({ ...failure, cluster: plan.cluster })),
  };
  const { changes: _, ...published } = await publish(deps, whole, maskerOf(plan), storeUse(plan));
  return { ...published, counts, receipt: stored };
}

export function writesAt({ writes }: Plan, indexes: readonly number[]): [number, Write][] {
  return indexes.flatMap((index): [number, Write][] => (writes[index] ? [[index, writes[index]]] : []));
}

/** Waits until these objects are healthy. Those that are not go into the writer's failures. */
export async function awaitWrites(
  {
    plan,
    cluster,
    deadline,
    signal,
    failures,
    warnings,
    onTrouble,
    onProgress,
    receipt = {},
  }: Omit<Writer, 'fence' | 'receipt'> & Partial<Pick<Writer, 'receipt'>>,
  writes: readonly Write[],
  further: readonly ObjectRef[] = [],
): Promise<void> {
  const subjects = [
    ...writes.map((write) => {
      const { object, hook, wait, patient, criteria } = write;
      // With its UID, a hook that someone deletes fails at once.
      const uid = hook && receipt[plan.writes.indexOf(write)]?.uid;
      return { ref: refOf(object), uid, wait, patient, criteria };
    }),
    ...further.map((ref) => ({ ref })),
  ];
  const { failureGrace, settle = DEFAULT_SETTLE } = plan.options;
  const result = await awaitHealth(cluster, subjects, {
    deadline,
    signal,
    onProgress: (progress) => {
      showProgress(progress);
      onProgress?.(progress);
    },
    onTrouble,
    graceMs: failureGrace === undefined ? undefined : milliseconds(failureGrace),
    settleMs: milliseconds(settle),
  });
  failures.push(...result.failures);
  const about = {
    check: 'health',
    severity: 'warn',
    cluster: plan.cluster,
    fix: 'nothing, if that is expected here',
  } as const;
  warnings.push(...result.warnings.map((warning): Finding => ({ ...warning, ...about })));
}
