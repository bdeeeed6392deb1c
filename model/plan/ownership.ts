import { ANNOTATIONS, LABELS } from '../names.js';
import type { KubeObject } from '../object.js';
import { type Release, releaseKey } from '../release/release.js';

export function isOwnedBy(live: KubeObject, release: Release): boolean {
  return live.metadata.annotations?.[ANNOTATIONS.release] === releaseKey(release);
}

/** Who else claims a live object: another release, or Helm. Undefined when it is ours, or nobody's. */
export function otherOwner(live: KubeObject, release: Release): string | undefined {
  const annotations = live.metadata.annotations ?? {};
  const windlass = annotations[ANNOTATIONS.release];
  if (windlass) return windlass === releaseKey(release) ? undefined : `release ${windlass}`;
  const helm = annotations['meta.helm.sh/release-name'];
  return helm && `Helm release ${annotations['meta.helm.sh/release-namespace'] ?? ''}/${helm}`;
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
