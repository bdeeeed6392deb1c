import { grouped } from '../../model/data/keyed.js';
import type { ReleaseSummary } from '../../model/release/reads.js';
import { versionsIn } from '../parts/text.js';

/** The customary way of a change. Any other name stands in the middle. */
const CUSTOMARY = [/^dev/, /^(test|qa)/, /^(?!stag|pre|canary|prod|live)/, /^(stag|pre)/, /^canary/, /./];

export const environmentOf = ({ provenance, namespace }: ReleaseSummary): string =>
  provenance.environment ?? namespace;

/** The releases of each name, in the order in which a change reaches them. */
export function sideBySide(releases: readonly ReleaseSummary[]): [name: string, ReleaseSummary[]][] {
  // Tenants may be thousands, and have a screen of their own.
  const rank = (name: string): number => Number(name.startsWith('tenant.'));
  const byName = [...grouped(releases, ({ name }) => name)].sort(
    ([a], [b]) => rank(a) - rank(b) || a.localeCompare(b),
  );
  return byName.map(([name, all]) => {
    const promotions = (release: ReleaseSummary, left = all.length): number => {
      const origin = all.find((each) => environmentOf(each) === release.provenance.promotedFrom);
      return origin && left > 0 ? 1 + promotions(origin, left - 1) : 0;
    };
    const custom = (release: ReleaseSummary): number =>
      CUSTOMARY.findIndex((name) => name.test(environmentOf(release)));
    const label = (release: ReleaseSummary): string => `${environmentOf(release)} ${release.cluster}`;
    return [
      name,
      all.toSorted(
        (a, b) => promotions(a) - promotions(b) || custom(a) - custom(b) || label(a).localeCompare(label(b)),
      ),
    ];
  });
}

/** What tells this one from the others comes first. */
export function versionsAmong<Versioned extends Parameters<typeof versionsIn>[0]>(
  one: Versioned,
  others: readonly Versioned[],
): { version: string; differs: boolean }[] {
  const theirs = others.map(versionsIn);
  return versionsIn(one)
    .map((version) => ({ version, differs: theirs.some((versions) => !versions.includes(version)) }))
    .sort((a, b) => Number(b.differs) - Number(a.differs));
}
