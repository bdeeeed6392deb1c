// Zone data differs between machines and over time, so only activities turn windows into instants.
import { DateTime } from 'luxon';
import { sameValue } from '../../model/data/canonical.js';
import { parseInput } from '../../model/failure.js';
import { DAYS, type Window, windowsInKnownZones } from '../../model/gates/window.js';
import { impactOf } from '../../model/plan/changes.js';
import { type Finding, findingOf } from '../../model/plan/finding.js';
import type { Plan } from '../../model/plan/plan.js';
import { holds, revisionOf } from '../../model/release/protocol.js';
import { erases } from '../../model/render/bundle.js';
import type { ArtifactRef } from '../../model/run/artifact.js';
import type { Dependencies } from '../dependencies.js';
import { ownPlan } from '../release/authorize.js';
import { readRecord } from '../release/record.js';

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

/** What has begun of a plan's stage, and is not to be left half done. */
export interface Begun {
  /** Some cluster or release has, under the same windows. The request's own windows take the workflow's word for it. */
  underWay?: boolean;
  /** The plan of another release of the stack in this cluster. The policy's windows take only the record's word. */
  sibling?: ArtifactRef;
}

export async function heldUntil(
  deps: Dependencies,
  plan: Plan,
  { underWay, sibling }: Begun = {},
): Promise<string | undefined> {
  const { options, cluster, origin } = plan;
  if (isExempt(plan) || !impactOf(plan).writes) return undefined;
  const { windows } = deps.clusters.policy(cluster, origin);
  const lists = [
    windows && !(sibling && (await hasBegun(deps, plan, sibling))) ? windows : undefined,
    options.windows && !underWay ? parseInput(windowsInKnownZones, options.windows, 'windows') : undefined,
  ].filter((list) => list !== undefined);
  return closedUntil(lists, Date.now());
}

/** Whether the other plan is of the same render of the stack, and has itself passed the windows of this cluster. */
async function hasBegun(deps: Dependencies, plan: Plan, sibling: ArtifactRef): Promise<boolean> {
  const other = await ownPlan(deps, sibling);
  const wholeOf = ({ cluster, operation, stack }: Plan) => [cluster, operation, stack?.id, stack?.owners?.id];
  if (!plan.stack || !sameValue(wholeOf(plan), wholeOf(other)) || !impactOf(other).writes) return false;
  const record = await readRecord(
    await deps.clusters.open(other.cluster, other.release.namespace),
    other.release,
  );
  if (!record) return erases(other.operation) && other.recordUid !== undefined;
  return revisionOf(record.head, other) !== undefined || holds(record.head, other);
}

export async function windowFindings(deps: Dependencies, plan: Plan): Promise<Finding[]> {
  const until = await heldUntil(deps, plan);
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
