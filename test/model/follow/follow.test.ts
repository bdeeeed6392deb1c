import { expect, test } from 'vitest';
import { confined } from '../../../model/follow/mandate.js';
import { failureFor, type RunProgress } from '../../../model/follow/messages.js';
import { receiveApply, receiveResume, receiveRollback, receiveStart } from '../../../model/follow/receive.js';
import { chatBody, commitStatusPost, hostingOf } from '../../../model/follow/reports.js';
import { clusterIn, clusterOnQueue, followerSpec } from '../../../model/follow/resource.js';
import {
  type Follower,
  type FollowerState,
  isDue,
  takeDrift,
  withProgress,
} from '../../../model/follow/state.js';
import { commitOfRef } from '../../../model/render/git-remote.js';
import { policy } from '../../../model/settings/policy.js';
import type { RunStatus } from '../../../model/run/status.js';

const retry = { initial: '10s', maximum: '5m' };
const spec = followerSpec.parse({ git: { url: 'https://example.com/a/b' } });
const release = { name: 'app', namespace: 'shop' };
const empty = (): FollowerState => ({ released: [], retired: [] });

/** A follower at commit `a`, whose run has last said this. */
function following(said: Partial<RunProgress>, purpose: object = { commit: 'a' }): Follower {
  const state = empty();
  receiveStart(state, { spec }, 100);
  const run = {
    id: 'run',
    since: 100,
    sequence: 0,
    state: 'working',
    outcome: 'running',
    message: '',
    ...purpose,
  } as const;
  const follower = Object.assign(state.follower!, { head: 'a', open: [run], latest: run });
  withProgress(
    follower,
    { ...run, sequence: 1, releases: [{ ...release, clusters: [] }], ...said },
    { now: 0, retry },
  );
  return follower;
}
const failed = (next?: 'retry') =>
  ({ state: 'ended', outcome: 'failed', failure: { reason: 'Why', message: '', next } }) as const;

test.each<[string, boolean, Partial<RunProgress>, Partial<Follower>, number]>([
  ['a new commit while a run applies', false, {}, { head: 'b' }, 0],
  ['a new commit while a run waits', true, { state: 'watching' }, { head: 'b' }, 0],
  ['a sync while its commit waits', false, { state: 'held' }, { forced: true }, 0],
  ['a commit that has landed', false, { state: 'ended', outcome: 'succeeded' }, {}, 1e9],
  ['a commit that failed', false, failed(), {}, 1e9],
  ['a commit that failed, after a sync', true, failed(), { forced: true }, 0],
  ['an outage, before its pause is over', false, failed('retry'), {}, 9_999],
  ['an outage, after its pause', true, failed('retry'), {}, 10_000],
])('%s is due: %s', (_, due, said, more, now) => {
  expect(isDue({ ...following(said), ...more }, now)).toBe(due);
});

test('a resume acknowledges the rollback, by whichever clock, and deploys git again unless that is known to fail', () => {
  const [good, bad] = [following({ state: 'ended', outcome: 'succeeded' }), following(failed())];
  for (const follower of [good, bad]) {
    expect(receiveRollback(follower, { by: 'back', at: 900, release }).do).toBe('interrupt');
    receiveResume(follower, 500);
    expect(receiveRollback(follower, { by: 'back', at: 900, release }).do).toBe('nothing');
  }
  expect([isDue(good, 0), isDue(bad, 0)]).toEqual([true, false]);
});

test('drift that comes back is repaired less often, and one whose repair was rejected holds up no other', () => {
  const follower = following({ state: 'ended', outcome: 'succeeded' });
  const takes = (now: number, ...keys: string[]) =>
    takeDrift(
      follower,
      keys.map((key) => ({ key })),
      { now, retry },
    )?.key;
  expect([takes(0, 'x'), takes(1), takes(9_999, 'x'), takes(10_000, 'x'), takes(29_999, 'x')]).toEqual([
    'x',
    undefined,
    undefined,
    'x',
    undefined,
  ]);
  const run = {
    id: 'repair',
    drift: 'x',
    since: 100,
    sequence: 0,
    state: 'held',
    outcome: 'running',
    message: '',
  } as const;
  follower.open = [run];
  withProgress(
    follower,
    { ...run, ...failed(), outcome: 'rejected', sequence: 1, releases: [] },
    { now: 0, retry },
  );
  expect([takes(1e9, 'x'), takes(1e9, 'x', 'y')]).toEqual([undefined, 'y']);
});

