import { expect, test } from 'vitest';
import { appliedDifferences, revisionInForce } from '../../../model/scan/drift.js';

const good = { number: 1, operation: 'deploy', outcome: 'succeeded' };
const failed = { number: 2, operation: 'deploy', outcome: 'failed' };

test.each([
  ['the last good revision after a failure', { revisions: [good, failed] }, 1],
  ['nothing before the first success', { revisions: [failed] }, undefined],
  ['nothing while a run holds the lease', { revisions: [good], lease: { expiresAt: 1001 } }, undefined],
  [
    'the last good revision once a dead run has lost the lease',
    { revisions: [good], lease: { expiresAt: 999 } },
    1,
  ],
  [
    'nothing while it is suspended',
    { revisions: [good, { ...good, number: 2, operation: 'suspend' }] },
    undefined,
  ],
])('a release is held to %s', (_title, head: any, number) => {
  expect(revisionInForce(head, 1000)?.number).toBe(number);
});

test('a field that a webhook changes in every dry run is not drift, and one of ours beside it is', () => {
  const managedFields = [
    { manager: 'windlass', operation: 'Apply', fieldsV1: { 'f:data': { 'f:ours': {} } } },
  ];
  const object = (data: object): any => ({
    apiVersion: 'v1',
    kind: 'ConfigMap',
    metadata: { name: 'a', managedFields },
    data,
  });
  const differences = appliedDifferences(
    object({ ours: 'edited', stamp: '1' }),
    object({ ours: 'a' }),
    object({ ours: 'a', stamp: '2' }),
  );
  expect(differences).toEqual([{ path: ['data', 'ours'], before: 'edited', after: 'a' }]);
});
