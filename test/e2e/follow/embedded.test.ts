import { expect, test } from 'vitest';
import { commitAll } from '../../support/git.js';
import { laptop } from '../../support/laptop.js';
import { configMap } from '../../support/objects.js';
import { scratchFolder, uniqueName } from '../../support/sandbox.js';

test('embedded, a follower says that it needs `windlass dev --open`, and runs there', async () => {
  const user = laptop();
  const folder = scratchFolder({ 'app.json': JSON.stringify(configMap('app')) });
  const deployed = commitAll(folder);
  const start = `follow start --git ${folder} --name app -n ${uniqueName('dev')}`;
  expect(await user.run(start)).toMatchObject({
    exitCode: 2,
    stderr: expect.stringContaining('windlass dev --open'),
  });

  const dev = await user.dev('--open');
  try {
    const { id, run, ...status } = await user.json(start);
    expect(status).toMatchObject({ phase: 'Synced', deployed });
    expect(await user.json(`status ${run.id}`)).toMatchObject({ outcome: 'succeeded' });
    expect(await user.json('follow stop --name app')).toMatchObject({ id, phase: 'Stopped' });
  } finally {
    await dev.stop();
  }
});
