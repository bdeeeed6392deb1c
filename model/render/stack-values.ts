// Which release of a stack gets which of the values that the stack and the caller give to all.
import { invalidInput } from '../failure.js';
import { type Fields, isFields } from '../kubernetes/object.js';
import { chartsOf, runsPrograms } from '../project/source.js';
import type { Member } from '../project/stack.js';
import { didYouMean, listed } from '../text/words.js';
import { type Assignment, mergeValues } from './values.js';

/** `whole`: as it is. `inside`: what stands under the key, which is the release's name. */
type Share = (key: string) => 'whole' | 'inside' | undefined;

const sourcesOf = ({ layers }: Member) => ({ sources: layers.flatMap(({ sources }) => sources) });

/** The keys that address a release, in whichever environment. */
function namesOf({ name, entry, included, layers }: Member): string[] {
  const environments = [entry, included?.project].flatMap((each) => Object.values(each?.environments ?? {}));
  return [name, ...[...layers, ...environments].flatMap(chartsOf).map((chart) => chart.name)];
}

/** A chart's name reaches each chart of that name, and a release's name that release. Programs take what is left. */
export function shareOf(member: Member, all: readonly Member[]): Share {
  const charts = chartsOf(sourcesOf(member)).map(({ name }) => name);
  const programs = runsPrograms(sourcesOf(member));
  const addressed = new Set(all.flatMap(namesOf));
  return (key) => {
    if (charts.includes(key) || (key === 'global' && charts.length > 0)) return 'whole';
    if (key === member.name) return 'inside';
    return programs && !addressed.has(key) ? 'whole' : undefined;
  };
}

export function sharedValues(values: Fields, share: Share): Fields {
  const entries = Object.entries(values);
  const inside = entries.find(([key]) => share(key) === 'inside')?.[1];
  const whole = Object.fromEntries(entries.filter(([key]) => share(key) === 'whole'));
  return mergeValues(whole, isFields(inside) ? inside : {});
}

export function sharedAssignments(assignments: readonly Assignment[], share: Share): Assignment[] {
  return assignments.flatMap((given) => {
    const how = share(String(given.path[0]));
    if (how === 'inside') return { ...given, path: given.path.slice(1) };
    return how ? given : [];
  });
}

/** A key that reaches no release would leave the defaults running, in a deploy that reports success. */
export function checkShared(
  layers: readonly Fields[],
  assignments: readonly Assignment[],
  all: readonly Member[],
): void {
  const names = [...new Set(all.flatMap(namesOf))];
  const given = [
    ...layers
      .flatMap(Object.entries)
      .map(([key, value]) => ({ key, isMap: value === null || isFields(value) })),
    ...assignments.map(({ path: [key, next], value }) => ({
      key: String(key),
      isMap: typeof next === 'string' || isFields(value),
    })),
  ];
  const programs = all.map(sourcesOf).some(runsPrograms);
  const isRead = ({ key, isMap }: (typeof given)[number]): boolean =>
    names.includes(key) ? isMap : programs || key === 'global';
  const unread = [...new Set(given.filter((each) => !isRead(each)).map(({ key }) => key))];
  if (unread[0] === undefined) return;
  const fix = `put them in a map under the name of a release or a chart: ${listed(names, 30)}`;
  const cause = `has keys that no release reads: ${listed(unread)}`;
  throw invalidInput({
    place: 'values',
    cause,
    fix: names.includes(unread[0]) ? fix : didYouMean(unread[0], names, fix),
  });
}
