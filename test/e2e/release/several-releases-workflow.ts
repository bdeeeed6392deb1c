import { proxyActivities, type WorkflowInterceptors, workflowInfo } from '@temporalio/workflow';
import { pipeline } from '../../../workflows/deploy/pipeline.js';

const theirs = () =>
  proxyActivities<Record<string, (...input: unknown[]) => Promise<any>>>({
    taskQueue: workflowInfo().memo?.worker as string,
    startToCloseTimeout: '2m',
  });

const stack = { name: 'both', namespace: 'default' };

/** One run of the pipeline for several releases. Without `needs`, they would be executed side by side. */
export const several = (requests: { name: string }[]) =>
  pipeline({}, () =>
    Promise.all(
      requests.map(async (request, index) => ({
        ...(await theirs().render(request)),
        stack,
        needs: requests.slice(0, index).map(({ name }) => name),
      })),
    ),
  );

/** All activities go to a real worker, which does not have this workflow. */
export const interceptors = (): WorkflowInterceptors => ({
  outbound: [
    {
      scheduleLocalActivity: ({ activityType, args }) => theirs()[activityType](...args),
      scheduleActivity: (input, next) =>
        next({ ...input, options: { ...input.options, taskQueue: workflowInfo().memo?.worker as string } }),
    },
  ],
});
