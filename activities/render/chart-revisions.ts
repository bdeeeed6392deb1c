import { sameValue } from '../../model/data/canonical.js';
import { identity } from '../../model/kubernetes/object.js';
import { helmEvents, isHook } from '../../model/plan/hooks.js';
import type { Release } from '../../model/release/release.js';
import { isSettled, lastGood } from '../../model/release/revisions.js';
import type { Bundle, Item } from '../../model/render/bundle.js';
import type { Cluster } from '../kubernetes/cluster.js';
import { renderedHash } from '../plan/hashes.js';
import { scopeItems } from '../plan/scope.js';
import { readSnapshot, type ReleaseRecord } from '../release/record.js';
import type { ClusterFacts, LastRender, RenderHost } from './renderer.js';

/**
 * A chart that prints `.Release.Revision` would differ in every deploy. So it is first rendered with the number that
 * it had, and gets the next one only if it then differs from what is deployed.
 */
export async function withChartRevisions(
  host: RenderHost,
  render: (host: RenderHost) => Promise<Bundle[]>,
): Promise<Bundle[]> {
  const held = new Map<string, LastRender & Pick<ClusterFacts, 'discovery'>>();
  const changed = new Set<string>();
  const keyOf = (cluster: string, chart: string): string => `${chart} ${cluster}`;
  const facts = async (cluster: string, release: Release): Promise<ClusterFacts> => {
    const given = await host.facts(cluster, release);
    const revisionOf: ClusterFacts['revisionOf'] = async (chart) => {
      const key = keyOf(cluster, chart.name);
      const last = changed.has(key) ? undefined : await given.lastRender(chart.name);
      if (last) held.set(key, { ...last, discovery: given.discovery });
      return last?.revision ?? given.revisionOf(chart);
    };
    return { ...given, revisionOf };
  };

  const bundles = await render({ ...host, facts });
  for (const { cluster, charts = [], items } of bundles) {
    for (const { name } of charts) {
      const last = held.get(keyOf(cluster, name));
      const now = last && (await scopeItems(last, ofChart(items, name)));
      if (now && differs(last.items, now.items)) changed.add(keyOf(cluster, name));
    }
  }
  return changed.size > 0 ? render({ ...host, facts }) : bundles;
}

const ofChart = (items: Item[], name: string): Item[] =>
  items.filter(({ group, chartPart }) => chartPart && group === name);

/** Undefined after a run that did not end well: the next one has work to do, whatever it renders. */
export async function lastRender(
  cluster: Cluster,
  record: ReleaseRecord | undefined,
  name: string,
): Promise<LastRender | undefined> {
  const good = lastGood(record?.head);
  if (!record || !good || !isSettled(record.head, [name])) return undefined;
  const { items, charts } = await readSnapshot(cluster, record, good);
  // Version 0.1.0 kept no charts, and gave each the number 1. Helm gave it that of the revision.
  const unrecorded = charts ? (good.restores ?? good.number) : 1;
  const revision = charts?.find((chart) => chart.name === name)?.revision ?? unrecorded;
  return { revision, items: ofChart(items, name) };
}

/** As in a plan, a hook that only one side has is no change by itself: a chart may render it only for an upgrade. */
function differs(before: Item[], after: Item[]): boolean {
  const keyOf = ({ object }: Item): string =>
    [object.metadata.generateName ?? identity(object), ...helmEvents(object)].join();
  const outline = (items: Item[], others: Item[]): string[] => {
    const shared = new Set(others.map(keyOf));
    const telling = items.filter(
      (item) => !item.bundledCrd && (!isHook(item.object) || shared.has(keyOf(item))),
    );
    return telling.map(({ object }) => renderedHash(object)).sort();
  };
  return !sameValue(outline(before, after), outline(after, before));
}
