import { expect, test } from 'vitest';
import { checkRemote, remoteBase } from '../../../model/render/git-remote.js';

const ALLOWED = [
  'https://git.example.com/team/*',
  'https://*.example.org/*',
  'git@example.com:team/app.git',
  '/srv/git/*',
];

test.each([
  'https://git.example.com/team/app.git',
  'https://a.example.org/x',
  'git@example.com:team/app',
  '/srv/git/app',
])('%s is allowed', (url) => {
  expect(() => checkRemote({ url, ref: 'release/1.2' }, ALLOWED)).not.toThrow();
});

test.each([
  ['https://git.example.com/other/app', 'may not fetch'],
  ['https://elsewhere.test/.example.org/x', 'may not fetch'],
  ['https://git.example.com@elsewhere.test/team/app', 'may not fetch'],
  ['https://hunter22@elsewhere.test/app', 'may not fetch https://elsewhere.test/app'],
  ['file:///srv/other', 'may not fetch'],
  ['https://git.example.com/team/../other/app', 'git.url: expected'],
  ['https://git.example.com/team/%2E%2e/other', 'git.url: expected'],
  ['https://elsewhere.test#.example.org/x', 'git.url: expected'],
  ['ext::program', 'git.url: expected'],
  ['--upload-pack=program', 'git.url: expected'],
  ['https://me:hunter22@a.example.org/x', /^git.url: holds a password(?!.*hunter22)/s],
])('%s is refused', (url, message) => {
  expect(() => checkRemote({ url }, ALLOWED)).toThrow(message);
});

test.each(['--all', 'a:b', 'refs/*', 'a b'])('the ref %s is refused', (ref) => {
  expect(() => checkRemote({ url: '/srv/git/app', ref }, ALLOWED)).toThrow('git.ref');
});

test.each([
  [
    'https://example.com/a/b/c//x/y?ref=v1&timeout=9',
    { url: 'https://example.com/a/b/c', path: 'x/y', ref: 'v1' },
  ],
  ['github.com/org/repo/x?version=v1', { url: 'https://github.com/org/repo', path: 'x', ref: 'v1' }],
  ['git::ssh://git@example.com/a.git/x', { url: 'ssh://git@example.com/a.git', path: 'x' }],
  ['git@example.com:org/repo', { url: 'git@example.com:org/repo', path: '' }],
  ['https://example.com/org/repo/main/install.yaml', undefined],
])('the remote base %s is taken apart', (reference, expected) => {
  expect(remoteBase(reference)).toEqual(expected);
});
