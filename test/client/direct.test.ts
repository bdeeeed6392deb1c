// Callers that use Temporal directly, and so bypass the client's checks.
import { expect, test } from 'vitest';
import { configMap } from '../support/objects.js';
import { uniqueName } from '../support/sandbox.js';
import { awaitingApproval, linkFor, startDeploy, statusWhen } from '../support/windlass.js';

const source = { manifests: [configMap('app')] };

test.concurrent.each<[string, unknown[], string]>([
  ['deploy', [], 'input'],
  ['deploy', ['shop'], 'input'],
  ['deploy', [{ name: 'shop' }], 'source'],
  ['deploy', [{ name: 'shop', source, timeout: 300 }], 'timeout'],
  ['deploy', [{ name: 'shop', source, pruen: true }], 'pruen'],
  ['deploy', [{ name: 'shop', source, stages: [{ clusters: [7] }] }], 'stages[0].clusters[0]'],
  ['rollback', [{ name: 'shop', to: '1' }], 'to'],
  ['destroy', [{ name: 'Shop' }], 'name'],
  ['inspectRelease', [null], 'input'],
])('%s with %j fails at once, and names %s', async (type, args, place) => {
  const { temporal, taskQueue } = await linkFor();
  await expect(
    temporal.workflow.execute(type, { workflowId: uniqueName('direct'), taskQueue, args }),
  ).rejects.toMatchObject({
    cause: {
      type: 'InvalidInput',
      nonRetryable: true,
      message: expect.stringContaining(`${place}: `),
      details: [[{ place }]],
    },
  });
});

test.concurrent('malformed signals and updates leave a waiting run as it was', async () => {
  const run = await startDeploy([configMap('app')], { approval: {} });
  const { planDigest } = await awaitingApproval(run);
  const { temporal } = await linkFor();
  const handle = temporal.workflow.getHandle(run.id);

  const votes = [[], [null], ['yes'], [{ planDigest }], [{ planDigest, by: 7 }]];
  for (const args of votes) await handle.signal('approve', ...args);
  await handle.signal('reject', [planDigest]);
  await handle.signal('supersede', 42);
  await handle.signal('no-such-signal', {});
  const notJson = { metadata: { encoding: Buffer.from('json/plain') }, data: Buffer.from('{"planDigest":') };
  const unknownEncoding = { metadata: { encoding: Buffer.from('text/morse') }, data: Buffer.from('...') };
  for (const payload of [notJson, unknownEncoding]) {
    const signal = { signalName: 'approve', input: { payloads: [payload] } };
    await temporal.workflowService.signalWorkflowExecution({
      namespace: 'default',
      workflowExecution: { workflowId: run.id },
      ...signal,
    });
  }
  await expect(handle.executeUpdate('decide', { args: [{ approve: 'yes' }] })).rejects.toThrow();

  expect((await statusWhen(run, ({ ignored }) => ignored.length >= 3)).outcome).toBe('awaiting-approval');
  await handle.signal('approve', { planDigest, by: 'ada' });
  expect((await run.result()).outcome).toBe('succeeded');
});

test.concurrent(
  'input that is not even JSON fails the workflow, and does not leave it retrying',
  async () => {
    const { temporal, taskQueue } = await linkFor();
    const workflowId = uniqueName('direct');
    const input = {
      payloads: [{ metadata: { encoding: Buffer.from('json/plain') }, data: Buffer.from('{"name":') }],
    };
    await temporal.workflowService.startWorkflowExecution({
      ...{ namespace: 'default', workflowId, requestId: workflowId, input },
      ...{ workflowType: { name: 'deploy' }, taskQueue: { name: taskQueue } },
    });
    await expect(temporal.workflow.getHandle(workflowId).result()).rejects.toMatchObject({
      cause: { type: 'InvalidInput' },
    });
  },
);
