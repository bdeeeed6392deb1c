import { NO_STATUS_YET } from '../../model/health/custom/custom.js';
import { kindGates, type WaitTarget } from '../../model/health/health.js';
import { LONGEST_LAG_MS, unprobedContainers } from '../../model/health/settle.js';
import { progressing } from '../../model/health/verdict.js';
import { display, groupKind, type KubeObject } from '../../model/kubernetes/object.js';
import type { Cluster } from '../kubernetes/cluster.js';
import { diagnose, type HealthFailure, type HealthFault } from './diagnose.js';
import { HealthMonitor } from './monitor.js';
import { healthOfTarget, isPending, observe, type Observed } from './observe.js';
import { track } from './informer.js';
import { WatchScope } from './watch-scope.js';

export interface WaitProgress {
  healthy: number;
  total: number;
  /** The first few objects that are not healthy. Only their names: what they say of themselves may quote a Secret. */
  waiting: string[];
  /** Those that are left are healthy, and have only to stay up. */
  settling?: true;
}

export interface WaitOptions {
  /** As from `Date.now()`. One in the past means that each target is read once. */
  deadline: number;
  /** How long a pod may crash or fail to start. By default that depends on the cause: see `Grace`. */
  graceMs?: number;
  /** How long a container without a readiness probe must stay up. The deadline does not cut this short. */
  settleMs?: number;
  /** How long events and logs may take, once the verdict is known. */
  diagnosisMs?: number;
  signal?: AbortSignal;
  /** Called when what the wait is waiting for changes. */
  onProgress?: (progress: WaitProgress) => void;
  /** Called once for each object that gets into trouble, while the wait goes on. */
  onTrouble?: (troubles: HealthFailure[]) => Promise<void>;
}

export interface WaitResult {
  failures: HealthFailure[];
  warnings: { object: string; message: string }[];
}

const SHOWN = 5;
/** How long a new resource is given for its first status, if its CRD leaves open whether one will come. */
const FIRST_STATUS_MS = 10_000;
const DIAGNOSIS_MS = 3000;

/** Returns when every target is healthy, one has failed, or the deadline has come. Throws if cancelled. */
export async function awaitHealth(
  cluster: Cluster,
  targets: readonly WaitTarget[],
  options: WaitOptions,
): Promise<WaitResult> {
  const { deadline, signal, settleMs = 0, diagnosisMs = DIAGNOSIS_MS } = options;
  const gating = targets.filter(({ ref, wait, criteria }) => kindGates(ref, wait, criteria));
  const all = await observe(cluster, gating, signal);
  for (const entry of all)
    entry.unsettled =
      settleMs > 0 && !entry.wait && !!entry.live && unprobedContainers(entry.live).length > 0;
  const afterSettling = Math.max(deadline, Date.now()) + settleMs + LONGEST_LAG_MS;
  const end = (): number =>
    all.every(({ health }) => health.state === 'healthy') ? afterSettling : deadline;

  let faults: HealthFault[] = [];
  while (faults.length === 0 && all.some(isPending) && Date.now() < end()) {
    faults = await watch(cluster, all, end, options);
    // A watch may have been cut off, or have begun after a Job's TTL removed it. Reading settles both.
    const unsure =
      faults.length > 0 ? faults.map(({ entry }) => entry).filter(hasVanished) : all.filter(isPending);
    (await observe(cluster, unsure, signal)).forEach((seen, place) =>
      Object.assign(unsure[place] ?? {}, seen),
    );
    faults = faults.filter(({ entry }) => isPending(entry));
  }
  stopExpectingStatus(all);
  if (faults.length === 0) faults = timedOut(all).map((entry) => ({ entry }));
  return {
    failures: await diagnose(cluster, faults, diagnosisMs, signal),
    warnings: all.flatMap(({ ref, health }) =>
      health.warning ? { object: display(ref), message: health.warning } : [],
    ),
  };
}

/** What is not healthy when time is up. To be settling is a fault only if nothing else has cut the wait short. */
function timedOut(all: Observed[]): Observed[] {
  const unhealthy = all.filter(({ health }) => health.state !== 'healthy');
  if (unhealthy.length > 0) return unhealthy;
  const health = progressing('has a container without a readiness probe that does not stay up');
  return all.filter(isPending).map((entry) => ({ ...entry, health }));
}

function stopExpectingStatus(all: Observed[]): void {
  for (const entry of all) {
    if (entry.health !== NO_STATUS_YET || entry.criteria?.status !== 'possible') continue;
    entry.criteria = undefined;
    entry.health = healthOfTarget(entry, entry.live);
  }
}

function hasVanished({ health }: Observed): boolean {
  return health.state === 'failed' && health.reason === 'Deleted';
}

/** What has failed. Nothing, if all became healthy or time ran out. */
async function watch(
  cluster: Cluster,
  all: Observed[],
  end: () => number,
  { signal, onProgress, onTrouble, diagnosisMs = DIAGNOSIS_MS, ...patience }: WaitOptions,
): Promise<HealthFault[]> {
  const scope = new WatchScope(signal);
  const monitor = new HealthMonitor(cluster, scope, patience);
  const statusBy = Date.now() + FIRST_STATUS_MS;
  let shown = '';
  try {
    track(cluster, all.filter(isPending), scope, updateHealth);
    for (;;) {
      const now = Date.now();
      if (now >= statusBy) stopExpectingStatus(all);
      const { failed, troubled, next } = monitor.assess(all, now);
      const pending = all.filter(isPending);
      const waiting = pending.slice(0, SHOWN).map(({ ref }) => display(ref));
      const settling =
        (pending.length > 0 && pending.every(({ health }) => health.state === 'healthy')) || undefined;
      const progress = { healthy: all.length - pending.length, total: all.length, waiting, settling };
      if (shown !== (shown = JSON.stringify(progress))) onProgress?.(progress);
      if (failed.length > 0 || pending.length === 0 || now >= end()) return failed;
      // The result neither waits for the report of trouble nor depends on it.
      if (onTrouble && troubled.length > 0)
        diagnose(cluster, troubled, diagnosisMs, scope.signal)
          .then(onTrouble)
          .catch(() => undefined);
      await scope.until(Math.min(end(), next, now < statusBy ? statusBy : Infinity));
    }
  } finally {
    scope.end();
  }
}

function updateHealth(entry: Observed, last?: KubeObject): void {
  if (groupKind(entry.ref) !== 'Job.batch') {
    entry.health = healthOfTarget(entry, entry.live);
  } else if (entry.health.state === 'progressing') {
    // A Job's outcome stands, though its TTL removes it in the same moment.
    const outcome = last && healthOfTarget(entry, last);
    entry.health = outcome && outcome.state !== 'progressing' ? outcome : healthOfTarget(entry, entry.live);
  }
}
