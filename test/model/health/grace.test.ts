import { describe, expect, test } from 'vitest';
import { Grace, type Setback, type WaitState } from '../../../model/health/grace.js';
import { Settling, unprobedContainers } from '../../../model/health/settle.js';
import { deployment, merged, pod } from '../../support/objects.js';

/** When a kubelet starts a container that dies at once, in seconds. */
const STARTS = [1, 2, 14, 38, 82, 166, 330];
type Life = (second: number) => Omit<WaitState, 'id'>;

const troubled = (setback: Omit<Setback, 'message'> & { message?: string }): ReturnType<Life> => ({
  state: 'unready',
  setbacks: [{ message: '', ...setback }],
});
const well = (state: WaitState['state']) => ({ state, setbacks: [] });

/** Exits until `upAt`. A start from then on is ready a second later. */
const crashing =
  (id: string, upAt = Infinity): Life =>
  (second) => {
    const restarts = STARTS.findLastIndex((start) => start <= second);
    if (STARTS[restarts]! >= upAt) return well(second > STARTS[restarts]! ? 'healthy' : 'unready');
    return restarts < 1 ? well('unready') : troubled({ id, kind: 'crash', attempt: { restarts, ranMs: 0 } });
  };
const slowlyCrashing =
  (runs: number): Life =>
  (second) => {
    const starts = [0, runs, 2 * runs + 10, 3 * runs + 30, Infinity];
    const restarts = starts.findLastIndex((start) => start <= second);
    if (restarts < 1 || second < starts[restarts]! + runs) return well('unready');
    return troubled({ id: 'a', kind: 'crash', attempt: { restarts, ranMs: runs * 1000 } });
  };
const killedEvery =
  (runs: number, times = Infinity): Life =>
  (second) => {
    const restarts = Math.min(Math.floor(second / runs), times) - 1;
    if (restarts < 1) return well('unready');
    return troubled({ id: 'a', kind: 'crash', attempt: { restarts, ranMs: runs * 1000 }, isUpAgain: true });
  };
const until =
  (end: number, state: WaitState['state']): Life =>
  (second) =>
    well(second < end ? state : 'healthy');
const always =
  (setback: Parameters<typeof troubled>[0]): Life =>
  () =>
    troubled(setback);

/** The second at which the wait fails, or how else it ends. */
function verdict(lives: Life[], graceMs?: number) {
  const grace = new Grace(graceMs);
  for (let second = 0; second < 600; second++) {
    const all = lives.map((life, index) => ({ id: String(index), ...life(second) }));
    if ([...grace.observe(all, second * 1000).values()].some((due) => due <= second * 1000)) return second;
    if (all.every(({ state }) => state === 'healthy')) return 'healthy';
  }
  return 'timeout';
}

