// Zone data differs between machines and over time, so only activities turn windows into instants.
import { DateTime } from 'luxon';
import { parseInput } from '../../model/failure.js';
import { DAYS, type Window, windowsInKnownZones } from '../../model/gates/window.js';
import { impactOf } from '../../model/plan/changes.js';
import { type Finding, findingOf } from '../../model/plan/finding.js';
import type { Plan } from '../../model/plan/plan.js';
import type { Dependencies } from '../dependencies.js';

/** Windows repeat weekly, but for a week in which the clocks change. */
const DAYS_AHEAD = 15;

/** Until when a change may not begin: a time with its zone's offset, or `never` if the lists have no time in common. */
export function closedUntil(lists: readonly Window[][], now: number): string | undefined {
  const spans = lists.map((windows) => windows.flatMap((window) => spansOf(window, now)));
  const isOpen = (time: number): boolean =>
    spans.every((list) => list.some(({ from, to }) => +from <= time && time < +to));
  if (isOpen(now)) return undefined;
  const openings = spans.flat().flatMap(({ from }) => (+from > now && isOpen(+from) ? from : []));
  return DateTime.min(...openings)?.toISO({ suppressMilliseconds: true }) ?? 'never';
}

function spansOf({ days, from, to, timeZone }: Window, now: number): { from: DateTime; to: DateTime }[] {
  const today = DateTime.fromMillis(now, { zone: timeZone }).setZone('utc', { keepLocalTime: true });
  // A time that occurs twice is read as the first, whatever the season in which this runs.
  const at = (day: DateTime, time: string): DateTime =>
    DateTime.fromISO(`${day.toISODate()}T${time}`, { zone: timeZone })
      .getPossibleOffsets()
      .reduce((a, b) => (+b < +a ? b : a));
  const endsNextDay = to.padEnd(8, ':00') <= from.padEnd(8, ':00');
  return Array.from({ length: DAYS_AHEAD + 1 }, (_, index) => today.plus({ days: index - 1 }))
    .filter(({ weekday }) => !days || days.some((day) => DAYS.indexOf(day) === weekday - 1))
    .map((day) => ({ from: at(day, from), to: at(day.plus({ days: Number(endsNextDay) }), to) }));
}

/** What a rollback or a repair applies has run before, and whoever asks for one cannot wait. */
export const isExempt = ({ operation }: Plan): boolean => operation === 'rollback' || operation === 'repair';

/** The request's windows hold only a stage that has not begun. Nothing that a workflow says lifts the policy's. */
export function heldUntil(deps: Dependencies, plan: Plan, { underWay = false } = {}): string | undefined {
  const { options, cluster, origin } = plan;
  if (isExempt(plan) || !impactOf(plan).writes) return undefined;
  const lists = [
    deps.clusters.policy(cluster, origin).windows,
    options.windows && !underWay ? parseInput(windowsInKnownZones, options.windows, 'windows') : undefined,
  ].filter((list) => list !== undefined);
  return closedUntil(lists, Date.now());
}

export function windowFindings(deps: Dependencies, plan: Plan): Finding[] {
  const until = heldUntil(deps, plan);
  if (!until) return [];
  return [
    until === 'never'
      ? findingOf(plan, 'block', 'windows', {
          message: "has no time at which both its own windows and those of the worker's policy are open",
          fix: 'let them overlap',
        })
      : findingOf(plan, 'warn', 'windows', {
          message: `is outside its windows until ${until}`,
          fix: 'let the run wait, or start it then',
        }),
  ];
}
