import { expect, test } from 'vitest';
import { finalInventory } from '../../../model/release/inventory.js';
import { job } from '../../support/objects.js';

const applied = { 0: { uid: 'u', live: 'l' } };

test.each([
  ['was not waited for', false, applied, false, [true]],
  ['was seen to finish', true, applied, true, [true]],
  ['may have failed', true, applied, false, []],
  ['was never applied', false, {}, false, []],
])('a Job that %s is gone when the run is recorded', (_, gates, receipt, succeeded, finished) => {
  const write: any = { object: job('seed'), action: 'create', gates, rendered: 'r' };
  const plan = { release: { name: 'app', namespace: 'shop' }, writes: [write], removals: [] };
  const after = { receipt, succeeded, live: new Map(), finished: () => false, revision: 1 };
  expect(finalInventory([], plan, after).map((entry) => entry.finished)).toEqual(finished);
});
