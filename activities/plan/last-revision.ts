import { sameValue } from '../../model/data/canonical.js';
import { identity, type KubeObject } from '../../model/kubernetes/object.js';
import type { Finding } from '../../model/plan/finding.js';
import { hookFor, isDeferredHook, isHook, secondRunOf } from '../../model/plan/hooks.js';
import type { Plan, Write } from '../../model/plan/plan.js';
import { reachOf } from '../../model/plan/removals.js';
import type { InventoryEntry } from '../../model/release/record.js';
import { lastGood } from '../../model/release/revisions.js';
import type { Bundle, Item, RenderedChart } from '../../model/render/bundle.js';
import { isTargeted } from '../../model/render/distribute.js';
import { emptiedFindings, filesBehind, type InputFile, withUnread } from '../../model/render/inputs.js';
import { readSnapshot } from '../release/record.js';
import { load } from '../release/shards.js';
import { renderedHash } from './hashes.js';
import type { Observation } from './observe.js';
import { scopeItems } from './scope.js';

/**
 * Compares a deploy's files with those of the last deploy, which may have failed or changed nothing, and with those of
 * the revision in force, which a rollback may have brought back. `inputs` is what the release should remember now.
 */
export async function checkInputs(
  bundle: Bundle,
  { cluster, record }: Observation,
): Promise<{ inputs?: InputFile[]; findings: Finding[] }> {
  const { inputs, targets } = bundle;
  const anyEmpty = inputs?.some(({ state }) => state === 'empty');
  if (bundle.operation !== 'deploy' || !inputs || !record || !(anyEmpty || targets))
    return { inputs, findings: [] };
  const good = lastGood(record.head);
  const [latest, snapshot] = await Promise.all([
    record.head.inputs && load<InputFile[]>(cluster, record.release, record.head.inputs),
    anyEmpty && good ? readSnapshot(cluster, record, good) : undefined,
  ]);
  const inForce = snapshot && withUnread(snapshot.inputs ?? [], filesBehind(snapshot.items));
  return {
    inputs: targets ? withUnread(inputs, latest ?? []) : inputs,
    findings: emptiedFindings(inputs, [latest ?? [], inForce ?? []], bundle.cluster),
  };
}

/**
 * Whether the last good revision no longer stands for the source, though there is nothing to apply. Without a new one,
 * a rollback or a repair would bring back an object that was dropped, and the old delete, test and rollback hooks would run.
 */
export async function outdatesRevision(
  bundle: Bundle,
  { cluster, record, othersCrds }: Observation,
): Promise<boolean> {
  const good = lastGood(record?.head);
  if (bundle.operation !== 'deploy' || !record || !good) return false;
  const [stored, rendered] = await Promise.all([
    readSnapshot(cluster, record, good),
    scopeItems(cluster, bundle.items),
  ]);
  if (bundle.keeps?.isOrigin && bundle.keeps.hash !== stored.promotable?.hash) return true;
  if (bundle.decrypted?.some((data) => !stored.decrypted?.includes(data))) return true;
  if (record.head.promotion && !bundle.promoteFrom) return true;
  const charts = stored.charts?.filter(({ name }) => isTargeted(name, bundle.targets));
  if (charts && !sameValue(charts.map(given), (bundle.charts ?? []).map(given))) return true;
  const reaches = reachOf(bundle);
  const before = stored.items.filter(({ object, group }) => reaches(object, group));
  // These are never applied, and a revision that came from Helm does not list them.
  const others = new Set(othersCrds.map(identity));
  const own = (items: Item[]): Item[] => items.filter(({ object }) => !others.has(identity(object)));
  return !sameValue(outline(own(before)), outline(own(rendered.items)));
}

function outline(items: Item[]): string[] {
  return items
    .flatMap(({ object }) => {
      if (!isHook(object)) return identity(object);
      if (hookFor(object, 'destroy', true)) return renderedHash(object);
      return isDeferredHook(object) ? namelessHash(object) : [];
    })
    .sort();
}

const given = ({ name, version, values }: RenderedChart): unknown => [name, version, values];

/** Charts often give a test a random name. */
const namelessHash = (object: KubeObject): string =>
  renderedHash({ ...object, metadata: { ...object.metadata, name: '' } });

async function itemsInForce({ cluster, record }: Observation): Promise<Item[]> {
  const good = lastGood(record?.head);
  return record && good ? (await readSnapshot(cluster, record, good)).items : [];
}

/** The test and rollback hooks that a deploy adds or changes. They run later with no plan of their own to approve. */
export async function newDeferredHooks(
  bundle: Bundle,
  writes: readonly Write[],
  seen: Observation,
): Promise<Plan['deferred']> {
  const hooks =
    bundle.operation === 'deploy' ? seen.items.filter(({ object }) => isDeferredHook(object)) : [];
  if (hooks.length === 0) return undefined;
  const stored = (await itemsInForce(seen)).flatMap(({ object }) => [object, secondRunOf(object) ?? object]);
  const known = new Set(stored.filter(isDeferredHook).map(namelessHash));
  const shown = new Set(writes.flatMap(({ action, rendered }) => (action === 'unchanged' ? [] : rendered)));
  const added = hooks.filter(
    ({ object }) => !known.has(namelessHash(object)) && !shown.has(renderedHash(object)),
  );
  return added.length > 0
    ? added.map(({ object }) => ({ object, rendered: renderedHash(object) }))
    : undefined;
}

/**
 * Of the dropped entries, those that a chart of this deploy had rendered until now: in the revision in force, or in a
 * deploy that failed since. What an earlier deploy left over is not among them.
 */
export async function switchedOffByCharts(
  { prunesCharts, charts = [] }: Bundle,
  dropped: readonly InventoryEntry[],
  seen: Observation,
): Promise<Set<string>> {
  const candidates = dropped.filter(({ group, hook }) => !hook && charts.some(({ name }) => name === group));
  if (!prunesCharts || candidates.length === 0) return new Set();
  const templated = (await itemsInForce(seen)).filter(({ chartPart }) => chartPart === 'chart');
  const inForce = new Set([...templated.map(({ object }) => identity(object)), ...(seen.helmHas ?? [])]);
  const number = lastGood(seen.record?.head)?.number ?? 0;
  const due = candidates.filter(
    (entry) => inForce.has(identity(entry.ref)) || (entry.templated && entry.since > number),
  );
  return new Set(due.map(({ ref }) => identity(ref)));
}
