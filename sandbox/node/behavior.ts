import { duration, milliseconds, timerDelay } from '../../model/duration.js';

export const BEHAVIOR = 'sandbox.windlass.dev/behavior';

/** What a container is doing. */
export interface Activity {
  state: 'waiting' | 'running' | 'terminated';
  reason?: string;
  message?: string;
  exitCode?: number;
  ready?: boolean;
  restarts?: number;
}

/** One step in the life of a pod's first container. */
export interface Step extends Activity {
  /** The warning event that a kubelet records here. */
  warning?: { reason: string; message: string };
  /** Absent for the last step. */
  lastsMs?: number;
}

export interface Script {
  behavior?: string;
  restartPolicy: string;
  container: { name: string; image: string };
  /** Whether an earlier pod of the same owner has already had its one crash. */
  crashedBefore: boolean;
}

const CRASHED: Activity = { state: 'terminated', reason: 'Error', exitCode: 1 };
const MAX_BACK_OFF_S = 300;

export function healthy(restartPolicy: string): Activity {
  return restartPolicy === 'Always'
    ? { state: 'running', ready: true }
    : { state: 'terminated', reason: 'Completed', exitCode: 0 };
}

function crashLoop(container: string, index: number): Step {
  // A kubelet starts at 10 s. Starting at 1 s keeps the shape, and tests short.
  const seconds = Math.min(2 ** index, MAX_BACK_OFF_S);
  return {
    state: 'waiting',
    reason: 'CrashLoopBackOff',
    message: `back-off ${seconds}s restarting failed container=${container}`,
    restarts: index + 1,
    warning:
      index === 0
        ? { reason: 'BackOff', message: `Back-off restarting failed container ${container}` }
        : undefined,
    lastsMs: seconds * 1000,
  };
}

function failedPull(image: string, index: number): Step {
  if (index > 0)
    return { state: 'waiting', reason: 'ImagePullBackOff', message: `Back-off pulling image "${image}"` };
  const message = `Failed to pull image "${image}": not found`;
  return {
    state: 'waiting',
    reason: 'ErrImagePull',
    message,
    warning: { reason: 'Failed', message },
    lastsMs: 1000,
  };
}

/** The step with this number. Asked for each in turn, until one has no `lastsMs`. */
export function stepOf({ behavior, restartPolicy, container, crashedBefore }: Script, index: number): Step {
  const well = healthy(restartPolicy);
  if (!behavior) return well;
  if (behavior === 'fail-pull') return failedPull(container.image, index);
  if (behavior === 'crash') return restartPolicy === 'Never' ? CRASHED : crashLoop(container.name, index);
  if (behavior === 'crash-once') {
    if (restartPolicy === 'Never') return crashedBefore ? well : CRASHED;
    return index === 0 ? { ...CRASHED, lastsMs: 300 } : { ...well, restarts: 1 };
  }
  if (behavior === 'never-ready') {
    return {
      state: 'running',
      warning: { reason: 'Unhealthy', message: 'Readiness probe failed: connection refused' },
    };
  }
  const delay = duration.safeParse(/^slow:(.*)$/.exec(behavior)?.[1]).data;
  if (delay) return index === 0 ? { state: 'running', lastsMs: timerDelay(milliseconds(delay)) } : well;
  const message = `${BEHAVIOR} is "${behavior}"; expected crash, crash-once, fail-pull, never-ready or slow:<duration>`;
  return {
    state: 'waiting',
    reason: 'CreateContainerConfigError',
    message,
    warning: { reason: 'Failed', message },
  };
}
