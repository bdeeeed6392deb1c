import { at, conditionOf, type KubeObject, listAt } from '../kubernetes/object.js';

/** Why a pod will probably not start by itself. */
export interface PodTrouble {
  kind: 'crash' | 'pull' | 'configuration' | 'missing-secret' | 'creation';
  reason: string;
  message: string;
  container?: string;
  /** No wait and no restart can mend it. */
  hopeless?: boolean;
  /** For a crash: after how many restarts, and how long the container ran. */
  attempt?: { restarts: number; ranMs: number };
  /** For a crash or a pull: the next attempt is under way. */
  isUpAgain?: boolean;
  /** For a pull: how many the kubelet has begun, if its events say. */
  pulls?: number;
}

interface TerminatedState {
  exitCode?: number;
  reason?: string;
  message?: string;
  startedAt?: string;
  finishedAt?: string;
}

export interface ContainerStatus {
  name: string;
  ready?: boolean;
  started?: boolean;
  restartCount?: number;
  state?: {
    running?: { startedAt?: string };
    waiting?: { reason?: string; message?: string };
    terminated?: TerminatedState;
  };
  lastState?: { terminated?: TerminatedState };
}

const CANNOT_PULL = /^(ErrImagePull|ImagePullBackOff|InvalidImageName|ErrImageNeverPull|ImageInspectError)$/;
const CANNOT_CONFIGURE = /^(CreateContainerConfigError|CreateContainerError|RunContainerError)$/;
const NO_SUCH_PROGRAM =
  /executable file not found|exec: .*(no such file or directory|permission denied|is a directory)|exec format error|no command specified/;
const HOPELESS = /^(InvalidImageName|ErrImageNeverPull)$/;
const RUNS_AS_ROOT = /runAsNonRoot|non-root policy/;
/** What a shell exits with when it cannot find, or cannot run, its command. */
const CANNOT_RUN = [126, 127];
const MISSING_SECRET = /secrets? "[^"]*" not found|couldn't find key \S+ in Secret|non-existent secret key/;
const MISSING_SOURCE = /(secret|configmap)s? "[^"]*" not found|references non-existent \w+ key/;

export function containerStatuses(pod: KubeObject): ContainerStatus[] {
  return ['initContainerStatuses', 'containerStatuses'].flatMap((list) =>
    listAt<ContainerStatus>(pod, 'status', list),
  );
}

/** A pod that has a node, and whose volumes may be what it is waiting for. */
export function isMounting(pod: KubeObject): boolean {
  return (
    at(pod, 'status', 'phase') === 'Pending' &&
    at(pod, 'spec', 'nodeName') !== undefined &&
    conditionOf(pod, 'PodReadyToStartContainers')?.status !== 'True' &&
    containerStatuses(pod).every(({ state }) => state?.waiting)
  );
}

/** A volume's missing Secret or ConfigMap, and a pull that is tried again, show only in `events`, never in the pod's status. */
export function podTrouble(pod: KubeObject, events: readonly KubeObject[] = []): PodTrouble | undefined {
  const eventsOf = (reason: string): KubeObject[] =>
    events.filter(
      (event) => event.reason === reason && at(event, 'involvedObject', 'uid') === pod.metadata.uid,
    );
  for (const status of containerStatuses(pod)) {
    const trouble = containerTrouble(status, pod);
    if (trouble?.kind === 'pull') {
      const pulling = ofContainer(eventsOf('Pulling'), status.name);
      const isUpAgain = lastTimeOf(pulling) > lastTimeOf(ofContainer(eventsOf('BackOff'), status.name));
      const pulls = pulling.reduce((sum, { count = 1 }) => sum + Number(count), 0) || undefined;
      return { ...trouble, isUpAgain, pulls };
    }
    if (trouble) return trouble;
  }
  if (!isMounting(pod)) return undefined;
  const messages = eventsOf('FailedMount')
    .map((event) => String(event.message))
    .filter((message) => MISSING_SOURCE.test(message));
  const message = messages.find((text) => !MISSING_SECRET.test(text)) ?? messages[0];
  if (!message) return undefined;
  return {
    kind: configurationKind(message),
    reason: 'FailedMount',
    message: `cannot mount a volume: ${message}`,
  };
}

function ofContainer(events: KubeObject[], name: string): KubeObject[] {
  return events.filter((event) => at<string>(event, 'involvedObject', 'fieldPath')?.endsWith(`{${name}}`));
}

