import { milliseconds } from '../../model/duration.js';
import type { Finding } from '../../model/finding.js';
import { type ObjectRef, refOf } from '../../model/object.js';
import type { Write } from '../../model/plan/plan.js';
import { showProgress } from '../lifecycle.js';
import { awaitHealth } from '../wait/await-health.js';
import type { Writer } from './writer.js';

/** Waits until these objects are healthy. Those that are not go into the writer's failures. */
export async function awaitWrites(
  { plan, cluster, deadline, signal, failures, warnings }: Omit<Writer, 'fence' | 'receipt'>,
  writes: readonly Write[],
  further: readonly ObjectRef[] = [],
): Promise<void> {
  const subjects = [
    ...writes.map(({ object, wait, patient }) => ({ ref: refOf(object), wait, patient })),
    ...further.map((ref) => ({ ref })),
  ];
  const result = await awaitHealth(cluster, subjects, {
    deadline,
    signal,
    onProgress: showProgress,
    graceMs: milliseconds(plan.options.failureGrace),
  });
  failures.push(...result.failures);
  const about = {
    check: 'health',
    severity: 'warn',
    cluster: plan.cluster,
    fix: 'nothing, if that is expected here',
  } as const;
  warnings.push(...result.warnings.map((warning): Finding => ({ ...warning, ...about })));
}
