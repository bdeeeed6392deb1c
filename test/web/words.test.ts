import { expect, test } from 'vitest';
import type { ReleaseSummary } from '../../model/release/reads.js';
import type { Change } from '../../model/run/status.js';
import { path, withQuery } from '../../web/data/api.js';
import { entriesOf } from '../../web/diff/entries.js';
import { durationText, legible, logText, relativeTime } from '../../web/parts/text.js';
import { sideBySide, versionsAmong } from '../../web/releases/environments.js';

test('a change that is the same in several clusters is listed once, and deletions come first', () => {
  const scale = (cluster: string, after: number): Change => ({
    cluster,
    object: 'api',
    action: 'update',
    diff: [{ path: 'replicas', after }],
  });
  const changes = [
    scale('eu', 2),
    scale('us', 0),
    scale('ap', 2),
    { cluster: 'us', object: 'db', action: 'delete' } as const,
  ];
  expect(entriesOf(changes).map(({ object, clusters }) => `${object} ${clusters}`)).toEqual([
    'db us',
    'api eu,ap',
    'api us',
  ]);
});

test.each([
  ['prod staging eu dev', 'dev eu staging prod'],
  ['a<b b<c c', 'c b a'],
  ['b<a a<b', 'a b'],
])('the environments %s stand in the order %s', (given, order) => {
  const releases = given.split(' ').map((word) => {
    const [environment, promotedFrom] = word.split('<');
    return { name: 'shop', provenance: { environment, promotedFrom } } as unknown as ReleaseSummary;
  });
  expect(
    sideBySide(releases)[0]![1]
      .map(({ provenance }) => provenance.environment)
      .join(' '),
  ).toBe(order);
});

test('the version that differs comes first', () => {
  const [own, other] = [{ images: ['r.example/db:1', 'r.example/api:2'] }, { images: ['db:1', 'api:1'] }];
  expect(versionsAmong(own, [own, other])).toEqual([
    { version: 'api:2', differs: true },
    { version: 'db:1', differs: false },
  ]);
});

test('what would not be seen is spelled out, and a log loses only its colours', () => {
  expect(legible('a\tb\r\nc\u202ed\u200b\u0000\rü')).toBe('a\tb\r\nc\\u{202e}d\\u{200b}\\u{0}\\u{d}ü');
  expect(logText('\u001b[1;31mfatal\u001b[0m\u001b[2J')).toBe('fatal\\u{1b}[2J');
});

test('times are told roughly', () => {
  const at = (seconds: number) => relativeTime(new Date(1000 * seconds).toISOString(), 0);
  expect([-20, 2, 30, -600, 86_399].map(at)).toEqual([
    'just now',
    'just now',
    'within a minute',
    '10 minutes ago',
    'in 24 hours',
  ]);
  expect([-5, 420, 61_000, 180_000, 7_500_000].map(durationText)).toEqual([
    '0.0 s',
    '0.4 s',
    '61 s',
    '3 min',
    '2 h 5 min',
  ]);
});

test('an id stays within its segment of a path', () => {
  expect(withQuery(path`/v1/runs/${'ci/7?a#b'}`, { cluster: 'a&b', cursor: undefined })).toBe(
    '/v1/runs/ci%2F7%3Fa%23b?cluster=a%26b',
  );
});
