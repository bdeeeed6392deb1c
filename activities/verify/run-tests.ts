import { Context } from '@temporalio/activity';
import { WindlassError } from '../../model/failure.js';
import type { Caller } from '../../model/access/attestation.js';
import { confined } from '../../model/follow/mandate.js';
import { ANNOTATIONS } from '../../model/kubernetes/names.js';
import { display, type KubeObject, refOf } from '../../model/kubernetes/object.js';
import { mapScalars } from '../../model/mask/names.js';
import { ReleaseMasker } from '../../model/mask/release.js';
import { handlingOf, isJob, isTestHook, runsToEnd } from '../../model/plan/hooks.js';
import { endOf } from '../../model/plan/jobs.js';
import { isOwnedBy, marked, otherOwner, withAnnotations } from '../../model/plan/ownership.js';
import { withoutPlaceholders } from '../../model/plan/placeholders.js';
import { isProtected } from '../../model/plan/protected.js';
import type { Release } from '../../model/release/release.js';
import type { ClusterTests, TestOutcome } from '../../model/release/tests.js';
import { DEFAULT_OPTIONS } from '../../model/run/request.js';
import { milliseconds } from '../../model/text/duration.js';
import type { Dependencies } from '../dependencies.js';
import type { Cluster } from '../kubernetes/cluster.js';
import { abortSignal, callingRun, maskErrors, showProgress } from '../lifecycle.js';
import { Fence } from '../release/fence.js';
import { applySetId } from '../release/shards.js';
import { awaitGone } from '../wait/await-gone.js';
import { awaitHealth } from '../wait/await-health.js';
import { admitTests } from './admit-tests.js';
import { logsOf } from './logs.js';

const LONGEST_MESSAGE = 1000;

export interface TestsInput {
  release: Release;
  cluster: string;
  targets?: string[];
  /** Bounds each test. */
  timeout?: string;
  /** The namespace that bounds a follower's run, and so its tests. */
  confinedTo?: string;
  caller?: Caller;
  /** Set by a roll, which tests the releases of tenants. */
  origin?: 'tenant';
}

interface Tester {
  cluster: Cluster;
  release: Release;
  fence: Fence;
  signal: AbortSignal;
  /** Marks the objects of this call. A retry finds its tests by it, and a later call of the same run starts anew. */
  mark: string;
  timeoutMs: number;
}

/** Runs the test hooks of the last good revision, one after another. Any workflow may call it, as often as it likes. */
export async function runTests(deps: Dependencies, input: TestsInput): Promise<ClusterTests> {
  const { release, timeout = DEFAULT_OPTIONS.timeout } = input;
  const cluster = await deps.clusters.open(input.cluster, release.namespace);
  const policy = confined(deps.clusters.policy(input.cluster, input.origin ?? 'request'), input);
  const { revision, snapshot, tests: hooks, confirm } = await admitTests(cluster, policy, input);
  const masker = new ReleaseMasker([snapshot]);
  maskErrors(masker);
  const signal = abortSignal();
  const tester: Tester = {
    ...{
      cluster,
      release,
      signal,
      fence: new Fence(cluster, confirm, signal),
      timeoutMs: milliseconds(timeout),
    },
    mark: `${callingRun().runId}/${Context.current().info.activityId}`,
  };

  const found: TestOutcome[] = [];
  const ended: [KubeObject, 'succeeded' | 'failed'][] = [];
  for (const { object } of hooks) {
    const stopped = found.some(({ outcome }) => outcome === 'failed');
    const result = stopped ? { outcome: 'not-run' as const } : await runTest(tester, object);
    if (!stopped) ended.push([object, result.outcome === 'passed' ? 'succeeded' : 'failed']);
    if (runsToEnd(object) || result.outcome === 'failed') found.push({ object: display(object), ...result });
  }
  // What was seen after a deploy had begun says nothing of this revision.
  if (hooks.length > 0) await confirm();
  for (const [object, end] of ended) {
    if (!handlingOf(object).deleteOn.includes(end)) continue;
    await tester.fence.change(object, async (live, send) => {
      if (live && isMine(tester, live) && !isProtected(live)) await send({ verb: 'delete' });
    });
  }

  const tests = found.map(({ object, outcome, ...said }) => ({
    object,
    outcome,
    ...(mapScalars(said, '', (text) => masker.text(text)) as typeof said),
  }));
  return {
    cluster: input.cluster,
    revision,
    passed: tests.every(({ outcome }) => outcome === 'passed'),
    tests: tests.map(({ object, outcome, message }) => ({
      object,
      outcome,
      message: message?.slice(0, LONGEST_MESSAGE),
    })),
    report: tests.length > 0 ? await deps.artifacts.publish({ tests }) : undefined,
  };
}

