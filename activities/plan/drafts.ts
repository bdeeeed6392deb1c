import type { Bundle } from '../../model/bundle.js';
import { identity } from '../../model/object.js';
import { hookFor, isHook, isJob } from '../../model/plan/hooks.js';
import type { Removal } from '../../model/plan/plan.js';
import { removalOf } from '../../model/plan/removals.js';
import { isSettled, lastGood } from '../../model/release/revisions.js';
import type { RolloutOptions } from '../../model/request.js';
import { inParallel } from '../in-parallel.js';
import { compare, type Draft, sketch } from './draft.js';
import type { Survey } from './survey.js';

/** Decides, for every object of the bundle and of the inventory, what this run does with it. */
export async function draftAll(
  bundle: Bundle,
  options: RolloutOptions,
  seen: Survey,
): Promise<{ drafts: Draft[]; removals: Removal[] }> {
  const { operation } = bundle;
  const head = seen.record?.head;
  const drafts = seen.items.flatMap((item) => {
    const hook = isHook(item.object)
      ? hookFor(item.object, operation, lastGood(head) !== undefined)
      : undefined;
    // Going back never runs a Job or a hook again.
    const passedOver = isHook(item.object) ? !hook : isJob(item.object) && operation !== 'deploy';
    return passedOver ? [] : [sketch(item, bundle, seen, hook)];
  });
  const hooks = drafts.filter(({ write }) => write.hook);
  const ordinary = drafts.filter(({ write }) => !write.hook);
  await inParallel(ordinary, (draft) => compare(draft, bundle, seen));

  const dropped = operation === 'suspend' ? [] : seen.dropped;
  const removalsOf = (hook: boolean, prune: boolean): Removal[] =>
    dropped
      .filter((entry) => Boolean(entry.hook) === hook)
      .map((entry) =>
        removalOf(entry, seen.live.get(identity(entry.ref)), { ...bundle, options: { ...options, prune } }),
      );
  const removals = removalsOf(false, options.prune);

  const changes =
    !isSettled(head) ||
    operation === 'destroy' ||
    ordinary.some(({ write }) => write.action !== 'unchanged') ||
    removals.some(({ action }) => action === 'delete') ||
    hooksChanged(hooks, seen);
  if (!changes) return { drafts, removals };
  await inParallel(hooks, (draft) => compare(draft, bundle, seen));
  // Hooks with generated names would pile up for ever, so each run clears those of the runs before.
  const oldHooks = removalsOf(true, operation === 'deploy').filter(({ action }) => action !== 'leftover');
  return { drafts, removals: [...removals, ...oldHooks] };
}

/** An edited hook is a change. One that never ran, as an upgrade hook after an install, is none by itself. */
function hooksChanged(hooks: Draft[], seen: Survey): boolean {
  const ran = [...seen.inventory.values()].filter(({ hook }) => hook);
  const hashes = new Set(ran.map(({ rendered }) => rendered));
  return hooks.some(({ write: { object, rendered } }) => {
    if (hashes.has(rendered)) return false;
    const { generateName } = object.metadata;
    const ranBefore =
      seen.inventory.has(identity(object)) ||
      (generateName && ran.some(({ ref }) => ref.metadata.name.startsWith(generateName)));
    return Boolean(ranBefore) || !object.metadata.annotations?.['helm.sh/hook'];
  });
}
