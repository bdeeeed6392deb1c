import { spawn } from 'node:child_process';
import { once } from 'node:events';
import { existsSync, statSync } from 'node:fs';
import { createServer } from 'node:net';
import { join } from 'node:path';
import { expect, test } from 'vitest';
import type { ToolHost } from '../../../activities/render/renderer.js';
import { withFiles } from '../../../activities/render/scratch.js';
import { runTool } from '../../../activities/render/tool.js';
import { renderSettings } from '../../../model/render/settings.js';
import { refusal } from '../../support/render.js';
import { scratchFolder } from '../../support/sandbox.js';

function node(script: string, host: Partial<ToolHost> = {}, args: string[] = [], fetches = false) {
  const cwd = scratchFolder();
  const usual = { settings: renderSettings.parse({}), home: cwd, findTool: async () => process.execPath };
  return runTool({ ...usual, ...host }, 'node', ['-e', script, ...args], { cwd, fetches });
}
const FOR_EVER = 'setInterval(() => {}, 1000)';

test("a program gets its arguments as they are, and none of the worker's variables", async () => {
  const { stdout } = await node(
    'console.log(JSON.stringify([process.argv[1], Object.keys(process.env).sort()]))',
    {},
    ['$HOME; `a`'],
  );
  const [argument, names] = JSON.parse(stdout.toString());
  expect(argument).toBe('$HOME; `a`');
  expect(names.filter((name: string) => !name.startsWith('__CF'))).toEqual([
    'GOGC',
    'HOME',
    'LC_ALL',
    'NO_COLOR',
    'PATH',
    'TMPDIR',
  ]);
});

test('past its deadline a program is stopped: for good if it computes, for a retry if it fetches', async () => {
  const settings = renderSettings.parse({ timeout: '20ms' });
  expect(await refusal(node(FOR_EVER, { settings }))).toMatchObject({
    retryable: false,
    message: expect.stringContaining('within 20ms'),
  });
  expect(await refusal(node(FOR_EVER, { settings }, [], true))).toMatchObject({ retryable: true });
});

test('a cancellation stops a program', async () => {
  await expect(node(FOR_EVER, { signal: AbortSignal.timeout(50) })).rejects.toMatchObject({
    name: 'TimeoutError',
  });
});

test('a program that serves ends with a worker that is killed', async () => {
  const cwd = scratchFolder();
  const server = createServer().listen(join(cwd, 'socket'));
  const tool = new URL('../../../dist/activities/render/tool.js', import.meta.url);
  const script = `
    const { runTool } = await import('${tool.href}');
    const host = { settings: { timeout: '1h' }, findTool: async () => process.execPath };
    await runTool(host, 'node', ['-e', 'net.connect("socket")'], { cwd: '.', serves: true });`;
  const worker = spawn(process.execPath, ['--input-type=module', '-e', script], { cwd });
  const [program] = await once(server, 'connection');
  worker.kill('SIGKILL');
  expect(await once(program.resume(), 'close')).toEqual([false]);
  server.close();
});

test('output past the limit stops a program', async () => {
  const flood =
    'const block = Buffer.alloc(1 << 20); (function more() { process.stdout.write(block, more); })()';
  expect((await refusal(node(flood))).message).toContain('limit of 128 MiB');
});

test('a scratch folder is private, and is gone even after a failure', async () => {
  let lent = '';
  const use = withFiles(new Map([['a/b', Buffer.from('x')]]), async (folder) => {
    lent = folder;
    throw new Error(`${(statSync(folder).mode & 0o777).toString(8)} ${existsSync(`${folder}/a/b`)}`);
  });
  await expect(use).rejects.toThrow('700 true');
  expect(existsSync(lent)).toBe(false);
});
