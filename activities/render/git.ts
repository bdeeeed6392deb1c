import { mkdir } from 'node:fs/promises';
import { devNull } from 'node:os';
import { basename, join } from 'node:path';
import { invalidInput } from '../../model/failure.js';
import { PROJECT_FILES } from '../../model/project/file-names.js';
import { checkRemote, commitOfRef, type GitSource, withoutLogin } from '../../model/render/git-remote.js';
import { Collector, confinedTo } from '../../source/pack/collector.js';
import type { Pack } from '../../source/pack/format.js';
import { gatherPaths, gatherProject, projectFileIn } from '../../source/pack/gather.js';
import { Tree } from '../../source/pack/tree.js';
import type { ToolHost, ToolResult } from './renderer.js';
import { launchTool } from './launcher.js';
import { withScratch } from './scratch.js';
import { networkEnv, runTool } from './tool.js';
import { fetchError, isTransient } from './tool-error.js';

const LARGEST_CHECKOUT = 1024 ** 3;
const CREDENTIALS = [
  'HOME',
  'XDG_CONFIG_HOME',
  'SSH_AUTH_SOCK',
  'GIT_SSH*',
  'GIT_SSL_*',
  'GIT_ASKPASS',
  'GIT_CONFIG_*',
];
/** Whatever the user's own settings, a checkout runs nothing and changes no byte. */
const SETTINGS = ['core.hooksPath=/dev/null', 'core.autocrlf=false', 'gc.auto=0', 'maintenance.auto=false'];

const gitEnv = (): Record<string, string> => ({
  ...networkEnv(...CREDENTIALS),
  GIT_TERMINAL_PROMPT: '0',
  GIT_LFS_SKIP_SMUDGE: '1',
  GIT_ALLOW_PROTOCOL: 'https:http:ssh:git:file',
});

/** The commit that a ref of an allowed remote points to now, or undefined if there is no such ref. It fetches nothing. */
export async function headOf(host: ToolHost, source: GitSource): Promise<string | undefined> {
  checkRemote(source, host.settings.gitRemotes);
  const { url, ref = 'HEAD' } = source;
  if (/^([0-9a-f]{40}|[0-9a-f]{64})$/.test(ref)) return ref;
  // The server narrows its list by these flags only, and may otherwise send a ref for every pull request.
  const narrowed = /^(HEAD$|refs\/(?!heads\/|tags\/))/.test(ref) ? [] : ['--heads', '--tags'];
  const args = ['ls-remote', ...narrowed, '--', url, ref, `${ref}^{}`];
  // No repository that happens to be around has a say.
  const env = { ...gitEnv(), GIT_DIR: devNull };
  const { ok, stdout, stderr } = await launchTool(host, 'git', args, { cwd: '/', env, fetches: true });
  if (!ok) throw fetchError(withoutLogin(url), stderr);
  return commitOfRef(stdout.toString(), ref);
}

/**
 * Fetches one commit of an allowed remote, without its history or its submodules, and lends its files. The collector
 * reads from the checkout, and from nowhere else. Its keys start at the repository's root.
 */
export async function withCheckout<T>(
  host: ToolHost,
  source: GitSource,
  use: (commit: string, collector: Collector) => Promise<T>,
): Promise<T> {
  checkRemote(source, host.settings.gitRemotes);
  const { url, ref = 'HEAD' } = source;
  const place = `${withoutLogin(url)} at ${ref}`;
  return withScratch(LARGEST_CHECKOUT, async (scratch) => {
    const root = join(scratch, 'files');
    await mkdir(root);
    const env = { ...gitEnv(), GIT_DIR: join(scratch, 'git'), GIT_WORK_TREE: root };
    const attempt = (...args: string[]): Promise<ToolResult> =>
      runTool(host, 'git', [...SETTINGS.flatMap((setting) => ['-c', setting]), ...args], {
        cwd: root,
        env,
        fetches: true,
      });
    const git = async (...args: string[]): Promise<string> => {
      const { ok, stdout, stderr } = await attempt(...args);
      if (!ok) throw fetchError(place, stderr);
      return stdout.toString().trim();
    };

    await git('init', '--quiet', '--template=');
    const shallow = await attempt('fetch', '--quiet', '--no-tags', '--depth=1', '--', url, ref);
    if (!shallow.ok) {
      if (isTransient(shallow.stderr) || !/^[0-9a-f]{7,64}$/.test(ref))
        throw fetchError(place, shallow.stderr);
      // A shortened commit can only be found in the history.
      await git('fetch', '--quiet', '--tags', '--', url, '+refs/heads/*:refs/remotes/origin/*');
    }
    const commit = await git('rev-parse', '--verify', `${shallow.ok ? 'FETCH_HEAD' : ref}^{commit}`);
    const listing = await git('-c', 'core.quotePath=false', 'ls-tree', '-r', '--long', commit);
    const sizes = listing.matchAll(/^\d+ blob \w+ +(\d+)/gm);
    if ([...sizes].reduce((sum, [, size]) => sum + Number(size), 0) > LARGEST_CHECKOUT) {
      throw invalidInput({ place, cause: 'is larger than the limit of 1 GiB for a checkout' });
    }
    await git('checkout', '--quiet', '--detach', commit);
    // What is committed counts, even where .gitignore matches it.
    const bounds = confinedTo(root, ['.windlassignore']);
    const submodules = [...listing.matchAll(/^\d+ commit .*\t(.*)/gm)].map(([, path = '']) => path);
    return use(commit, new Collector({ ...bounds, submodules }));
  });
}

/** Packs a path of a repository just as a client would have packed it from a checkout. */
export function packFromGit(host: ToolHost, source: GitSource, environment?: string): Promise<Pack> {
  const key = new Tree(new Map()).resolve(source.path ?? '');
  return withCheckout(host, source, async (commit, collector) => {
    const path = join(collector.bounds.root, key);
    const project = PROJECT_FILES.some((name) => name === basename(path)) ? path : projectFileIn(path);
    const pack = await (project
      ? gatherProject(collector, project, environment)
      : gatherPaths(collector, [path]));
    return { ...pack, commit };
  });
}
