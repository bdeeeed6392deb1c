import { type Fields, type KubeObject, at, listAt } from '../../model/object.js';
import { type Activity, type Step, healthy } from './behavior.js';
import type { Blocker } from './needs.js';

export interface Container {
  name: string;
  image: string;
  restartPolicy?: string;
}

export const mainContainersOf = (pod: KubeObject): Container[] =>
  listAt<Container>(pod, 'spec', 'containers');
export const restartPolicyOf = (pod: KubeObject): string =>
  at<string>(pod, 'spec', 'restartPolicy') ?? 'Always';

function containerStatus({ name, image }: Container, activity: Activity, now: string): Fields {
  const { state, reason, message, exitCode, ready = false, restarts = 0 } = activity;
  const ended = { startedAt: now, finishedAt: now };
  const details = {
    waiting: { reason, message },
    running: { startedAt: now },
    terminated: { reason, exitCode, ...ended },
  };
  return {
    name,
    image,
    imageID: '',
    ready,
    started: state === 'running',
    restartCount: restarts,
    state: { [state]: details[state] },
    lastState: restarts > 0 ? { terminated: { reason: 'Error', exitCode: 1, ...ended } } : {},
  };
}

function phaseOf(restartPolicy: string, activities: Activity[]): string {
  if (activities.some(({ state, restarts }) => state === 'waiting' && !restarts)) return 'Pending';
  if (restartPolicy === 'Always' || activities.some(({ state }) => state !== 'terminated')) return 'Running';
  if (activities.every(({ exitCode }) => exitCode === 0)) return 'Succeeded';
  return restartPolicy === 'Never' ? 'Failed' : 'Running';
}

/** The status of a pod whose first container is at `step`, unless something in `blockers` holds it back. */
export function podStatus(pod: KubeObject, step: Step, blockers: Blocker[], now: string): Fields {
  const initContainers = listAt<Container>(pod, 'spec', 'initContainers');
  const mounted = !blockers.some(({ user }) => 'volume' in user);
  const unmounted = initContainers.length > 0 ? 'PodInitializing' : 'ContainerCreating';
  let heldBy = mounted ? undefined : unmounted;
  const held = ({ name }: Container): Activity | undefined => {
    if (heldBy) return { state: 'waiting', reason: heldBy };
    const blocker = blockers.find(({ user }) => 'container' in user && user.container === name);
    return blocker && { state: 'waiting', reason: 'CreateContainerConfigError', message: blocker.message };
  };

  // Init containers run in order, so one that is held keeps back all that follow.
  const initContainerStatuses = initContainers.map((container) => {
    const waiting = held(container);
    if (waiting) heldBy ??= 'PodInitializing';
    const done = { ...healthy(container.restartPolicy ?? 'Never'), ready: true };
    return containerStatus(container, waiting ?? done, now);
  });
  const restartPolicy = restartPolicyOf(pod);
  const running = mainContainersOf(pod).map((container, index) => ({
    container,
    activity: held(container) ?? (index === 0 ? step : healthy(restartPolicy)),
  }));
  const activities = running.map(({ activity }) => activity);
  const phase = phaseOf(restartPolicy, activities);
  const ready = activities.every((activity) => activity.ready);
  const notReady = { Succeeded: 'PodCompleted', Failed: 'PodFailed' }[phase] ?? 'ContainersNotReady';
  const condition = (type: string, holds: boolean, reason: string): Fields => ({
    type,
    status: holds ? 'True' : 'False',
    reason: holds ? null : reason,
    lastTransitionTime: now,
  });
  return {
    phase,
    startTime: at(pod, 'status', 'startTime') ?? now,
    conditions: [
      condition('Initialized', heldBy !== 'PodInitializing', 'ContainersNotInitialized'),
      condition('ContainersReady', ready, notReady),
      condition('Ready', ready, notReady),
    ],
    initContainerStatuses,
    containerStatuses: running.map(({ container, activity }) => containerStatus(container, activity, now)),
  };
}

export function warningFor({ user, message }: Blocker): NonNullable<Step['warning']> {
  return 'volume' in user
    ? { reason: 'FailedMount', message: `MountVolume.SetUp failed for volume "${user.volume}" : ${message}` }
    : { reason: 'Failed', message: `Error: ${message}` };
}
