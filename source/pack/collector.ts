import { createReadStream, type Stats } from 'node:fs';
import { lstat, readdir, readFile, realpath, stat } from 'node:fs/promises';
import { basename, dirname, join, relative, sep } from 'node:path';
import { invalidInput, type Problem } from '../../model/failure.js';
import { LIMITS, SOURCE_TOO_LARGE } from '../../model/limits.js';
import type { EntryFilter } from '../../model/project/source-type.js';
import type { Skipped } from '../../model/render/inputs.js';
import { ignoredBy, type IgnoreRules, isWithin, rulesAbove, rulesIn, withoutGit } from './ignore-rules.js';
import { manifestsUnder } from './skipped.js';
import { repositoryOf, TrackedFiles } from './git.js';
import { type Files, Tree } from './tree.js';

export interface Bounds {
  /** The folder that keys start from. */
  root: string;
  /** Where the user stands. */
  cwd: string;
  /** The real paths inside which files may be read. */
  allowed: string[];
  /** Whether a path that is written out, as `../../base` in a kustomization, may lead beyond them. A link never may. */
  followsAnywhere: boolean;
  /** The outermost folder whose ignore files count, and their names. */
  top: string;
  ignoreFiles: string[];
  /** The keys of the submodules, for a checkout that has no .git to ask. */
  submodules?: string[];
}

/** The bounds of a folder that nothing may lead out of. */
export function confinedTo(root: string, ignoreFiles: string[]): Bounds {
  return { root, cwd: root, top: root, allowed: [root], followsAnywhere: false, ignoreFiles };
}

const FOLDER_COST = 1024;
const MOST_SKIPPED = 100;

const CAUSES: Record<string, string> = {
  ENOENT: 'no such file or folder',
  ENOTDIR: 'no such file or folder',
  EACCES: 'may not be read',
  EISDIR: 'is a folder, where a file is expected',
  ELOOP: 'is a link that leads back to itself',
};

/** Reads files from disk into a tree, and notes every one that is missing or out of bounds. */
export class Collector {
  readonly files: Files = new Map();
  readonly problems: Problem[] = [];
  readonly skipped: Skipped[] = [];
  /** While set, is told each file that is asked for, and each folder that is taken whole. */
  asked?: { files: Set<string>; folders: Set<string> };
  private readonly tracked = new TrackedFiles();
  private bytes = 0;

  constructor(readonly bounds: Bounds) {}

  key(path: string): string {
    return relative(this.bounds.root, path).replaceAll(sep, '/');
  }

  show(path: string): string {
    return new Tree(this.files, this.key(this.bounds.cwd)).show(this.key(path));
  }

  /** Undefined, with a problem noted, if the path cannot be used. */
  async inspect(path: string): Promise<(Stats & { real: string }) | undefined> {
    try {
      const stats = await stat(path);
      // The pipe of a shell's `<(command)` has no real path.
      const real = stats.isFIFO() ? path : await realpath(path);
      if (await this.isAllowed(path, real)) return Object.assign(stats, { real });
      const cause = real === path ? 'lies outside the project' : 'is a link that leads out of the project';
      this.problems.push({ place: this.show(path), cause, fix: 'move or copy it into the project' });
    } catch (error) {
      this.note(path, error);
    }
    return undefined;
  }

  async file(path: string): Promise<Uint8Array | undefined> {
    this.asked?.files.add(this.key(path));
    const known = this.files.get(this.key(path));
    const stats = known ? undefined : await this.inspect(path);
    if (!stats) return known;
    this.checkRoom(path, stats.size);
    try {
      const bytes = stats.isFile()
        ? await readFile(path)
        : Buffer.concat(await createReadStream(path, { end: LIMITS.packedBytes }).toArray());
      return this.put(path, bytes);
    } catch (error) {
      return this.note(path, error);
    }
  }

  put(path: string, bytes: Uint8Array): Uint8Array {
    this.spend(path, bytes.length);
    this.files.set(this.key(path), bytes);
    return bytes;
  }

  /** Takes a file whatever its name, or what is selected and not ignored of a folder. */
  async take(path: string, filter: EntryFilter): Promise<void> {
    const stats = await this.inspect(path);
    if (!stats) return;
    if (!stats.isDirectory()) return void (await this.file(path));
    this.asked?.folders.add(this.key(path));
    const { top, ignoreFiles } = this.bounds;
    const rules = filter.isChart
      ? await rulesIn(path, ['.helmignore'])
      : await rulesAbove(path, top, ignoreFiles);
    await this.walk(path, filter, rules, [stats.real]);
  }

