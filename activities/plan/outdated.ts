import type { Bundle, Item } from '../../model/bundle.js';
import { sameValue } from '../../model/canonical.js';
import { identity } from '../../model/object.js';
import { hookFor, isHook } from '../../model/plan/hooks.js';
import { inTargets } from '../../model/plan/removals.js';
import { renderedHash } from './hashes.js';
import { scopeItems } from './scope.js';
import type { Survey } from './survey.js';

/**
 * Whether the last good revision no longer stands for the source, though there is nothing to apply. Without a new one,
 * a rollback or a repair would bring back an object that was dropped, and a destroy would run the old delete hooks.
 */
export async function outdatesRevision(bundle: Bundle, seen: Survey): Promise<boolean> {
  if (bundle.operation !== 'deploy') return false;
  const stored = (await seen.stored()).filter((item) => inTargets(item, bundle.targets));
  return !sameValue(outline(stored), outline((await scopeItems(seen.cluster, bundle.items)).items));
}

function outline(items: Item[]): string[] {
  return items
    .flatMap(({ object }) => {
      if (!isHook(object)) return identity(object);
      return hookFor(object, 'destroy', true) ? renderedHash(object) : [];
    })
    .sort();
}
