import { sha256Hex } from '../data/canonical.js';
import { invalidInput } from '../failure.js';
import { type Release, releaseKey } from '../release/release.js';
import { didYouMean, listed } from '../text/words.js';

interface Needing {
  name: string;
  needs: string[];
}

/** Puts each release after its needs, and adds to those the needs of its needs. Refuses what has no such order. */
export function inOrderOfNeeds<T extends Needing>(releases: readonly T[], place: string): T[] {
  const byName = new Map<string, T>();
  for (const release of releases) {
    if (byName.has(release.name))
      throw invalidInput({ place, cause: `two are named "${release.name}"`, fix: 'rename one of them' });
    byName.set(release.name, release);
  }
  const ordered = new Map<string, T>();
  function visit(release: T, path: string[]): T {
    const { name } = release;
    const known = ordered.get(name);
    if (known) return known;
    if (path.includes(name)) {
      const cycle = [...path.slice(path.indexOf(name)), name].join(' -> ');
      throw invalidInput({
        place,
        cause: `their needs form a cycle: ${cycle}`,
        fix: 'remove one of these needs',
      });
    }
    const needs = release.needs.flatMap((need) => {
      const needed = byName.get(need);
      if (needed) return [...visit(needed, [...path, name]).needs, need];
      const names = [...byName.keys()];
      const fix = didYouMean(need, names, `name one of: ${listed(names, 30)}`);
      throw invalidInput({ place, cause: `${name} needs "${need}", which is no release of the stack`, fix });
    });
    const settled = { ...release, needs: [...new Set(needs)] };
    ordered.set(name, settled);
    return settled;
  }
  for (const release of releases) visit(release, []);
  return [...ordered.values()];
}

/** For a destroy: a release goes only after all that needs it. */
export function reversed<T extends Needing>(releases: readonly T[]): T[] {
  const dependants = (need: string): string[] =>
    releases.filter(({ needs }) => needs.includes(need)).map(({ name }) => name);
  return releases.map((release) => ({ ...release, needs: dependants(release.name) })).reverse();
}

/** Those that `--release` names, or all. A need that is left out is taken to be there already. */
export function selectReleases<T extends Needing>(releases: T[], wanted?: readonly string[]): T[] {
  if (!wanted) return releases;
  const known = releases.map(({ name }) => name);
  const unknown = wanted.find((name) => !known.includes(name));
  if (unknown !== undefined) {
    const fix = didYouMean(unknown, known, `name one of: ${listed(known, 30)}`);
    throw invalidInput({ place: '--release', cause: `the stack has no release "${unknown}"`, fix });
  }
  return releases
    .filter(({ name }) => wanted.includes(name))
    .map((release) => ({ ...release, needs: release.needs.filter((name) => wanted.includes(name)) }));
}

/** The value of a label on the records of one stack's releases, in one environment. */
export function stackId(stack: Release, environment = ''): string {
  return sha256Hex(`${releaseKey(stack)} ${environment}`).slice(0, 32);
}
