import { execa } from 'execa';
import { readdirSync } from 'node:fs';
import { expect, test } from 'vitest';
import { builtModule } from '../../embedded/process/background.js';
import { scratchFolder } from '../support/sandbox.js';

test(
  'without a terminal the demo plays to its end, approves by signal and cleans up',
  { timeout: 300_000 },
  async () => {
    const temporary = scratchFolder();
    const env = {
      TMPDIR: temporary,
      NO_COLOR: '1',
      WINDLASS_CONNECT_TIMEOUT: '60s',
      TEMPORAL_NAMESPACE: 'not-for-the-demo',
    };
    const { stdout } = await execa(process.execPath, [builtModule('sandbox/demo/demo.js')], { env });

    const story = [
      /reads key "url" of Secret shop\/db/,
      /Plan: 8 to create/,
      /\$ temporal workflow signal/,
      /approved by the demo/,
      /CrashLoopBackOff/,
      /\| fatal: column "discount"/,
      /rollback to 1/,
      /acme +Running/,
      /acme +PendingDelete/,
      /acme +Running/,
      /Waiting for you: 1 to create, 2 to update, 1 to delete/,
      /http:\/\/127\.0\.0\.1:\d+\/auth\/link\?code=/,
    ];
    expect(stdout).toMatch(new RegExp(story.map(({ source }) => source).join('.*?'), 's'));
    expect(readdirSync(temporary).filter((name) => name.startsWith('windlass-demo'))).toEqual([]);
    await expect(fetch(/Temporal UI: (\S+)/.exec(stdout)![1]!)).rejects.toThrow();
  },
);
