// A revision that is written in a stage with `verify` is recorded as pending, so that no end of its run can pass it.
import type { Plan } from '../plan/plan.js';
import type { KeptRevision } from './record.js';
import { isStep, lastGood } from './revisions.js';

/** A rollback or a repair is as verified as what it applies, and what it leaves outside its targets. */
export function verificationAfter(revisions: KeptRevision[], plan: Plan): KeptRevision['verification'] {
  const { verifies, clerical, restores, targets } = plan;
  const before = lastGood({ revisions })?.verification;
  if (verifies) return clerical && before === 'passed' ? 'passed' : 'pending';
  if (restores && targets && before === 'pending') return 'pending';
  return revisions.find(({ number }) => number === restores)?.verification;
}

/** The verdict on a run's revision is also that on the pending ones which it only repeats. */
export function withVerdict(
  revisions: KeptRevision[],
  runId: string,
  verdict: 'passed' | 'failed',
): KeptRevision[] {
  const own = revisions.findIndex((revision) => revision.runId === runId);
  const first = revisions.findLastIndex((revision, index) => index <= own && isStep(revision));
  return revisions.map((revision, index) =>
    index >= first && index <= own && revision.verification === 'pending'
      ? { ...revision, verification: verdict, outcome: verdict === 'failed' ? 'failed' : revision.outcome }
      : revision,
  );
}
