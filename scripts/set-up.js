// Makes a fresh clone runnable with nothing but Node: installs the locked packages if they are missing or stale, then builds.
import { execSync } from 'node:child_process';
import { statSync } from 'node:fs';

const root = new URL('..', import.meta.url);
const modified = (path) => statSync(new URL(path, root), { throwIfNoEntry: false })?.mtimeMs ?? 0;

if (modified('node_modules/.package-lock.json') < modified('package-lock.json')) {
  execSync('npm ci --ignore-scripts --include=dev', { cwd: root, stdio: 'inherit' });
}
// Suites that run side by side must not rebuild what another is running.
if (!process.env.WINDLASS_BUILT) await import('./build.js');