function isMine({ mark }: Tester, live: KubeObject): boolean {
  return live.metadata.annotations?.[ANNOTATIONS.run] === mark;
}

async function runTest(tester: Tester, object: KubeObject): Promise<Omit<TestOutcome, 'object'>> {
  const { cluster, signal } = tester;
  const deadline = Date.now() + tester.timeoutMs;
  let uid: string | undefined;
  try {
    uid = (await start(tester, object, deadline)).metadata.uid;
  } catch (error) {
    if (!(error instanceof WindlassError) || error.type !== 'Refused') throw error;
    return { outcome: 'failed', message: error.message.replace(`${display(object)}: `, '') };
  }
  if (!runsToEnd(object)) return { outcome: 'passed' };

  const options = { deadline, signal, onProgress: showProgress };
  const [failure] = (await awaitHealth(cluster, [{ ref: refOf(object), uid }], options)).failures;
  const live = await cluster.get(object, { signal });
  const logs = live && (await logsOf(cluster, live, signal));
  if (failure)
    return {
      outcome: 'failed',
      message: `${failure.reason}: ${failure.message}`,
      events: failure.events,
      logs,
    };
  // A Job's TTL may have removed it. A pod that restarts is healthy without ever ending.
  if (live ? endOf(live) === 'succeeded' : isJob(object)) return { outcome: 'passed', logs };
  return {
    outcome: 'failed',
    message: 'does not run to an end: a test pod needs "restartPolicy: Never"',
    logs,
  };
}

async function start(tester: Tester, object: KubeObject, deadline: number): Promise<KubeObject> {
  const { cluster, release, fence, signal, mark } = tester;
  const replaced = await fence.change(object, async (live, send) => {
    if (!live || isMine(tester, live)) return undefined;
    checkOwner(live, release);
    if (!handlingOf(object).recreate || isProtected(live)) return undefined;
    await send({ verb: 'delete' });
    return live;
  });
  const [held] = replaced
    ? await awaitGone(cluster, [{ ref: replaced, uid: replaced.metadata.uid }], { deadline, signal })
    : [];
  if (held)
    throw new WindlassError('Refused', 'cannot be made anew: that of an earlier run is still being deleted');

  const manifest = marked(withoutPlaceholders(object), release, applySetId(release));
  return fence.change(object, (live, send) => {
    if (live && isMine(tester, live)) return live;
    if (live) checkOwner(live, release);
    if (live && runsToEnd(object))
      throw new WindlassError('Refused', 'cannot run again, since it is marked to be kept');
    return send({ verb: 'apply', object: withAnnotations(manifest, { [ANNOTATIONS.run]: mark }) });
  });
}

/** `helm test` leaves its objects without a mark. Nothing else is taken over, since nobody has seen a plan. */
function checkOwner(live: KubeObject, release: Release): void {
  const owner = otherOwner(live, release);
  if (!owner && (isOwnedBy(live, release) || isTestHook(live))) return;
  throw new WindlassError(
    'Refused',
    `exists already, and belongs to ${owner?.name ?? 'no release'}: delete it, or rename the test`,
  );
}
