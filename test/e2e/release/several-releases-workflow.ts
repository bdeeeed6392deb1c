import { proxyActivities, type WorkflowInterceptors, workflowInfo } from '@temporalio/workflow';
import { pipeline } from '../../../workflows/deploy/pipeline.js';

const theirs = () =>
  proxyActivities<Record<string, (...input: unknown[]) => Promise<any>>>({
    taskQueue: workflowInfo().memo?.worker as string,
    startToCloseTimeout: '2m',
  });

const stack = { name: 'both', namespace: 'default' };

/** One run of the pipeline for several releases. */
export const several = (requests: object[]) =>
  pipeline({}, () =>
    Promise.all(requests.map(async (request) => ({ ...(await theirs().render(request)), stack }))),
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
