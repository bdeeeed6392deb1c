import {
  ParentClosePolicy,
  startChild,
  TemporalFailure,
  upsertMemo,
  uuid4,
  workflowInfo,
} from '@temporalio/workflow';
import type { WaitingMemo } from '../../model/release/order.js';
import { releaseKey } from '../../model/release/release.js';
import type { RunStatus } from '../../model/run/status.js';
import { setSearchAttributes } from '../boundary.js';
import { activities } from '../profiles.js';
import type { ClusterRollout } from './rollout.js';
import type { PipelineRun } from './run.js';

type Event = 'awaiting-approval' | 'outcome';

/** Makes the run's release and outcome visible to lists, and to other runs of the release. */
export function list(run: PipelineRun, memo: Record<string, unknown> = {}): void {
  if (!run.subject) return;
  const fingerprint = run.releases[0]?.fingerprint;
  const release = releaseKey(run.subject);
  const {
    reach,
    request: { requestedBy },
  } = run;
  if (workflowInfo().memo?.release !== release || Object.keys(memo).length > 0)
    upsertMemo({
      release,
      ...(reach && { reach }),
      ...(requestedBy && { requestedBy }),
      ...(fingerprint && { fingerprint }),
      ...memo,
    });
  if (run.traits.searchAttributes)
    setSearchAttributes({ WindlassRelease: release, WindlassPhase: run.outcome });
}

/** The memo by which newer runs learn that this one is waiting to write in these clusters. */
export function waitingFor(run: PipelineRun, rollouts: ClusterRollout[]): WaitingMemo {
  const [first] = run.releases;
  return {
    clusterIds: [...new Set(rollouts.map(({ planned }) => planned.clusterId))],
    releases: first?.stack && run.releases.map(({ release }) => releaseKey(release)),
    startedAt: workflowInfo().startTime.getTime(),
    targets: first?.targets,
  };
}

/** Tells the worker's webhook, from a workflow of its own, so that the run neither waits for it nor fails with it. */
export async function announce(run: PipelineRun, event: Event): Promise<void> {
  if (!run.traits.notifies || run.request.planOnly) return;
  await startChild(notification, {
    workflowId: `notification-${uuid4()}`,
    parentClosePolicy: ParentClosePolicy.ABANDON,
    staticSummary: `Notify: ${event}`,
    args: [{ event, status: run.status() }],
  }).catch((error: unknown) => {
    if (!(error instanceof TemporalFailure)) throw error;
  });
}

export async function notification(input: { event: Event; status: RunStatus }): Promise<void> {
  await activities('courtesy', 'Call the webhook').notify(input);
}
