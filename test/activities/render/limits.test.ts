import { execa } from 'execa';
import { truncateSync } from 'node:fs';
import { join } from 'node:path';
import { gzipSync } from 'node:zlib';
import { Header } from 'tar';
import { expect, test } from 'vitest';
import { LIMITS } from '../../../model/limits.js';
import { configMapText as map, render, type FileSet } from '../../support/render.js';
import { scratchFolder } from '../../support/sandbox.js';
import { CLI } from '../../support/windlass.js';

const MiB = 2 ** 20;
const many = (count: number) => Array.from({ length: count }, (_, index) => map(`m${index}`)).join('---\n');
const nested = (depth: number) => map('deep', `spec: ${'['.repeat(depth - 1)}${']'.repeat(depth - 1)}`);

/** `windlass render` with a heap of 256 MiB. It must refuse, and not die. */
async function cappedRefusal(files: FileSet | string, path = '.'): Promise<string> {
  const cwd = typeof files === 'string' ? files : scratchFolder(files);
  const args = ['--max-old-space-size=256', CLI, 'render', '-f', path, '--name', 'big'];
  const { exitCode, stderr } = await execa(process.execPath, args, { cwd, reject: false });
  expect(exitCode, stderr).toBe(2);
  return stderr;
}

test('20,000 objects render, and one more is refused', async () => {
  expect((await render({ 'a.yaml': many(LIMITS.objects) }, { paths: ['.'] })).objects).toHaveLength(
    LIMITS.objects,
  );
  expect(await cappedRefusal({ 'a.yaml': many(LIMITS.objects + 1) })).toContain('limit of 20,000 objects');
});

test('a render just past 128 MiB is refused', async () => {
  // Aliases make each small file yield 1 MiB, within their own limit.
  const data = `data:\n  first: &a ${'x'.repeat(MiB / 64)}\n${Array.from({ length: 63 }, (_, key) => `  k${key}: *a\n`).join('')}`;
  const files = Object.fromEntries(
    Array.from({ length: 128 }, (_, index) => [`${1000 + index}.yaml`, map(`m${index}`, data)]),
  );
  expect(await cappedRefusal(files)).toMatch(/1127.yaml:1.*limit of 128 MiB/);
});

test('a source just past 64 MiB is refused', async () => {
  const folder = scratchFolder({ 'a.yaml': '' });
  truncateSync(join(folder, 'a.yaml'), LIMITS.packedBytes + 1);
  expect(await cappedRefusal(folder)).toMatch(/a.yaml.*limit of 64 MiB/);
});

test('files that pass 64 MiB only together are refused', async () => {
  const folder = scratchFolder({ 'a.yaml': '', 'b.yaml': '' });
  truncateSync(join(folder, 'a.yaml'), LIMITS.packedBytes / 2);
  truncateSync(join(folder, 'b.yaml'), LIMITS.packedBytes / 2 + 1);
  expect(await cappedRefusal(folder)).toMatch(/limit of 64 MiB/);
});

test('a depth of 200 renders, and 201 is refused, as are far deeper YAML and JSON and an alias of itself', async () => {
  expect((await render({ 'a.yaml': nested(200) }, { paths: ['.'] })).names).toEqual(['deep']);
  const stderr = await cappedRefusal({
    'a.yaml': nested(201),
    'b.yaml': nested(100_000),
    'c.json': `${'['.repeat(100_000)}${']'.repeat(100_000)}`,
    'd.yaml': 'a: &a [*a]',
  });
  expect(stderr.match(/more than 200 levels deep/g)).toHaveLength(4);
});

test('aliases may grow a file to 8 times its size plus 2 MiB, and one more copy is refused', async () => {
  const size = MiB / 32;
  const most = 8 + (2 * MiB) / size;
  const copies = (count: number) => ({
    'a.yaml': map('copies', `spec: [&a ${'x'.repeat(size)}${', *a'.repeat(count - 1)}]`),
  });
  expect((await render(copies(most), { paths: ['.'] })).names).toEqual(['copies']);
  expect(await cappedRefusal(copies(most + 1))).toContain('aliases that expand past the limit');
});

test('aliases that multiply are refused', async () => {
  const levels = Array.from(
    { length: 30 },
    (_, level) => `l${level + 1}: &l${level + 1} [${`*l${level},`.repeat(9)}]\n`,
  );
  expect(await cappedRefusal({ 'a.yaml': `l0: &l0 [a]\n${levels.join('')}` })).toContain(
    'aliases that expand past the limit',
  );
});

test('a chart archive that would unpack past the limit is refused', async () => {
  const header = new Header({ path: 'big/values.yaml', type: 'File', size: LIMITS.packedBytes + 1 });
  header.encode();
  expect(await cappedRefusal({ 'big.tgz': gzipSync(header.block!) }, 'big.tgz')).toContain('limit of 64 MiB');
});
