import { existsSync, mkdirSync, rmSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { fileURLToPath, pathToFileURL } from 'node:url';
import { execa } from 'execa';
import type { connect } from '../../client/index.js';
import { withLock } from '../../embedded/process/lock.js';
import { cacheFolder } from '../../embedded/tools/locate.js';

/** Every release that users may upgrade from. */
export const RELEASES = [{ version: '0.1.0', commit: 'a5af6f5' }];

export interface Build {
  cli: string;
  connect: typeof connect;
}

/** Builds a commit with its own locked packages, once for each machine. */
export async function buildOf(commit: string): Promise<Build> {
  const builds = join(cacheFolder(process.env), 'builds');
  const folder = join(builds, commit);
  const finished = join(folder, '.finished');
  mkdirSync(builds, { recursive: true });
  await withLock(builds, async () => {
    if (existsSync(finished)) return;
    const cwd = fileURLToPath(new URL('../..', import.meta.url));
    if ((await execa('git', ['cat-file', '-e', commit], { cwd, reject: false })).failed)
      throw new Error(`this clone lacks the commit ${commit}: run "git fetch --unshallow"`);
    rmSync(folder, { recursive: true, force: true });
    mkdirSync(folder);
    await execa('git', ['archive', commit], { cwd, buffer: false }).pipe('tar', ['-x', '-C', folder]);
    await execa(process.execPath, ['scripts/set-up.js'], { cwd: folder, env: { WINDLASS_BUILT: '' } });
    writeFileSync(finished, '');
  });
  const client = await import(pathToFileURL(join(folder, 'dist/client/index.js')).href);
  return { cli: join(folder, 'dist/cli/windlass.js'), connect: client.connect };
}