  private async walk(
    folder: string,
    filter: EntryFilter,
    outer: IgnoreRules,
    parents: string[],
  ): Promise<void> {
    const entries =
      (await readdir(folder, { withFileTypes: true }).catch((error) => this.note(folder, error))) ?? [];
    const names = filter.isChart ? [] : this.bounds.ignoreFiles;
    const present = names.filter((name) => entries.some((entry) => entry.name === name && entry.isFile()));
    const rules = [...outer, ...(await rulesIn(folder, present))];
    const here = parents.at(-1) ?? folder;
    if (entries.length === 0 && filter.deploys?.(folder) && (await this.isSubmodule(here)))
      this.skipped.push({ key: this.key(folder), by: 'submodule' });
    for (const entry of entries) {
      const path = join(folder, entry.name);
      const target = entry.isSymbolicLink() ? await stat(path).catch(() => undefined) : entry;
      const isFolder = target?.isDirectory() ?? false;
      if (entry.name === '.git') continue;
      if (!filter.takes(entry.name, isFolder)) {
        if (!isFolder && entry.name.startsWith('.')) await this.skip(path, false, filter, 'hidden');
        continue;
      }
      const by = await this.exclusion(rules, { path, isFolder, realFolder: here }, filter);
      if (by) await this.skip(path, isFolder, filter, by);
      else if (isFolder) {
        const real = (await this.inspect(path))?.real;
        // Folders count too, or links between them could be followed without end.
        this.spend(path, FOLDER_COST);
        if (real && !parents.includes(real)) await this.walk(path, filter, rules, [...parents, real]);
      } else if (!target || target.isFile()) await this.file(path);
    }
  }

  /** The ignore file that leaves an entry out. As in git, .gitignore has no say over what is tracked. */
  private async exclusion(
    rules: IgnoreRules,
    { path, isFolder, realFolder }: { path: string; isFolder: boolean; realFolder: string },
    filter: EntryFilter,
  ): Promise<string | undefined> {
    const by = ignoredBy(rules, path, isFolder);
    if (by !== '.gitignore') return by;
    const own = ignoredBy(withoutGit(rules), path, isFolder);
    if (own) return own;
    const tracking = await this.tracked.of(realFolder, basename(path));
    if (tracking === 'untracked') return repositoryOf(realFolder) ? by : 'export';
    if (!(tracking instanceof Error)) return undefined;
    // A program that misses a file says so itself. A manifest would be pruned.
    if (!filter.deploys?.(path) || (await manifestsUnder(path, isFolder).next()).done) return by;
    this.problems.push({
      place: this.show(path),
      cause: `matches .gitignore, and whether git tracks it cannot be told: ${tracking.message}`,
      fix: 'make git work here, or list it in .windlassignore: with a leading "!" to deploy it',
    });
    return by;
  }

  private async isSubmodule(folder: string): Promise<boolean> {
    const { submodules } = this.bounds;
    if (submodules) return submodules.includes(this.key(folder));
    return (await this.tracked.of(dirname(folder), basename(folder))) === 'submodule';
  }

  private async skip(path: string, isFolder: boolean, filter: EntryFilter, by: string): Promise<void> {
    if (!filter.deploys?.(path)) return;
    for await (const manifest of manifestsUnder(path, isFolder)) {
      if (this.skipped.length >= MOST_SKIPPED) return;
      this.skipped.push({ key: this.key(manifest), by });
    }
  }

  private async isAllowed(path: string, real: string): Promise<boolean> {
    const { allowed, followsAnywhere } = this.bounds;
    if (allowed.some((folder) => isWithin(folder, real))) return true;
    if (!followsAnywhere || allowed.some((folder) => isWithin(folder, path))) return false;
    if ((await lstat(path)).isSymbolicLink()) return false;
    allowed.push(path, real);
    return true;
  }

  private spend(path: string, size: number): void {
    this.checkRoom(path, size);
    this.bytes += size + path.length;
  }

  private checkRoom(path: string, size: number): void {
    if (this.bytes + size > LIMITS.packedBytes)
      throw invalidInput({ place: this.show(path), ...SOURCE_TOO_LARGE });
  }

  private note(path: string, error: unknown): undefined {
    const { code } = error as NodeJS.ErrnoException;
    if (code === undefined) throw error;
    this.problems.push({ place: this.show(path), cause: CAUSES[code] ?? `cannot be read (${code})` });
    return undefined;
  }
}
