import { display, groupKind, type ObjectRef } from '../kubernetes/object.js';
import { allowsNamespace, type Policy } from '../settings/policy.js';
import { releaseKey } from '../release/release.js';
import { listed } from '../text/words.js';
import type { Plan } from './plan.js';
import { handedRefs } from './handover.js';

/** Rollbacks apply what a record holds, some under another policy, so no bundle may write one. */
const RECORD_NAME = /^windlass(-shard)?\./;

export interface Violation {
  object: string;
  message: string;
  fix: string;
}

/** What a policy forbids in a run. The plan reports these, and each writing activity checks them again. */
export function violations(
  policy: Policy,
  run: Pick<Plan, 'release' | 'options' | 'operation'>,
  objects: readonly ObjectRef[],
): Violation[] {
  const { namespaces } = policy;
  const allowed = (namespace: string): boolean => allowsNamespace(policy, namespace);
  const outside = (object: string, namespace: string): Violation => ({
    object,
    message: `is in namespace ${namespace}, which the worker's policy does not allow`,
    fix: `use an allowed namespace: ${listed(namespaces ?? [])}`,
  });

  const whole = `Release/${releaseKey(run.release)}`;
  const found = allowed(run.release.namespace) ? [] : [outside(whole, run.release.namespace)];
  if (run.options.skipPreflight && !policy.allowSkipPreflight) {
    const message = "skips preflight, which the worker's policy does not allow";
    found.push({
      object: whole,
      message,
      fix: 'leave out --skip-preflight, and waive single findings instead',
    });
  }
  for (const object of objects) {
    const namespace = groupKind(object) === 'Namespace' ? object.metadata.name : object.metadata.namespace;
    if (namespace && !allowed(namespace)) found.push(outside(display(object), namespace));
    else if (groupKind(object) === 'Secret' && RECORD_NAME.test(object.metadata.name)) {
      const message = 'has a name that is reserved for release records';
      found.push({ object: display(object), message, fix: 'rename it, or leave it out of the source' });
    } else if (!object.metadata.namespace && !policy.allowClusterScoped) {
      const message = "is cluster-scoped, which the worker's policy does not allow";
      found.push({
        object: display(object),
        message,
        fix: 'leave it to a release that may write such objects',
      });
    }
  }
  return found;
}

/** All that a plan writes, or would mark as the release's own. */
export function touched({
  writes,
  removals,
  handover,
}: Pick<Plan, 'writes' | 'removals' | 'handover'>): ObjectRef[] {
  const deleted = removals.filter(({ action }) => action === 'delete');
  return [...writes.map(({ object }) => object), ...deleted.map(({ ref }) => ref), ...handedRefs(handover)];
}
