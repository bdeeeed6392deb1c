import { expect, test } from 'vitest';
import { podTrouble } from '../../../model/health/pod-trouble.js';
import { byOwner, rootCausesOf } from '../../../model/health/revision.js';
import { type Fields, type KubeObject, refTo } from '../../../model/kubernetes/object.js';
import { daemonSet, deployment, job, merged, pod, statefulSet } from '../../support/objects.js';

const podWith = (status: Fields, list = 'containerStatuses', metadata: Fields = {}) =>
  pod('p', {
    metadata: { uid: 'pod', ...metadata },
    spec: { nodeName: 'node', restartPolicy: 'Always' },
    status: { phase: 'Pending', [list]: [{ name: 'main', ...status }] },
  });
const waiting = (reason: string, message?: string) => ({ state: { waiting: { reason, message } } });
const exited = (exitCode: number, restartCount: number) => ({
  state: { terminated: { exitCode } },
  restartCount,
});
const LOOPING = { ...waiting('CrashLoopBackOff'), restartCount: 2 };

test.each<[string, KubeObject, string | undefined]>([
  ['a first crash', podWith(exited(1, 0)), undefined],
  [
    'a container that runs after one restart',
    podWith({ state: { running: {} }, restartCount: 1 }),
    undefined,
  ],
  ['a second crash', podWith(exited(1, 1)), 'crash'],
  ['a server that keeps exiting with 0', podWith(exited(0, 1)), 'crash'],
  [
    'an init container that succeeded at its second try',
    podWith(exited(0, 1), 'initContainerStatuses'),
    undefined,
  ],
  ['an init container in a crash loop', podWith(LOOPING, 'initContainerStatuses'), 'crash'],
  ['a failed pull', podWith(waiting('ErrImagePull')), 'pull'],
  [
    'a missing Secret',
    podWith(waiting('CreateContainerConfigError', 'secret "db" not found')),
    'missing-secret',
  ],
  [
    'a missing key',
    podWith(waiting('CreateContainerConfigError', "couldn't find key url in Secret a/db")),
    'missing-secret',
  ],
  [
    'a missing ConfigMap',
    podWith(waiting('CreateContainerConfigError', 'configmap "c" not found')),
    'configuration',
  ],
  ['a container that is being made', podWith(waiting('ContainerCreating')), undefined],
])('%s is told apart', (_, object, kind) => expect(podTrouble(object)?.kind).toBe(kind));

test('a failed mount counts only for its own pod, for a missing source, and while the volumes are not mounted', () => {
  const creating = podWith(waiting('ContainerCreating'));
  const event = (uid: string, message: string) => [
    { ...refTo('v1', 'Event', 'e'), reason: 'FailedMount', involvedObject: { uid }, message },
  ];
  const missing = event('pod', 'secret "tls" not found');
  expect(podTrouble(creating, missing)).toMatchObject({ kind: 'missing-secret', reason: 'FailedMount' });
  expect(podTrouble(creating, event('other', 'secret "tls" not found'))).toBeUndefined();
  expect(podTrouble(creating, event('pod', 'timed out waiting for the condition'))).toBeUndefined();
  const mounted = merged(creating, {
    status: { conditions: [{ type: 'PodReadyToStartContainers', status: 'True' }] },
  });
  expect(podTrouble(mounted, missing)).toBeUndefined();
});

test('a pull is under way from its event until the next back-off of the same container', () => {
  const event = (reason: string, second: number, container = 'main') => ({
    ...refTo('v1', 'Event', reason),
    reason,
    involvedObject: { uid: 'pod', fieldPath: `spec.containers{${container}}` },
    lastTimestamp: new Date(second * 1000).toISOString(),
  });
  const isPulling = (...events: KubeObject[]) =>
    podTrouble(podWith(waiting('ImagePullBackOff')), events)?.isUpAgain;
  expect(isPulling()).toBe(false);
  expect(podTrouble(podWith(waiting('ErrImagePull')), [{ ...event('Pulling', 30), count: 3 }])?.pulls).toBe(
    3,
  );
  expect(isPulling(event('BackOff', 20), event('Pulling', 30))).toBe(true);
  expect(isPulling(event('BackOff', 30), event('Pulling', 30))).toBe(false);
  expect(isPulling(event('BackOff', 20), event('Pulling', 30, 'sidecar'))).toBe(false);
});

const ownedBy = (uid: string) => ({ ownerReferences: [{ uid }] });
const crashing = (name: string, owner: string, metadata: Fields = {}) =>
  podWith(LOOPING, 'containerStatuses', { name, ...ownedBy(owner), ...metadata });
const revision = (number: string) => ({ annotations: { 'deployment.kubernetes.io/revision': number } });
const replicaSet = (uid: string, number: string, status: Fields = {}) =>
  merged<KubeObject>(
    { ...refTo('apps/v1', 'ReplicaSet', uid) },
    { metadata: { uid, ...ownedBy('top'), ...revision(number) }, status },
  );
const current = (object: KubeObject, metadata: Fields, status: Fields = {}) =>
  merged(object, {
    metadata: { uid: 'top', generation: 2, ...metadata },
    status: { observedGeneration: 2, ...status },
  });
const blamed = (workload: KubeObject, children: KubeObject[]) =>
  rootCausesOf(workload, byOwner(children), []).map(({ object }) => object.metadata.name);

test('only pods of the current revision are blamed', () => {
  const leaving = crashing('leaving', 'b', { deletionTimestamp: 'now' });
  const children = [
    replicaSet('a', '1'),
    replicaSet('b', '2'),
    crashing('old', 'a'),
    crashing('new', 'b'),
    leaving,
  ];
  expect(blamed(current(deployment('d'), revision('2')), children)).toEqual(['new']);
  expect(blamed(current(deployment('d'), revision('1'), { observedGeneration: 1 }), children)).toEqual([]);

  const labelled = (label: string) =>
    ['1', '2'].map((value) => crashing(value, 'top', { labels: { [label]: value } }));
  expect(
    blamed(current(statefulSet('s'), {}, { updateRevision: '2' }), labelled('controller-revision-hash')),
  ).toEqual(['2']);
  const second = { annotations: { 'deprecated.daemonset.template.generation': '2' } };
  expect(blamed(current(daemonSet('d'), second), labelled('pod-template-generation'))).toEqual(['2']);
});

test('a Job may crash within its backoffLimit, but not fail its pull', () => {
  const stuck = podWith(waiting('ImagePullBackOff'), 'containerStatuses', {
    name: 'stuck',
    ...ownedBy('top'),
  });
  expect(blamed(current(job('j'), {}), [crashing('retrying', 'top'), stuck])).toEqual(['stuck']);
});

test.each([
  ['pods "a" is forbidden: violates PodSecurity "restricted:latest"', ['b']],
  ['pods "a" is forbidden: exceeded quota: small', []],
  ['Internal error occurred: failed calling webhook', []],
])('a ReplicaSet that is told "%s" is blamed only if that is final', (message, expected) => {
  const refused = replicaSet('b', '2', { conditions: [{ type: 'ReplicaFailure', status: 'True', message }] });
  expect(blamed(current(deployment('d'), revision('2')), [refused])).toEqual(expected);
});
