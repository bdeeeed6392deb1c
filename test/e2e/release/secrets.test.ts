import { readdirSync, readFileSync } from 'node:fs';
import { join } from 'node:path';
import { expect, test } from 'vitest';
import { deployment, secret } from '../../support/objects.js';
import { newRelease } from '../../support/release.js';
import { scratchFolder, uniqueName } from '../../support/sandbox.js';
import { linkFor, windlass } from '../../support/windlass.js';
import { sharedWorker } from '../../support/worker.js';

test('no Secret value reaches history, logs, output or the disk, not even in an API error or a pod log', async () => {
  const release = newRelease();
  const values = ['first', 'second', 'third'].map((word) => uniqueName(`hunter-${word}`));
  const runs = [
    await release.install([secret('db', { password: values[0] })]),
    await release.deploy([
      secret('db', { password: values[1] }),
      deployment('api', { behavior: 'crash', log: `bad ${values[1]}` }),
    ]),
    await release.deploy([
      {
        ...secret('bad', { password: values[2] }),
        type: 'kubernetes.io/dockerconfigjson',
        stringData: { '.dockerconfigjson': values[2] },
      },
    ]),
  ];
  expect(runs.map(({ outcome }) => outcome)).toEqual(['succeeded', 'failed', 'blocked']);
  expect(runs[1].changes[0].diff).toEqual([{ path: 'data.password', before: '(masked)', after: '(masked)' }]);
  expect(runs[1].failures[0].logs).toContain('bad ');

  const cwd = scratchFolder({ 'db.json': JSON.stringify(secret('db', { password: values[2] })) });
  const { stdout, stderr, exitCode } = await windlass(
    ['plan', '-f', 'db.json', '--name', 'app', '-n', release.namespace],
    { cwd },
  );
  expect([exitCode, stdout]).toEqual([0, expect.stringContaining('data.password')]);

  const { temporal } = await linkFor();
  const histories = await Promise.all(runs.map(({ id }) => temporal.workflow.getHandle(id).fetchHistory()));
  const decoded = JSON.stringify(
    histories.map(({ events }) => events),
    function (this: any, key, value) {
      return key === 'data' && typeof value === 'string' ? Buffer.from(value, 'base64').toString() : value;
    },
  );
  expect(decoded).toContain(`Secret/${release.namespace}/db`);

  const { home, logs } = sharedWorker();
  const files = readdirSync(home, { recursive: true, withFileTypes: true }).filter((entry) => entry.isFile());
  const disk = files.map((file) => {
    try {
      return readFileSync(join(file.parentPath, file.name), 'latin1');
    } catch {
      return ''; // Another test's artifact, caught between its write and its rename.
    }
  });
  const everything = [JSON.stringify(runs), stdout, stderr, decoded, logs(), ...disk];
  for (const form of values.flatMap((value) => [value, Buffer.from(value).toString('base64')])) {
    expect(everything.filter((text) => text.includes(form))).toEqual([]);
  }
});
