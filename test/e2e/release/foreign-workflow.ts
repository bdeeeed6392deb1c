import { proxyActivities } from '@temporalio/workflow';

/** Someone else's workflow, which plans with our activities and then tries to write without approval. */
export async function foreign(taskQueue: string, request: object, options: object): Promise<string[]> {
  const ours = proxyActivities<Record<string, (input: unknown) => Promise<any>>>({
    taskQueue,
    startToCloseTimeout: '1m',
  });
  const [{ bundle }] = (await ours.render(request)).clusters;
  const { plan, digest } = await ours.makePlan({
    bundle,
    options,
    startedAt: Date.now(),
    asksApproval: false,
  });
  const claimed = { digests: [digest], approvals: [{ planDigest: digest, by: 'ana', at: '' }] };
  const attempts = [
    ours.recordIntent({ plan }),
    ours.recordIntent({ plan, grant: claimed }),
    ours.applyStep({ plan, grant: claimed, step: 0 }),
    ours.recordRevision({ plan, grant: claimed, outcome: 'succeeded', receipts: [] }),
  ];
  return Promise.all(
    attempts.map((attempt) =>
      attempt.then(
        () => 'written',
        ({ cause }) => `${cause.type}: ${cause.message}`,
      ),
    ),
  );
}
