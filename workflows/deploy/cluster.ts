import type { Grant } from '../../model/approval/tally.js';
import type { Stage } from '../../model/request.js';
import { listAsDestroying } from '../run/announce.js';
import type { Run } from '../run/run.js';
import type { Site } from '../run/site.js';
import { rulesFor } from './approval.js';
import { plan } from './plan.js';
import { writeRevision } from './revision.js';
import { takeTurn } from './turn.js';
import { undo } from './undo.js';

/** Brings one cluster to its outcome, or leaves it unwritten when its plan has moved from the approved one. */
export async function rollOutCluster(
  run: Run,
  stage: Stage,
  site: Site,
  { grant, waited }: { grant?: Grant; waited: boolean },
): Promise<void> {
  try {
    // An approved plan that has waited for other clusters of its stage is no longer the plan of just now.
    let stale = waited && grant !== undefined;
    while (stale || !(await takeTurn(run, site, site.planned, grant))) {
      stale = false;
      await plan(run, site);
      if (site.outcome === 'blocked') return;
      if (rulesFor(run, stage, [site]).length > 0 && !grant?.digests.includes(site.planned.digest)) return;
    }
    if (site.planned.verdict === 'unchanged') {
      site.outcome = 'unchanged';
      return;
    }
    site.outcome = 'running';
    if (run.rendered.operation === 'destroy') listAsDestroying(run, site);
    const { outcome, lastGood } = await writeRevision(run, site, site.planned, grant);
    const undoable = outcome === 'failed' && lastGood !== undefined && run.rendered.operation === 'deploy';
    site.outcome =
      undoable && run.rendered.options.rollbackOnFailure ? await undo(run, site, lastGood, grant) : outcome;
  } catch (error) {
    site.outcome = run.interruption(error, site);
  }
}
