import type { Caller } from '../../model/access/attestation.js';
import { checkScope } from '../../model/access/scope.js';
import { wasApproved } from '../../model/approval/plan-rules.js';
import { allOf, NO_RULES } from '../../model/approval/stored.js';
import { WindlassError } from '../../model/failure.js';
import { violations } from '../../model/plan/violations.js';
import type { KeptRevision, Snapshot } from '../../model/release/record.js';
import { type Release, releaseKey } from '../../model/release/release.js';
import { lastGood } from '../../model/release/revisions.js';
import { testsOf, withTests } from '../../model/release/tests.js';
import type { Item } from '../../model/render/bundle.js';
import { checkTargets, isTargeted } from '../../model/render/distribute.js';
import { DEFAULT_OPTIONS } from '../../model/run/request.js';
import type { Policy } from '../../model/settings/policy.js';
import type { Cluster } from '../kubernetes/cluster.js';
import type { Confirm } from '../release/fence.js';
import {
  readInventory,
  readRecord,
  readSnapshot,
  type ReleaseRecord,
  storeInventory,
  swapHead,
} from '../release/record.js';
import { sweepReplaced } from '../release/shards.js';

export interface AdmittedTests {
  revision: number;
  snapshot: Snapshot;
  tests: Item[];
  confirm: Confirm;
}

/**
 * Tests take an epoch, but no lease and no place in line: they leave no revision, and neither hold up nor overtake a
 * deploy. The swap lists their objects before any is made, and their fence holds until anyone takes the next epoch.
 */
export async function admitTests(
  cluster: Cluster,
  policy: Policy,
  input: { release: Release; cluster: string; targets?: string[]; caller?: Caller; origin?: 'tenant' },
): Promise<AdmittedTests> {
  const { release, targets, caller } = input;
  checkPolicy(policy, release, []);
  checkScope(caller, input);
  for (;;) {
    const record = await readRecord(cluster, release);
    const good = lastGood(record?.head);
    if (!record || !good)
      throw new WindlassError('NotFound', `release ${releaseKey(release)} has no good revision to test`);
    checkRecord(record, input.origin);
    const snapshot = await readSnapshot(cluster, record, good);
    checkTargets(
      targets ?? [],
      snapshot.items.map(({ group }) => group),
    );
    const tests = testsOf(snapshot.items).filter(({ group }) => isTargeted(group, targets));
    const epoch = record.head.epoch + 1;
    const admitted = { revision: good.number, snapshot, tests, confirm: holdsEpoch(cluster, record, epoch) };
    if (tests.length === 0) return admitted;
    checkPolicy(policy, release, tests);
    checkScope(
      caller,
      input,
      tests.map(({ object }) => object),
    );
    checkApproved(policy, record, good);

    const entries = withTests(await readInventory(cluster, record), tests, good.number);
    const inventory = await storeInventory(cluster, release, epoch, entries);
    const written = await swapHead(cluster, record, { ...record.head, epoch, inventory }, entries);
    if (!written) continue;
    await sweepReplaced(cluster, record.head, written);
    return admitted;
  }
}

function checkPolicy(policy: Policy, release: Release, tests: Item[]): void {
  const run = { release, options: DEFAULT_OPTIONS, operation: 'deploy' } as const;
  const [found] = violations(
    policy,
    run,
    tests.map(({ object }) => object),
  );
  if (found) throw new WindlassError('PolicyDenied', `${found.object} ${found.message}\n  fix: ${found.fix}`);
}

function checkRecord({ release, head: { origin, lease } }: ReleaseRecord, expected = 'request'): void {
  const name = `release ${releaseKey(release)}`;
  if (origin !== expected) throw new WindlassError('InvalidInput', `${name} belongs to a ${origin}`);
  if (lease)
    throw new WindlassError(
      'Fenced',
      `${name} is held by ${lease.id}: test it once that has ended, or been followed by a deploy`,
    );
}

/** Tests ask nobody, so where a rule guards the release they must have come with a plan that passed it. */
function checkApproved(policy: Policy, { head }: ReleaseRecord, good: KeptRevision): void {
  if (wasApproved(good) || (!policy.approval && allOf(head.rules ?? NO_RULES).length === 0)) return;
  const message = `revision ${good.number} is older than the approval rule that now guards it`;
  throw new WindlassError('PolicyDenied', `${message}\n  fix: have a deploy approved, and test that`);
}

function holdsEpoch(cluster: Cluster, { release, uid }: ReleaseRecord, epoch: number): Confirm {
  return async () => {
    const now = await readRecord(cluster, release);
    if (now && now.uid === uid && now.head.epoch === epoch) return;
    const by = now?.head.lease?.id ?? 'another run';
    throw new WindlassError(
      'Fenced',
      `the tests were stopped: ${by} has begun on release ${releaseKey(release)}`,
    );
  };
}
