// What a plan has to say of the release and its record, beside the dry run and preflight.
import { display, identity, type ObjectRef } from '../kubernetes/object.js';
import type { Head } from '../release/record.js';
import { listed } from '../text/words.js';
import { type Finding, findingOf } from './finding.js';
import type { Plan } from './plan.js';

/** A tenant's release is written under the tenants' policy, so neither side may write the other's. */
export function foreignRecord(plan: Plan, head: Head | undefined): Finding[] {
  if (!head || head.origin === plan.origin) return [];
  const message = head.origin === 'request' ? 'was deployed by request' : `is managed as a ${head.origin}`;
  const fix = 'change it the way it was made, or use another name';
  return [findingOf(plan, 'block', 'ownership', { message, fix })];
}

export function massPrune(plan: Plan, deletions: number, size: number): Finding {
  return findingOf(plan, 'block', 'mass-prune', {
    message: `would lose ${deletions} of its ${size} objects`,
    fix: 'check the source; if this is meant, pass --allow-mass-prune or --require-approval',
  });
}

/** Says why a deploy that changes nothing has to wait. */
export function unhealthy(plan: Plan): Finding[] {
  const said = { message: 'is unchanged, but not healthy now', fix: 'look at it with kubectl describe' };
  const awaited = plan.writes.filter((write) => write.awaited);
  return awaited.map(({ object }) => findingOf(plan, 'warn', 'health', { ref: object, ...said }));
}

/**
 * An apply does not call a deletion off, so the object goes as soon as its finalizers let it. A deploy could not
 * succeed; a rollback still restores the rest, and a tenant or a registry makes the object again by itself.
 */
export function terminating(plan: Plan, ref: ObjectRef): Finding {
  const severity = plan.origin === 'request' && plan.operation === 'deploy' ? 'block' : 'warn';
  const message = 'is being deleted, and will go in spite of this run';
  return findingOf(plan, severity, 'health', { ref, message, fix: 'deploy again once it is gone' });
}

export function notRestored(plan: Plan): Finding[] {
  return plan.writes.flatMap(({ object: ref, oneWay, action }) => {
    if (!oneWay) return [];
    const what = action === 'unchanged' ? 'stays as it is' : 'is restored only in part';
    const message = `${what}: ${oneWay.join(', ')} cannot be changed back`;
    const fix = 'keep the present value in the source, or delete the object and deploy it again';
    return findingOf(plan, 'warn', 'rollback', { ref, message, fix });
  });
}

/** What a failed deploy set out to write, and its rollback neither restores nor deletes. */
export function notTakenBack(failed: Plan, back: Plan): Finding[] {
  const written = new Set(
    failed.writes.filter(({ action }) => action !== 'unchanged').map(({ object }) => identity(object)),
  );
  const message = `is not in revision ${back.restores}, and stays as the failed deploy left it`;
  const fix = 'mend it with a deploy, or delete it';
  return back.removals
    .filter(({ ref, action }) => (action === 'leftover' || action === 'keep') && written.has(identity(ref)))
    .map(({ ref }) => findingOf(failed, 'warn', 'rollback', { ref, message, fix }));
}

export function mayYetArrive(plan: Plan, { pending = [] }: Head): Finding {
  return findingOf(plan, 'warn', 'prune', {
    message: `keeps an empty record: a lost run may still create ${listed(pending.map(({ ref }) => display(ref)))}`,
    fix: 'destroy it again to delete what has arrived; "windlass forget" drops the record',
  });
}

/** A deletion whose reach the worker cannot see whole. */
export function unlistedDependents(plan: Plan): Finding[] {
  const all = [...plan.writes.map(({ object, unlisted }) => ({ ref: object, unlisted })), ...plan.removals];
  return all.flatMap(({ ref, unlisted }) => {
    if (!unlisted?.length) return [];
    const message = `may reach more than the plan shows: the worker cannot list ${listed(unlisted)}`;
    const fix = 'grant the worker "list" on them, or look at them yourself first';
    return findingOf(plan, 'warn', 'prune', { ref, message, fix });
  });
}

export function unreadable(plan: Plan, ref: ObjectRef): Finding {
  const message = 'may not be read by the worker, so it cannot be planned';
  return findingOf(plan, 'block', 'permissions', {
    ref,
    message,
    fix: `grant the worker "get" on ${ref.kind}`,
  });
}