describe('by default', () => {
  test.each<[string, Life[], number | string]>([
    ['a crash loop fails at its first restart after a minute', [crashing('a')], 82],
    ['a dependency outside the release may take a minute', [crashing('a', 60)], 'healthy'],
    [
      'a database that is not ready holds the verdict back',
      [crashing('a', 100), until(100, 'unready')],
      'healthy',
    ],
    ['so does one that is starting, however long', [crashing('a', 300), until(300, 'starting')], 'healthy'],
    ['and after it a crash loop gets just one more restart', [crashing('a'), until(100, 'starting')], 166],
    [
      'a neighbour that is never ready does not keep a crash loop past 150 s',
      [crashing('a'), until(Infinity, 'unready')],
      142,
    ],
    ['an app that runs 45 s each time fails at its third crash', [slowlyCrashing(45)], 145],
    ['so does one that a probe kills, which is never seen down', [killedEvery(45)], 135],
    ['an attempt that is under way is not cut short', [killedEvery(10, 3)], 'timeout'],
    ['two crash loops do not excuse each other', [crashing('a'), crashing('b')], 82],
    [
      'an app may wait for another that waits for the database',
      [crashing('web', 83), crashing('api', 50), until(50, 'unready')],
      'healthy',
    ],
    [
      'a hopeless case fails at once, whatever else is starting',
      [always({ id: 'a', kind: 'crash', hopeless: true }), until(100, 'starting')],
      0,
    ],
    [
      "a registry's error gets four pulls",
      [always({ id: 'a', kind: 'pull', message: '503 Service Unavailable' })],
      140,
    ],
    [
      'an image that is not found gets three',
      [always({ id: 'a', kind: 'pull', message: 'app:1: not found' })],
      45,
    ],
    [
      'a late kubelet is given time for its fourth pull',
      [(second) => troubled({ id: 'a', kind: 'pull', pulls: second < 170 ? 3 : 4 })],
      170,
    ],
    ['but only as long again', [always({ id: 'a', kind: 'pull', pulls: 3 })], 280],
    [
      'and a pull that is under way is not cut short',
      [
        (second) =>
          troubled({ id: 'a', kind: 'pull', message: 'not found', isUpAgain: second > 30 && second < 200 }),
      ],
      200,
    ],
    ["a custom resource's failure may pass within a minute", [always({ id: 'a', kind: 'custom' })], 75],
    ['or until the rest has started', [always({ id: 'a', kind: 'custom' }), until(200, 'starting')], 215],
    ['pods that are refused fail soon', [always({ id: 'a', kind: 'creation' })], 15],
    [
      'but not while something else is starting',
      [always({ id: 'a', kind: 'creation' }), until(40, 'starting')],
      55,
    ],
    [
      "a custom resource's second failure, long after the first, gets its own minute",
      [(second) => (second < 5 || second >= 200 ? troubled({ id: 'a', kind: 'custom' }) : well('starting'))],
      275,
    ],
    [
      'but one that fails at each retry does not',
      [(second) => (second % 30 < 20 ? troubled({ id: 'a', kind: 'custom' }) : well('starting'))],
      75,
    ],
  ])('%s', (_, lives, expected) => {
    expect(verdict(lives)).toBe(expected);
  });
});

test('an explicit grace is just that long, whatever else is starting', () => {
  expect(verdict([crashing('a'), until(100, 'starting')], 20_000)).toBe(22);
  expect(verdict([always({ id: 'a', kind: 'pull', hopeless: true })], 20_000)).toBe(20);
});

test('a container without a probe has settled once one and the same start has lasted', () => {
  const now = Date.parse('2030-01-01T00:00:00Z');
  let settling = new Settling(5000);
  const settledAt = (at: number, status: object) =>
    settling.settledAt(
      deployment('api'),
      [
        merged(pod('api'), {
          status: { phase: 'Running', containerStatuses: [{ name: 'main', ...status }] },
        }),
      ],
      now + at,
    ) - now;
  const running = (since: number, restartCount = 0) => ({
    restartCount,
    state: { running: { startedAt: new Date(now + since).toISOString() } },
  });
  expect([settledAt(0, running(0)), settledAt(1000, running(0))]).toEqual([5000, 5000]);
  expect(settledAt(2000, { state: { terminated: { exitCode: 1 } } })).toBe(Infinity);
  expect(settledAt(3000, running(3000, 1))).toBe(9000);
  // Another wait, which finds the container long up.
  settling = new Settling(5000);
  expect(settledAt(0, running(-3_600_000, 7))).toBeLessThan(0);
});

const PENDING = merged(pod('api'), { status: { phase: 'Pending' } });
const STARTED = merged(pod('api'), {
  status: {
    phase: 'Running',
    containerStatuses: [{ name: 'main', state: { running: { startedAt: new Date(0).toISOString() } } }],
  },
});

test.each([
  ['is reported at once', [PENDING], STARTED, 1, 7],
  ['is reported late', [PENDING], STARTED, 4, 15],
  ['is on a node whose clock is slow', [PENDING], STARTED, 3600, 3620],
  ['was running when its pod was first seen', [], STARTED, 20, 26],
  ['is still seen as pending', [PENDING], PENDING, 20, 25],
])('a container that %s is watched for long enough', (_, before, after, seenAt, expected) => {
  const settling = new Settling(5000);
  settling.reset(deployment('api'), before, 0);
  expect(settling.settledAt(deployment('api'), [after], seenAt * 1000)).toBe(expected * 1000);
});

test('a sidecar has to settle, and an init container does not', () => {
  const initContainers = [{ name: 'prepare' }, { name: 'proxy', restartPolicy: 'Always' }];
  expect(unprobedContainers(deployment('api', { podSpec: { initContainers } }))).toEqual(['proxy', 'main']);
});
