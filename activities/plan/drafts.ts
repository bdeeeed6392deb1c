import { type Bundle, handsOver, type Item } from '../../model/render/bundle.js';
import { identity } from '../../model/kubernetes/object.js';
import { hookFor, isHelmHook, isHook, isJob, isSpent } from '../../model/plan/hooks.js';
import { restoreAfterStandIns, withStandIns } from '../../model/plan/namesakes.js';
import type { Hook, Removal } from '../../model/plan/plan.js';
import { removalOf } from '../../model/plan/removals.js';
import { installedCharts } from '../../model/release/inventory.js';
import type { InventoryEntry } from '../../model/release/record.js';
import { isSettled, lastGood } from '../../model/release/revisions.js';
import type { RolloutOptions } from '../../model/run/request.js';
import { inParallel } from '../kubernetes/bulk.js';
import { findDependents, spareWhatIsUsed } from './dependents.js';
import { compare, type Draft, newDraft } from './draft.js';
import { excuseWhatIsFreed } from './refusals.js';
import { renderedHash } from './hashes.js';
import { switchedOffByCharts } from './last-revision.js';
import { takeOverHooks } from './started-hooks.js';
import type { Observation } from './observe.js';

/** Decides, for every object of the bundle and of the inventory, what this run does with it. */
export async function draftAll(
  bundle: Bundle,
  options: RolloutOptions,
  seen: Observation,
): Promise<{ drafts: Draft[]; removals: Removal[] }> {
  const { operation } = bundle;
  const hookOf = hooksOf(bundle, seen);
  const all = seen.items.flatMap((item) => {
    const hook = options.skipHooks ? undefined : hookOf(item);
    // Going back never runs a Job again.
    const passedOver = isHook(item.object) ? !hook : isJob(item.object) && operation !== 'deploy';
    return passedOver ? [] : [newDraft(item, bundle, seen, hook)];
  });
  const drafts = withStandIns(all);
  const hooks = drafts.filter(({ write }) => write.hook);
  const ordinary = drafts.filter(({ write }) => !write.hook);

  const jobs = ordinary.filter(({ write }) => isJob(write.object));
  const started = takeOverHooks([...hooks, ...jobs], bundle, seen);
  const isUnstarted = ({ write }: Draft): boolean => !write.startedBy;

  const dropped =
    operation === 'suspend' || handsOver(operation)
      ? []
      : seen.dropped.filter(({ ref }) => !started.has(identity(ref)));
  const uids = new Set(dropped.map(({ uid }) => uid));
  const switchedOff = await switchedOffByCharts(bundle, dropped, seen);
  const removal = (entry: InventoryEntry): Removal =>
    removalOf(entry, seen.live.get(identity(entry.ref)), { ...bundle, options, dropped: uids, switchedOff });
  const isSpentHook = ({ ref, hook }: InventoryEntry): boolean => {
    const live = seen.live.get(identity(ref));
    return hook === true && (!live || isSpent(live));
  };
  const removals = dropped.filter((entry) => !isSpentHook(entry)).map(removal);
  for (const ref of seen.othersCrds)
    removals.push({ ref, action: 'keep', note: "is not this release's, so the chart's copy is not applied" });
  const deleted = new Set(
    removals.filter(({ action }) => action === 'delete').map(({ ref }) => identity(ref)),
  );

  // An autoscaler that this run deletes has no more say in anyone's replicas.
  const autoscalers: Observation['autoscalers'] = async (namespace) =>
    (await seen.autoscalers(namespace)).filter((autoscaler) => !deleted.has(identity(autoscaler)));
  await inParallel(ordinary.filter(isUnstarted), (draft) => compare(draft, bundle, { ...seen, autoscalers }));
  const spent = dropped.filter(isSpentHook).map(removal);
  await spareWhatIsUsed([...removals, ...spent], drafts, bundle, seen);
  await excuseWhatIsFreed(ordinary, removals, seen);
  await findDependents({ drafts: ordinary, removals }, bundle, options, seen);

  const changes =
    !isSettled(seen.record?.head, bundle.targets) ||
    operation === 'destroy' ||
    ordinary.some(({ write }) => write.action !== 'unchanged') ||
    removals.some(({ action }) => action === 'delete') ||
    hooksChanged(hooks, seen);
  if (!changes) return { drafts, removals };
  await inParallel(hooks.filter(isUnstarted), (draft) => compare(draft, bundle, seen));
  restoreAfterStandIns(drafts.map(({ write }) => write));
  // Hooks with generated names would pile up for ever, so each run clears those of the runs before.
  return { drafts, removals: [...removals, ...spent.filter(({ action }) => action !== 'leftover')] };
}

/** Helm tells an install from an upgrade chart by chart, and a release may gain a chart at any time. */
function hooksOf({ operation }: Bundle, seen: Observation): (item: Item) => Hook | undefined {
  const installed = lastGood(seen.record?.head) !== undefined;
  // Another run may have installed the chart since this one rendered it.
  const charts = installedCharts(seen.inventory.values());
  return ({ object, chartPart, group, upgrade }) =>
    hookFor(object, operation, chartPart ? upgrade === true || charts.has(group) : installed);
}

/** An edited hook is a change. One that never ran, as an upgrade hook after an install, is none by itself. */
function hooksChanged(hooks: Draft[], seen: Observation): boolean {
  const ran = [...seen.inventory.values()].filter(({ hook }) => hook);
  const hashes = new Set(ran.map(({ rendered }) => rendered));
  // A chart may give its install hook and its upgrade hook one name.
  const asTheyRan = new Set(
    seen.items
      .filter(({ object }) => isHook(object) && hashes.has(renderedHash(object)))
      .map(({ object }) => identity(object)),
  );
  return hooks.some(({ write: { object, standsIn } }) => {
    if (standsIn || asTheyRan.has(identity(object))) return false;
    const { generateName } = object.metadata;
    const ranBefore =
      seen.inventory.has(identity(object)) ||
      (generateName && ran.some(({ ref }) => ref.metadata.name.startsWith(generateName)));
    return Boolean(ranBefore) || !isHelmHook(object);
  });
}
