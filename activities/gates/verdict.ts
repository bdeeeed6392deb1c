import { A_DESTROY, overtaker } from '../../model/release/order.js';
import { withVerdict } from '../../model/release/verification.js';
import type { Dependencies } from '../dependencies.js';
import { type ApprovedPlan, authorize } from '../release/authorize.js';
import { readRecord, swapHead } from '../release/record.js';

/**
 * Notes in the record what came of the checks of this run's revision. Once a newer run has landed, what was measured
 * may have been its work, and the revision stays unverified.
 */
export async function recordVerdict(
  deps: Dependencies,
  { verdict, ...input }: ApprovedPlan & { verdict: 'passed' | 'failed' },
): Promise<{ overtakenBy?: string }> {
  const { plan, cluster } = await authorize(deps, input);
  for (;;) {
    const record = await readRecord(cluster, plan.release);
    const overtakenBy = record ? overtaker(plan.claim, record.head.landed)?.id : A_DESTROY;
    if (!record || overtakenBy) return { overtakenBy };
    const revisions = withVerdict(record.head.revisions, plan.claim.runId, verdict);
    if (await swapHead(cluster, record, { ...record.head, revisions })) return {};
  }
}
