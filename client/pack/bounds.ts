import { realpath } from 'node:fs/promises';
import { dirname, parse } from 'node:path';
import { Collector } from '../../source/pack/collector.js';
import { repositoryOf } from '../../source/pack/git.js';

export async function collectorFor(
  cwd: string,
  top: string,
  allowed: string[],
  followsAnywhere: boolean,
): Promise<Collector> {
  const real = await Promise.all(allowed.map((path) => realpath(path).catch(() => path)));
  const ignoreFiles = ['.gitignore', '.windlassignore'];
  return new Collector({
    root: parse(cwd).root,
    cwd,
    top,
    allowed: [...allowed, ...real],
    followsAnywhere,
    ignoreFiles,
  });
}

/** A project reaches no file outside its repository or, without one, its folder. */
export function collectorOfProject(cwd: string, file: string): Promise<Collector> {
  const top = repositoryOf(file) ?? dirname(file);
  return collectorFor(cwd, top, [top], false);
}
