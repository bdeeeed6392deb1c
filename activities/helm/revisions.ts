import { inForce } from '../../model/helm/history.js';
import { identity } from '../../model/kubernetes/object.js';
import { declarations } from '../../model/project/declarations.js';
import type { KeptRevision, Snapshot } from '../../model/release/record.js';
import { releaseKey } from '../../model/release/release.js';
import { lastGood, nextRevision, withUnfinished } from '../../model/release/revisions.js';
import { versionsOf } from '../../model/release/versions.js';
import { inNameOrder } from '../../model/render/charts.js';
import type { Observation } from '../plan/observe.js';
import { readSnapshot } from '../release/record.js';
import { inline } from '../release/shards.js';
import type { HelmHistory } from './history.js';

export function keepsNumbers(taken: HelmHistory[], { record }: Observation): boolean {
  return taken.length === 1 && (!record || withUnfinished(record.head).length === 0);
}

/**
 * The revisions that a takeover adds to the record. A new record gets those of its one Helm release, under their
 * numbers. Any other gets one revision, of all that runs, to roll back to.
 */
export async function revisionsFrom(taken: HelmHistory[], seen: Observation): Promise<KeptRevision[]> {
  const { cluster, record } = seen;
  const own = record ? withUnfinished(record.head) : [];
  const isKnown = ({ revisions }: HelmHistory): boolean =>
    own.some(({ runId }) => runId === inForce(revisions).summary.runId);
  const [first] = taken;
  if (!first || taken.some(isKnown)) return [];
  const none = declarations.parse({});
  if (keepsNumbers(taken, seen)) {
    const kept = inForce(first.revisions).summary;
    const stored = first.revisions.map(async ({ summary, items, chart }) => {
      const snapshot: Snapshot = { items, charts: [chart], declarations: none };
      const keeps = summary.outcome === 'succeeded' || summary === kept;
      return keeps ? { ...summary, snapshot: await inline(snapshot) } : summary;
    });
    return Promise.all(stored);
  }

  const good = lastGood(record?.head);
  const before = record && good && (await readSnapshot(cluster, record, good));
  const helms = taken.map(({ revisions }) => inForce(revisions));
  const groups = new Set<string | undefined>(helms.map(({ chart }) => chart.name));
  const added = helms.flatMap(({ items }) => items);
  const replaced = new Set(added.map(({ object }) => identity(object)));
  const others = before?.items.filter(
    ({ object, group }) => !groups.has(group) && !replaced.has(identity(object)),
  );
  const items = [...(others ?? []), ...added];
  const charts = [
    ...(before?.charts ?? []).filter(({ name }) => !groups.has(name)),
    ...helms.map(({ chart }) => chart),
  ];
  const { summary } = helms.find((each) => each.summary.outcome !== 'succeeded') ?? inForce(first.revisions);
  const snapshot: Snapshot = { declarations: none, ...before, items, charts: inNameOrder(charts) };
  const versions = charts.map((chart) => ({ ...chart, name: chart.chart }));
  return [
    {
      ...summary,
      ...versionsOf(
        items.map(({ object }) => object),
        versions,
      ),
      ...{ operation: 'deploy', restores: undefined, objects: items.length },
      number: Math.max(nextRevision({ revisions: own }), ...helms.map((each) => each.summary.number)),
      provenance: { helm: taken.map(({ helm }) => releaseKey(helm)).join(', ') },
      snapshot: await inline(snapshot),
    },
  ];
}
