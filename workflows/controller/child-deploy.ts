import {
  CancellationScope,
  CancelledFailure,
  ChildWorkflowCancellationType,
  executeChild,
  ParentClosePolicy,
  uuid4,
  workflowInfo,
} from '@temporalio/workflow';
import type { ArtifactRef } from '../../model/run/artifact.js';
import type { DeployInput } from '../../model/run/request.js';
import { WORKFLOW_TASK_TIMEOUT } from '../../model/controller/kind.js';
import type { RunStatus } from '../../model/run/status.js';

/**
 * Runs the deploy pipeline as a child, on what `storeRendered` gave. If the calling scope is cancelled, the child
 * stops at a safe point, and only then does this throw.
 */
export async function runPipeline(
  rendered: ArtifactRef,
  summary: string,
  options: Pick<DeployInput, 'planOnly'> = {},
): Promise<RunStatus> {
  const { workflowId } = workflowInfo();
  const request: DeployInput = { source: { rendered }, requestedBy: workflowId.slice(0, 200), ...options };
  const status = await executeChild<(request: DeployInput) => Promise<RunStatus>>('deploy', {
    workflowId: `${workflowId}:${uuid4().slice(0, 8)}`,
    args: [request],
    workflowTaskTimeout: WORKFLOW_TASK_TIMEOUT,
    staticSummary: summary,
    cancellationType: ChildWorkflowCancellationType.WAIT_CANCELLATION_COMPLETED,
    parentClosePolicy: ParentClosePolicy.REQUEST_CANCEL,
  });
  if (CancellationScope.current().consideredCancelled) throw new CancelledFailure(`${summary}: interrupted`);
  return status;
}
