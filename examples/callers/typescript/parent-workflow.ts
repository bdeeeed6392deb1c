// A workflow of your own, on your own worker, that runs a deploy as its child.
import { ParentClosePolicy, executeChild, workflowInfo } from '@temporalio/workflow';
import type { DeployRequest, Outcome, RunStatus } from 'windlass-deploy/client';

type Deploy = (request: DeployRequest) => Promise<RunStatus>;

export async function release(namespace: string, windlassQueue = 'windlass'): Promise<Outcome> {
  const manifests = [
    { apiVersion: 'v1', kind: 'ConfigMap', metadata: { name: 'greeting' }, data: { from: 'parent' } },
  ];
  const status = await executeChild<Deploy>('deploy', {
    taskQueue: windlassQueue,
    workflowId: `${workflowInfo().workflowId}-deploy`,
    // The default would terminate the deploy in mid-write if this workflow closed first.
    parentClosePolicy: ParentClosePolicy.REQUEST_CANCEL,
    args: [{ name: 'greeting', namespace, source: { manifests } }],
  });
  return status.outcome;
}
