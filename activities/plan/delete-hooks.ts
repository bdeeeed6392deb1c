import type { Bundle, Item } from '../../model/bundle.js';
import { sameValue } from '../../model/canonical.js';
import { hookFor } from '../../model/plan/hooks.js';
import { inTargets } from '../../model/plan/removals.js';
import { lastGood } from '../../model/release/revisions.js';
import { readSnapshot } from '../status/record.js';
import { renderedHash } from './hashes.js';
import { scopeItems } from './scope.js';
import type { Survey } from './survey.js';

/** A destroy runs the delete hooks of the last revision, so an edit to them needs a revision though it applies nothing. */
export async function editsDeleteHooks(bundle: Bundle, { cluster, record }: Survey): Promise<boolean> {
  const good = lastGood(record?.head);
  if (bundle.operation !== 'deploy' || !record || !good) return false;
  const hashesOf = async (all: Item[]): Promise<string[]> => {
    const hooks = all.filter(
      (item) => inTargets(item, bundle.targets) && hookFor(item.object, 'destroy', true),
    );
    return (await scopeItems(cluster, hooks)).items.map(({ object }) => renderedHash(object)).sort();
  };
  const stored = await readSnapshot(cluster, record, good);
  return !sameValue(await hashesOf(stored.items), await hashesOf(bundle.items));
}
