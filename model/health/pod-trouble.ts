import { at, conditionOf, type KubeObject, listAt } from '../object.js';

/** Why a pod will probably not start by itself. */
export interface Trouble {
  kind: 'crash' | 'pull' | 'configuration' | 'missing-secret' | 'creation';
  reason: string;
  message: string;
  container?: string;
}

interface Ending {
  exitCode?: number;
  reason?: string;
}

export interface ContainerStatus {
  name: string;
  ready?: boolean;
  restartCount?: number;
  state?: { waiting?: { reason?: string; message?: string }; terminated?: Ending };
  lastState?: { terminated?: Ending };
}

const CANNOT_PULL = /^(ErrImagePull|ImagePullBackOff|InvalidImageName|ErrImageNeverPull|ImageInspectError)$/;
const CANNOT_CONFIGURE = /^(CreateContainerConfigError|CreateContainerError|RunContainerError)$/;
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

/** A volume's missing Secret or ConfigMap shows only in `events`, never in the pod's status. */
export function podTrouble(pod: KubeObject, events: readonly KubeObject[] = []): Trouble | undefined {
  for (const status of containerStatuses(pod)) {
    const trouble = containerTrouble(status, pod);
    if (trouble) return trouble;
  }
  if (!isMounting(pod)) return undefined;
  const messages = events
    .filter(
      (event) => event.reason === 'FailedMount' && at(event, 'involvedObject', 'uid') === pod.metadata.uid,
    )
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

function containerTrouble(status: ContainerStatus, pod: KubeObject): Trouble | undefined {
  const { name: container, state, lastState, restartCount = 0 } = status;
  const { reason = '', message = reason } = state?.waiting ?? {};
  if (CANNOT_PULL.test(reason)) {
    return {
      kind: 'pull',
      reason,
      container,
      message: `container ${container} cannot pull its image: ${message}`,
    };
  }
  if (CANNOT_CONFIGURE.test(reason)) {
    const kind = configurationKind(message);
    return { kind, reason, container, message: `container ${container} cannot be configured: ${message}` };
  }
  const staysUp =
    at(pod, 'spec', 'restartPolicy') === 'Always' &&
    listAt(pod, 'status', 'containerStatuses').some((s) => s.name === container);
  const down =
    reason === 'CrashLoopBackOff' || (state?.terminated && (staysUp || state.terminated.exitCode !== 0));
  // Down before any restart is the first crash, which a good rollout may have.
  if (!down || restartCount === 0) return undefined;
  const ending = describeEnding(state?.terminated ?? lastState?.terminated);
  return {
    kind: 'crash',
    reason: 'CrashLoopBackOff',
    container,
    message: `container ${container} keeps crashing${ending}`,
  };
}

function configurationKind(message: string): Trouble['kind'] {
  return MISSING_SECRET.test(message) ? 'missing-secret' : 'configuration';
}

/** ` (exit code 137, OOMKilled)`. */
export function describeEnding(ending: Ending | undefined): string {
  if (!ending) return '';
  return ` (exit code ${ending.exitCode}${ending.reason && ending.reason !== 'Error' ? `, ${ending.reason}` : ''})`;
}
