import { sameValue } from '../data/canonical.js';
import { ANNOTATIONS, LABELS } from '../kubernetes/names.js';
import { type Fields, isFields, type KubeObject } from '../kubernetes/object.js';
import type { Segment } from './managed-fields.js';

/** One field that differs, unmasked. It goes to users only through `maskDiff`. */
export interface Difference {
  path: Segment[];
  before?: unknown;
  after?: unknown;
  takenFrom?: string;
}

/** They change by themselves, are Windlass's own marks, or hold a copy of the object, Secret values included. */
const UNCOMPARED = new Set<string>([
  'deployment.kubernetes.io/revision',
  'deprecated.daemonset.template.generation',
  'kubectl.kubernetes.io/last-applied-configuration',
  ANNOTATIONS.release,
  ANNOTATIONS.run,
  ANNOTATIONS.manifest,
  LABELS.applySetMember,
]);

/** An object without its status and the server's bookkeeping: what is left changes only when someone changes it. */
export function substance({ status: _, metadata, ...rest }: KubeObject): Fields {
  const { labels = {}, annotations = {}, finalizers, ownerReferences } = metadata;
  const compared = (map: Fields): Fields =>
    Object.fromEntries(Object.entries(map).filter(([key]) => !UNCOMPARED.has(key)));
  return {
    ...rest,
    metadata: { labels: compared(labels), annotations: compared(annotations), finalizers, ownerReferences },
  };
}

/** A manifest without Windlass's own marks, which are the same on every object and nothing to review. */
export function unmarked(object: KubeObject): KubeObject {
  const { labels, annotations, ...metadata } = object.metadata;
  const maps = Object.entries({ labels, annotations }).flatMap(([field, map = {}]) => {
    const own = Object.entries(map).filter(([key]) => !UNCOMPARED.has(key));
    return own.length > 0 ? [[field, Object.fromEntries(own)] as const] : [];
  });
  return { ...object, metadata: { ...metadata, ...Object.fromEntries(maps) } };
}

export function diffObjects(before: KubeObject, after: KubeObject): Difference[] {
  return diff(substance({ ...before, apiVersion: after.apiVersion }), substance(after), []);
}

/** What a manifest changes in a live object that cannot be dry-run: only the fields that the manifest sets. */
export function diffManifest(live: KubeObject, manifest: KubeObject): Difference[] {
  return diffObjects(live, manifest).filter(({ after }) => after !== undefined);
}

function diff(before: unknown, after: unknown, path: Segment[]): Difference[] {
  if (isFields(before) && isFields(after)) {
    const keys = [...new Set([...Object.keys(before), ...Object.keys(after)])].sort();
    const own = (map: Fields, key: string): unknown => (Object.hasOwn(map, key) ? map[key] : undefined);
    return keys.flatMap((key) => diff(own(before, key), own(after, key), [...path, key]));
  }
  if (before === after || (Array.isArray(before) && sameValue(before, after))) return [];
  if ((before ?? after ?? undefined) === undefined) return [];
  const [old, next] = [byName(before), byName(after)];
  if (!old || !next || isReordered(old, next)) return [{ path, before, after }];
  return [...new Set([...old.keys(), ...next.keys()])].flatMap((name) =>
    diff(old.get(name), next.get(name), [...path, { item: old.get(name) ?? next.get(name) }]),
  );
}

/** Containers, env, volumes and their like read best compared by name. */
function byName(list: unknown): Map<string, Fields> | undefined {
  if (!Array.isArray(list)) return undefined;
  const named = new Map<string, Fields>();
  for (const item of list) if (isFields(item) && typeof item.name === 'string') named.set(item.name, item);
  return named.size === list.length ? named : undefined;
}

/** Order has meaning in env and init containers, so a list whose order changed is shown whole. */
function isReordered(old: Map<string, Fields>, next: Map<string, Fields>): boolean {
  const shared = (a: Map<string, Fields>, b: Map<string, Fields>): string[] =>
    [...a.keys()].filter((name) => b.has(name));
  return !sameValue(shared(old, next), shared(next, old));
}

/** `spec.template.spec.containers[api].image`, or `metadata.labels["app.kubernetes.io/name"]`. */
export function pathText(path: readonly Segment[]): string {
  const parts = path.map((segment) => {
    if (typeof segment !== 'string') return `[${String((segment.item as Fields).name)}]`;
    return /^[\w-]+$/.test(segment) ? `.${segment}` : `[${JSON.stringify(segment)}]`;
  });
  return parts.join('').replace(/^\./, '');
}
