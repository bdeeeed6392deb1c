import { ANNOTATIONS } from '../names.js';
import { groupKind, type KubeObject } from '../object.js';

/** Deleting one of these takes data, or other objects, with it. */
const HOLDS_DATA = new Set([
  'Namespace',
  'PersistentVolumeClaim',
  'PersistentVolume',
  'CustomResourceDefinition.apiextensions.k8s.io',
]);

/** Survives prune, rollback and destroy, unless it is named. */
export function isProtected(object: KubeObject): boolean {
  const annotations = object.metadata.annotations ?? {};
  const marked =
    annotations[ANNOTATIONS.keep] === 'true' || annotations['helm.sh/resource-policy'] === 'keep';
  return marked || HOLDS_DATA.has(groupKind(object));
}
