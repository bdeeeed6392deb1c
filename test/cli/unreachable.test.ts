import { expect, test } from 'vitest';
import { recentPolls } from '../../client/workers.js';
import { eventually } from '../support/eventually.js';
import { configMap } from '../support/objects.js';
import { scratchFolder, uniqueName } from '../support/sandbox.js';
import { linkFor, windlass } from '../support/windlass.js';

const input = JSON.stringify(configMap('app'));
const deploy = (id: string, env: Record<string, string>) =>
  windlass(['deploy', '-f', '-', '--name', id, '-n', id, '--id', id], { input, env });

test.concurrent('a Temporal that does not answer exits 5, with its address and the cause', async () => {
  const { exitCode, stderr } = await deploy('none', { TEMPORAL_ADDRESS: '127.0.0.1:1' });
  expect(stderr).toMatch(/cannot reach Temporal at 127\.0\.0\.1:1: .*ECONNREFUSED/);
  expect(exitCode).toBe(5);
});

test.concurrent('a queue that no worker has polled exits 5, and starts nothing', async () => {
  const id = uniqueName('cli');
  const env = { WINDLASS_TASK_QUEUE: id, WINDLASS_HOME: scratchFolder(), WINDLASS_CONNECT_TIMEOUT: '8s' };
  expect(await deploy(id, env)).toMatchObject({
    exitCode: 5,
    stderr: expect.stringContaining(`no worker polls the task queue "${id}"`),
  });
  await expect((await linkFor()).temporal.workflow.getHandle(id).describe()).rejects.toThrow(/not found/);
});

test.concurrent(
  "a dead worker that Temporal still lists exits 5, leaves no run behind, and keeps the run's id free",
  async () => {
    const id = uniqueName('cli');
    const { temporal } = await linkFor();
    // A poll that nothing follows is all that Temporal ever sees of a worker that has died.
    const poll = { namespace: 'default', taskQueue: { name: id }, identity: 'dead' };
    await eventually(async () => {
      await temporal
        .withDeadline(Date.now() + 3000, () => temporal.workflowService.pollWorkflowTaskQueue(poll))
        .catch(() => {});
      expect(await recentPolls(await linkFor(), id)).toHaveLength(1);
    });

    expect((await deploy(id, { WINDLASS_TASK_QUEUE: id, WINDLASS_CONNECT_TIMEOUT: '8s' })).exitCode).toBe(5);
    expect((await temporal.workflow.getHandle(id).describe()).status.name).toBe('TERMINATED');
    expect(await deploy(id, {})).toMatchObject({ exitCode: 0, stdout: expect.stringContaining('succeeded') });
  },
);
