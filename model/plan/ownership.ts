import { ANNOTATIONS, FIELD_MANAGER, LABELS } from '../kubernetes/names.js';
import { at, type Fields, type KubeObject, type OwnerReference } from '../kubernetes/object.js';
import { type Release, releaseKey } from '../release/release.js';
import { isOurs, owns } from './managed-fields.js';
import { controllerOf, type Manager, managersOf, type ManagerMark, valueOf } from './managers.js';

export function isOwnedBy(live: KubeObject, release: Release): boolean {
  return live.metadata.annotations?.[ANNOTATIONS.release] === releaseKey(release);
}

/**
 * Who else claims a live object: another release, another tool or a controller. Undefined when it is ours, or nobody's.
 * With the `manifest` that is about to be written, it answers for a write, and otherwise for a deletion.
 */
export function otherOwner(live: KubeObject, release: Release, manifest?: KubeObject): Manager | undefined {
  const owner = live.metadata.annotations?.[ANNOTATIONS.release];
  if (owner && owner !== releaseKey(release))
    return { name: `release ${owner}`, stop: "remove it from that release's source", marks: [] };
  return managersOf(live).find((manager) =>
    owner ? hasTakenOver(manager, live, manifest) : !isAskedFor(manager, live, manifest),
  );
}

/** Our own ApplySet, and the controller that our own manifest names, are no rivals. */
function isAskedFor(
  { controller, marks: [mark] }: Manager,
  live: KubeObject,
  manifest?: KubeObject,
): boolean {
  if (!manifest) return false;
  if (controller) return controller.uid === controllerOf(manifest)?.uid;
  return mark?.[1] === LABELS.applySetMember && valueOf(live, mark) === valueOf(manifest, mark);
}

/** On an object of ours, a mark counts only if someone else has put it there since we last wrote. */
function hasTakenOver(
  { controller, marks: [mark] }: Manager,
  live: KubeObject,
  manifest?: KubeObject,
): boolean {
  const entries = live.metadata.managedFields ?? [];
  const ours = entries.find(isOurs);
  // Many operators become the controller of what users write for them, and expect users to go on writing it.
  if (!mark) return !manifest && !(ours && owns(ours, ['metadata', 'ownerReferences', { item: controller }]));
  if (manifest && valueOf(manifest, mark) === valueOf(live, mark)) return false;
  const holders = entries.filter((entry) => owns(entry, ['metadata', ...mark]));
  return (
    !holders.some(({ manager }) => manager === FIELD_MANAGER) &&
    holders.some(({ time = '' }) => time >= (ours?.time ?? ''))
  );
}

/**
 * The merge patch of `metadata` that takes the others' marks off an adopted object. With them it would be pruned by
 * its former tool, or collected with its former controller.
 */
export function disowning(live: KubeObject, manifest: KubeObject): Fields {
  const patch: Fields = {};
  for (const manager of managersOf(live).filter((found) => !isAskedFor(found, live, manifest))) {
    const { controller, marks } = manager;
    if (controller) {
      const others = live.metadata.ownerReferences?.filter(({ uid }) => uid !== controller.uid) ?? [];
      patch.ownerReferences = others.length > 0 ? others : null;
    }
    for (const [map, key] of marks.filter((mark) => valueOf(manifest, mark) === undefined))
      patch[map] = { ...(patch[map] as Fields | undefined), [key]: null };
  }
  return patch;
}

/** What a dry run predicted for an adopted object, as it will be after `disowning` too. */
export function disowned(predicted: KubeObject, live: KubeObject, manifest: KubeObject): KubeObject {
  const patch = disowning(live, manifest);
  const rest = (map: ManagerMark[0]): Record<string, string> =>
    Object.fromEntries(
      Object.entries(predicted.metadata[map] ?? {}).filter(([key]) => !Object.hasOwn(patch[map] ?? {}, key)),
    );
  const owners = 'ownerReferences' in patch && {
    ownerReferences: at<OwnerReference[]>(patch, 'ownerReferences'),
  };
  return {
    ...predicted,
    metadata: { ...predicted.metadata, labels: rest('labels'), annotations: rest('annotations'), ...owners },
  };
}

export function withAnnotations(object: KubeObject, annotations: Record<string, string>): KubeObject {
  return {
    ...object,
    metadata: { ...object.metadata, annotations: { ...object.metadata.annotations, ...annotations } },
  };
}

/** The object with the marks of its release, which is also an ApplySet. */
export function marked(object: KubeObject, release: Release, applySet: string): KubeObject {
  const labels = { ...object.metadata.labels, [LABELS.applySetMember]: applySet };
  const labelled = { ...object, metadata: { ...object.metadata, labels } };
  return withAnnotations(labelled, { [ANNOTATIONS.release]: releaseKey(release) });
}