test('late news of an earlier resource does not displace the one that has its name', () => {
  const state = empty();
  const apply = (uid: string, resourceVersion: string) =>
    receiveApply(state, { uid, generation: 1, spec, resource: { resourceVersion } }, 0).do;
  expect([apply('new', '20'), apply('old', '9'), apply('new', '21')]).toEqual([
    'interrupt',
    'nothing',
    'nothing',
  ]);
});

test("a resource's bounds never widen the worker's policy", () => {
  const narrow = policy.parse({ namespaces: ['team-*'] });
  expect(confined(narrow, { confinedTo: 'team-a' })).toMatchObject({
    namespaces: ['team-a'],
    allowClusterScoped: false,
  });
  expect(confined(narrow, { confinedTo: 'kube-system' }).namespaces).toEqual([]);
});

test('an id tells clusters of one name apart by their task queue', () => {
  expect(clusterOnQueue('in-cluster', 'eu')).not.toBe(clusterOnQueue('in-cluster', 'us'));
  expect(clusterIn(clusterOnQueue('admin@prod', 'a@b'))).toBe('admin@prod');
});

test.each([
  ['git@github.com:acme/shop.git', true],
  ['ssh://git@host:22/acme/shop', true],
  ['https://token@github.com/acme/shop', false],
  ['ssh://git:password@host/shop', false],
])('a spec takes the URL %s: %s', (url, valid) => {
  expect(followerSpec.safeParse({ git: { url } }).success).toBe(valid);
});

test('a ref is matched whole, as git would resolve it', () => {
  const [a, b, c] = ['a', 'b', 'c'].map((digit) => digit.repeat(40));
  const listing = `${a}\trefs/heads/old/main\n${a}\trefs/heads/v1\n${b}\trefs/tags/v1\n${c}\trefs/tags/v1^{}\n`;
  expect(['main', 'v1', 'refs/heads/v1'].map((ref) => commitOfRef(listing, ref))).toEqual([undefined, c, a]);
});

test.each([
  ['github', 'https://api.github.com', 'git@github.com:acme/shop.git', '/repos/acme/shop'],
  [
    'gitlab',
    'https://example.com/lab/api/v4',
    'https://example.com/lab/a/b/shop.git/',
    '/projects/a%2Fb%2Fshop',
  ],
] as const)(
  'a status for %s goes to the configured API, for the remotes that it lists',
  (provider, apiUrl, url, path) => {
    const hosting = {
      provider,
      apiUrl,
      remotes: ['git@github.com:acme/*', 'https://example.com/lab/*'],
      tokenFile: '',
    };
    const report = { url, commit: 'abc', outcome: 'succeeded', context: '', run: '' } as const;
    expect(commitStatusPost(hostingOf([hosting], url)!, report, { token: '' }).url).toBe(
      `${apiUrl}${path}/statuses/abc`,
    );
    expect(hostingOf([hosting], 'https://example.com.test/lab/shop')).toBeUndefined();
  },
);

test('words in a chat stay words', () => {
  expect(chatBody('<!channel> & co').text).toBe('&lt;!channel&gt; &amp; co');
});

test.each([
  ['Unreachable', 'retry'],
  ['Unreadable', 'retry'],
  ['InvalidInput', undefined],
])('after a run that fails as %s, the next step for its commit is: %s', (reason, next) => {
  const status = { outcome: 'failed', findings: [], failures: [{ reason, message: 'no' }] };
  expect(failureFor(status as unknown as RunStatus)).toEqual({ reason, message: 'no', next });
});
