import { expect, test } from 'vitest';
import { rollbackTarget, trimmed } from '../../../model/release/revisions.js';
import { DEFAULT_OPTIONS } from '../../../model/request.js';

const history = (text: string): any => ({
  revisions: text.split(' ').map((word, index) => ({
    number: index + 1,
    operation: word === 'failed' ? 'deploy' : word,
    outcome: word === 'failed' ? 'failed' : 'succeeded',
  })),
});

test.each([
  ['deploy deploy deploy', 2],
  ['deploy deploy failed', 2],
  ['deploy failed deploy', 1],
  ['deploy deploy repair', 1],
  ['deploy deploy suspend', 2],
])('after %s, a rollback goes to revision %i', (text, number) => {
  expect(rollbackTarget(history(text)).number).toBe(number);
});

test('after a run that never ended, a rollback goes to the last good revision', () => {
  expect(rollbackTarget({ ...history('deploy deploy'), lease: {} }).number).toBe(2);
});

test('ten revisions are kept, and the last good one however many failures follow it', () => {
  const { revisions } = history(`deploy deploy${' failed'.repeat(11)}`);
  expect(trimmed(revisions, DEFAULT_OPTIONS.keepRevisions).map(({ number }) => number)).toEqual([
    2, 4, 5, 6, 7, 8, 9, 10, 11, 12, 13,
  ]);
});
