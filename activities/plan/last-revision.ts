import { sameValue } from '../../model/data/canonical.js';
import { identity } from '../../model/kubernetes/object.js';
import type { Finding } from '../../model/plan/finding.js';
import { hookFor, isHook } from '../../model/plan/hooks.js';
import { reachOf } from '../../model/plan/removals.js';
import { lastGood } from '../../model/release/revisions.js';
import type { Bundle, Item } from '../../model/render/bundle.js';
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
 * a rollback or a repair would bring back an object that was dropped, and a destroy would run the old delete hooks.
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
      return hookFor(object, 'destroy', true) ? renderedHash(object) : [];
    })
    .sort();
}
