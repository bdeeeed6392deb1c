import { readFileSync } from 'node:fs';
import { join } from 'node:path';
import { expect, test } from 'vitest';
import { locateRelease } from '../../client/pack/locate.js';
import { scratchFolder } from '../support/sandbox.js';

const cwd = join(import.meta.dirname, 'fixtures/project-v1');

test('a project file of version 1 opens', async () => {
  expect(await locateRelease({ cwd, environment: 'prod' })).toMatchObject({
    name: 'shop',
    namespace: 'shop',
    options: { prune: true, rollbackOnFailure: true, timeout: '10m', keepRevisions: 20 },
    stages: [
      { clusters: ['canary'], soak: '10m' },
      { clusters: ['eu', 'us'], approval: { required: 2 } },
    ],
  });
});

test('a newer project file is refused by name', async () => {
  const newer = readFileSync(join(cwd, 'windlass.yaml'), 'utf8').replace('version: 1', 'version: 2');
  const opening = async () =>
    locateRelease({ cwd: scratchFolder({ 'windlass.yaml': newer }), environment: 'prod' });
  await expect(opening()).rejects.toThrow(/windlass\.yaml.*upgrade Windlass/);
});
