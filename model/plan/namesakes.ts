// A chart may give an object twice: as a hook, so that its other hooks find it, and as an ordinary object, which lasts.
import { at, type Fields, identity, type KubeObject } from '../kubernetes/object.js';
import type { Item } from '../render/bundle.js';
import { isHook, runsToEnd, suffixed } from './hooks.js';
import type { Intent, Write } from './plan.js';

/** A Job is the only proof that it ran, so a hook that shares its name with an ordinary Job gets one of its own. */
export function withDistinctJobs(items: readonly Item[]): Item[] {
  const jobs = items.filter(({ object }) => runsToEnd(object));
  const ordinary = new Set(jobs.flatMap(({ object }) => (isHook(object) ? [] : identity(object))));
  return items.map((item) => {
    const { object } = item;
    if (!runsToEnd(object) || !isHook(object) || !ordinary.has(identity(object))) return item;
    const metadata = { ...object.metadata, name: suffixed(object.metadata.name, '-hook') };
    return { ...item, object: { ...object, metadata } };
  });
}

/**
 * A pre hook stands in for its namesake until that is applied over it, and is never deleted. A later hook finds the
 * ordinary object there already, and is left out.
 */
export function withStandIns<Draft extends { write: Write }>(drafts: Draft[]): Draft[] {
  if (!drafts.some(({ write }) => write.hook)) return drafts;
  const ordinary = new Set(drafts.flatMap(({ write }) => (write.hook ? [] : identity(write.object))));
  return drafts.flatMap((draft) => {
    const { hook, object } = draft.write;
    if (!hook || !ordinary.has(identity(object))) return draft;
    const standIn = { standsIn: true, hook: { ...hook, recreate: false, deleteOn: [] } };
    return hook.phase === 'pre' ? { ...draft, write: { ...draft.write, ...standIn } } : [];
  });
}

/** Once the hooks are known to run: what they stand in for must be applied after them, changed or not. */
export function restoreAfterStandIns(writes: readonly Write[]): void {
  const overwritten = new Set(writes.flatMap(({ standsIn, object }) => (standsIn ? identity(object) : [])));
  for (const write of overwritten.size > 0 ? writes : []) {
    if (write.hook || !overwritten.has(identity(write.object))) continue;
    write.followsStandIn = true;
    write.notes.push('applied over the hook of its name');
    if (write.action === 'unchanged') Object.assign(write, { action: 'update', awaited: write.gates });
  }
}

/** To preflight the two are one object, which is there from the hook's wave on, with the keys of both. */
export function asOneIntent(intents: readonly Intent[]): Intent[] {
  const hooks = new Map(
    intents.flatMap((each) => (each.hook ? [[identity(each.object), each] as const] : [])),
  );
  const ordinary = new Set(intents.flatMap(({ hook, object }) => (hook ? [] : identity(object))));
  return intents.flatMap((intent) => {
    const standIn = hooks.get(identity(intent.object));
    if (!standIn || !ordinary.has(identity(intent.object))) return intent;
    if (intent.hook) return [];
    const data = at<Fields>(standIn.object, 'data');
    const withKeys = (object: KubeObject): KubeObject =>
      data ? { ...object, data: { ...data, ...at<Fields>(object, 'data') } } : object;
    const predicted = intent.predicted && withKeys(intent.predicted);
    return { ...intent, wave: standIn.wave, object: withKeys(intent.object), predicted };
  });
}
