import { callerOf } from '../../../model/access/attestation.js';
import { CancellationScope } from '@temporalio/workflow';
import { invalidInput } from '../../../model/failure.js';
import { type CheckStatus, describeCheck } from '../../../model/gates/measurement.js';
import { milliseconds } from '../../../model/text/duration.js';
import { listed } from '../../../model/text/words.js';
import { refusing } from '../../boundary.js';
import { activities } from '../../profiles.js';
import { conclusion, Ending } from '../../run/ending.js';
import { type ClusterRollout, isGood, type StageRollout } from '../../run/rollout.js';
import type { PipelineRun } from '../../run/run.js';
import { admit, type Verification, verify } from '../../verify/verify.js';
import { afterFailure } from '../execute/undo.js';
import { afterDependants } from '../needs.js';
import type { Gate } from './gate.js';

const awaitsVerdict = ({ wrote, planned }: ClusterRollout): boolean => wrote && !planned.verified;

/** Takes the place of the plain soak. Time in which nothing was measured does not count, so there is no "rest" of it. */
export const verification: Gate = {
  async after(run, stage) {
    const { clusters, settings } = stage;
    const isOwed = clusters.some(awaitsVerdict);
    if (!stage.verifies || !(isOwed || run.hasChangesToCome)) return;
    // What has passed before is measured once more, since a later stage is to rely on it now.
    const soak = isOwed || !clusters.every(({ planned }) => planned.verified) ? settings.soak : undefined;
    const earlier = run.checks;
    const breach = await run.phase('soak', soak ? `Soak and verify for ${soak}` : 'Verify', (title) =>
      run.unlessSuperseded(run.clusters, () =>
        verify(verificationOf(run, stage, soak), (all) => {
          run.checks = [...earlier, ...all];
          if (all.some(({ measurements }) => measurements.length > 0))
            run.say(`${title}: ${listed(all.map(describeCheck), 3)}`);
        }),
      ),
    );
    if (breach) await fail(run, clusters, breach);
  },
};

/** Comes last, so that a revision counts as verified only if it is also healthy at the end of its soak. */
export const verified: Gate = {
  async after(run, { verifies, clusters }) {
    if (verifies) await recordVerdict(run, clusters.filter(awaitsVerdict), 'passed');
  },
};

/** Refuses, before the first write, checks that could never pass. */
export async function admitChecks(run: PipelineRun): Promise<void> {
  for (const stage of run.stages.filter(({ verifies }) => verifies)) {
    const { checks, clusters, tested } = verificationOf(run, stage);
    await admit({ checks, clusters });
    refusing(() => {
      if (tested.length > 0 || !checks.some(({ tests }) => tests)) return;
      throw invalidInput({
        place: 'verify',
        cause: `asks for tests, and there is no test hook in ${listed(stage.settings.clusters)}`,
        fix: 'annotate a Pod or a Job "helm.sh/hook: test", or remove the check',
      });
    });
  }
}

function verificationOf(run: PipelineRun, { settings, clusters }: StageRollout, soak = '0s'): Verification {
  const routeOf = ({ cluster, placement }: ClusterRollout) => ({ cluster, ...placement });
  const tested = clusters.filter(({ planned }) => planned.mayHaveTests);
  // The tests of a stack may all be in releases that this run leaves out.
  const isMoot = tested.length === 0 && run.request.releases !== undefined;
  return {
    checks: (settings.verify ?? []).filter(({ tests }) => !(tests && isMoot)),
    soakMs: milliseconds(soak),
    clusters: clusters.map(routeOf),
    tested: tested.map((rollout) => ({
      ...routeOf(rollout),
      release: rollout.release.release,
      confinedTo: run.request.follower?.confinedTo,
      caller: callerOf(run.request),
    })),
  };
}

/** A check cannot tell which release or cluster is at fault, so all that the run has written in the stage fails. */
async function fail(run: PipelineRun, clusters: ClusterRollout[], breach: CheckStatus): Promise<never> {
  const written = clusters.filter(awaitsVerdict);
  const suspects = written.length > 0 ? written : clusters;
  const message = describeCheck(breach);
  const [cluster, other] = breach.clusters;
  run.failures.push({ cluster: other ? undefined : cluster, reason: 'VerificationFailed', message });
  await recordVerdict(run, suspects, 'failed');
  await afterDependants(suspects, async (rollout) => {
    if (isGood(rollout)) rollout.outcome = await afterFailure(run, rollout);
  });
  const ending = conclusion(run);
  throw new Ending(ending.outcome, `Check "${breach.name}" is breached. ${ending.message}`);
}

async function recordVerdict(
  run: PipelineRun,
  rollouts: ClusterRollout[],
  verdict: 'passed' | 'failed',
): Promise<void> {
  const record = async (rollout: ClusterRollout): Promise<void> => {
    const { planned, grant, placement } = rollout;
    try {
      const { overtakenBy } = await run.phase('record', run.title('Record the verdict', rollout), (summary) =>
        activities('write', summary, placement).recordVerdict({ plan: planned.plan, grant, verdict }),
      );
      rollout.supersededBy ??= overtakenBy;
      if (overtakenBy) rollout.outcome = 'superseded';
    } catch (error) {
      rollout.outcome = run.interruption(error, rollout);
    }
  };
  // A cancel must not lose a verdict that has been reached.
  await CancellationScope.nonCancellable(() => Promise.all(rollouts.map(record)));
}
