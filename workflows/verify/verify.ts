// Measures a list of checks throughout a soak. It knows nothing of what is being rolled out.
import { CancellationScope, isCancellation, sleep } from '@temporalio/workflow';
import { grouped } from '../../model/data/keyed.js';
import { type Check, nameOfCheck } from '../../model/gates/check.js';
import { afterRound, type CheckStatus, type Round, scheduleOf } from '../../model/gates/measurement.js';
import { failedReading, testsReading } from '../../model/gates/readings.js';
import type { Caller } from '../../model/access/attestation.js';
import type { Release } from '../../model/release/release.js';
import type { ClusterTests } from '../../model/release/tests.js';
import type { ClusterRoute } from '../../model/render/bundle.js';
import { causeOf } from '../boundary.js';
import { activities } from '../profiles.js';

/** However long the soak, its checks share about this many activities, beside one for each failure. */
const MOST_ACTIVITIES = 300;
const FENCED = { attempts: 4, pause: '5s' } as const;

export interface Verification {
  checks: Check[];
  soakMs: number;
  /** Addresses are contacted from each worker that serves some of these. */
  clusters: ClusterRoute[];
  /** Whose test hooks `tests` runs. */
  tested: (ClusterRoute & { release: Release; confinedTo?: string; caller?: Caller; origin?: 'tenant' })[];
}

interface Probe {
  check: Check;
  clusters: ClusterRoute[];
}

/** Throws unless every worker may make the checks that fall to it. */
export async function admit({ checks, clusters }: Pick<Verification, 'checks' | 'clusters'>): Promise<void> {
  const remote = checks.filter(({ tests }) => !tests);
  for (const [first] of remote.length > 0 ? byWorker(clusters) : [])
    await activities('read', 'Check the addresses to verify', { ...first, quick: true }).admitChecks(remote);
}

/** Returns the first check that is breached, or nothing once all have passed. `show` gets them all, at each change. */
export async function verify(
  verification: Verification,
  show: (all: CheckStatus[]) => void,
): Promise<CheckStatus | undefined> {
  const { checks, clusters } = verification;
  const probes = checks.flatMap((check): Probe[] =>
    (check.tests ? [clusters] : byWorker(clusters)).map((served) => ({ check, clusters: served })),
  );
  const all: CheckStatus[] = [];
  const breach = (): CheckStatus | undefined => all.find(({ outcome }) => outcome === 'breached');
  const scope = new CancellationScope();
  const watchOne = (probe: Probe, index: number): Promise<void> =>
    watch(verification, probe, Math.ceil(MOST_ACTIVITIES / probes.length), (status) => {
      all[index] = status;
      show([...all]);
      if (status.outcome === 'breached') scope.cancel();
    });
  try {
    await scope.run(() => Promise.all(probes.map(watchOne)));
  } catch (error) {
    scope.cancel();
    if (!breach() || !isCancellation(error)) throw error;
  } finally {
    show(all.map((status) => (status.outcome === 'running' ? { ...status, outcome: 'stopped' } : status)));
  }
  return breach();
}

function byWorker(clusters: ClusterRoute[]): ClusterRoute[][] {
  return [...grouped(clusters, ({ taskQueue = '' }) => taskQueue).values()];
}

async function watch(
  { soakMs, tested }: Verification,
  { check, clusters }: Probe,
  mostActivities: number,
  show: (status: CheckStatus) => void,
): Promise<void> {
  // Each run of tests takes activities of its own, while one activity can take many measurements of an address.
  const most = check.tests ? Math.floor(mostActivities / (tested.length + 1)) : Infinity;
  const { delayMs, everyMs, count: planned } = scheduleOf(check, soakMs, most);
  const name = nameOfCheck(check);
  let status: CheckStatus = {
    ...{ name, planned, failureLimit: check.failureLimit, passed: 0, failed: 0, measurements: [] },
    clusters: [...new Set(clusters.map(({ cluster }) => cluster))],
    outcome: 'running',
  };
  for (show(status); status.outcome === 'running'; show(status)) {
    const taken = status.passed + status.failed;
    const waitMs = taken === 0 ? delayMs : everyMs;
    const count = Math.max(1, Math.min(Math.ceil(planned / mostActivities), planned - taken, taken));
    const round = check.tests
      ? await testRound(tested, check, waitMs)
      : await activities('wait', `Measure ${name}`, clusters[0]).measure({ check, count, waitMs, everyMs });
    status = afterRound(status, round);
  }
}

async function testRound(tested: Verification['tested'], { timeout }: Check, waitMs: number): Promise<Round> {
  if (waitMs > 0) await sleep(waitMs, { summary: 'Until the next tests' });
  const at = new Date().toISOString();
  const reading = await Promise.all(tested.map((each) => runTests(each, timeout))).then(
    testsReading,
    (error: unknown) => {
      if (isCancellation(error)) throw error;
      return failedReading(`the tests could not be run: ${causeOf(error).message}`);
    },
  );
  return { count: 1, latest: [{ at, ...reading }] };
}

/** Tests are stopped by any other run that begins on the release, even by `windlass test`. That is no verdict. */
async function runTests(
  { release, cluster, taskQueue, confinedTo, caller, origin }: Verification['tested'][number],
  timeout?: string,
): Promise<ClusterTests> {
  const summary = `Run the tests of ${release.name} in ${cluster}`;
  for (let attempt = 1; ; attempt++) {
    try {
      return await activities('wait', summary, { taskQueue }).runTests({
        release,
        cluster,
        timeout,
        confinedTo,
        caller,
        origin,
      });
    } catch (error) {
      if (attempt === FENCED.attempts || causeOf(error).reason !== 'Fenced') throw error;
      await sleep(FENCED.pause);
    }
  }
}
