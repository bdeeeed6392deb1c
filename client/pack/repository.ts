import { execFile } from 'node:child_process';
import { existsSync } from 'node:fs';
import { dirname, join } from 'node:path';

/** The root of the git checkout that a path lies in. */
export function repositoryOf(path: string): string | undefined {
  if (existsSync(join(path, '.git'))) return path;
  return dirname(path) === path ? undefined : repositoryOf(dirname(path));
}

/** Undefined without git, and in a repository that has no commit yet. */
export function currentCommit(repository: string): Promise<string | undefined> {
  return new Promise((resolve) => {
    execFile('git', ['rev-parse', '--verify', 'HEAD'], { cwd: repository }, (error, stdout) =>
      resolve(error ? undefined : stdout.trim()),
    );
  });
}