function lastTimeOf(events: KubeObject[]): number {
  return Math.max(0, ...events.map(({ lastTimestamp }) => Date.parse(String(lastTimestamp))));
}

function containerTrouble(status: ContainerStatus, pod: KubeObject): PodTrouble | undefined {
  const { name: container, state, lastState, restartCount = 0 } = status;
  const { reason = '', message = reason } = state?.waiting ?? {};
  const cannot = (verb: string, kind: PodTrouble['kind'], hopeless: boolean): PodTrouble => {
    return {
      kind,
      reason,
      container,
      hopeless,
      message: `container ${container} cannot ${verb}: ${message}`,
    };
  };
  if (CANNOT_PULL.test(reason)) return cannot('pull its image', 'pull', HOPELESS.test(reason));
  if (CANNOT_CONFIGURE.test(reason)) {
    const hopeless = NO_SUCH_PROGRAM.test(message) || RUNS_AS_ROOT.test(message);
    return cannot('be configured', configurationKind(message), hopeless);
  }
  const staysUp =
    at(pod, 'spec', 'restartPolicy') === 'Always' &&
    listAt(pod, 'status', 'containerStatuses').some((s) => s.name === container);
  const down =
    reason === 'CrashLoopBackOff' || (state?.terminated && (staysUp || state.terminated.exitCode !== 0));
  if (!down) return undefined;
  const ending = state?.terminated ?? lastState?.terminated;
  const about = { kind: 'crash', container } as const;
  if (NO_SUCH_PROGRAM.test(ending?.message ?? '') && ending?.reason !== 'Error') {
    const cause = `container ${container} cannot start: ${ending?.message}`;
    return { ...about, reason: ending?.reason ?? 'StartError', message: cause, hopeless: true };
  }
  // Down before any restart is the first crash, which a good rollout may have.
  if (restartCount === 0) return undefined;
  const ranMs = Date.parse(ending?.finishedAt ?? '') - Date.parse(ending?.startedAt ?? '');
  return {
    ...about,
    reason: 'CrashLoopBackOff',
    message: `container ${container} keeps crashing${describeEnding(ending)}`,
    hopeless: CANNOT_RUN.includes(ending?.exitCode ?? 0),
    // A container that could not be started has the start of the epoch as its own.
    attempt: { restarts: restartCount, ranMs: ending?.reason === 'StartError' ? 0 : ranMs || 0 },
  };
}

/** A container that its liveness probe kills is started again at once, so it is never seen down. */
export function crashBeforeRestart(pod: KubeObject): PodTrouble | undefined {
  if (at(pod, 'spec', 'restartPolicy') !== 'Always' || at(pod, 'status', 'phase') === 'Failed')
    return undefined;
  for (const { name, ready, state, lastState, restartCount = 0 } of containerStatuses(pod)) {
    if (ready || !state?.running) continue;
    const earlier = { name, state: lastState, restartCount: Math.max(restartCount - 1, 0) };
    const crash = containerTrouble(earlier, pod);
    if (crash) return { ...crash, hopeless: false, isUpAgain: true };
  }
  return undefined;
}

/** A crash since this time, though the container may be running again. */
export function crashSince(pod: KubeObject, time: number): PodTrouble | undefined {
  const crashes = containerStatuses(pod).flatMap(({ name: container, state, lastState }): PodTrouble[] => {
    const ending = state?.terminated ?? lastState?.terminated;
    if (!ending?.exitCode || Date.parse(ending.finishedAt ?? '') < time) return [];
    const message = `container ${container} has crashed${describeEnding(ending)}`;
    return [{ kind: 'crash', reason: 'Crashed', container, message }];
  });
  return crashes[0];
}

/** Whether all of a pod's containers have got as far as running, and past any startup probe. */
export function hasStarted(pod: KubeObject): boolean {
  const statuses = listAt<ContainerStatus>(pod, 'status', 'containerStatuses');
  return statuses.length > 0 && statuses.every(({ started, restartCount }) => started || restartCount);
}

function configurationKind(message: string): PodTrouble['kind'] {
  return MISSING_SECRET.test(message) ? 'missing-secret' : 'configuration';
}

/** ` (exit code 137, OOMKilled)`. */
export function describeEnding(ending: TerminatedState | undefined): string {
  if (!ending) return '';
  return ` (exit code ${ending.exitCode}${ending.reason && ending.reason !== 'Error' ? `, ${ending.reason}` : ''})`;
}
