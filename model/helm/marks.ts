// An object changes hands by a patch of its metadata alone, so that no pod restarts, whatever has drifted.
import { ANNOTATIONS, FIELD_MANAGER, LABELS } from '../kubernetes/names.js';
import { at, type Fields, groupKind, type KubeObject, type ManagedFields } from '../kubernetes/object.js';
import { isOurs, owns, unionOf } from '../plan/managed-fields.js';
import { disowning } from '../plan/ownership.js';
import { type Release, releaseKey } from '../release/release.js';

const NAME = 'meta.helm.sh/release-name';
const NAMESPACE = 'meta.helm.sh/release-namespace';
const MANAGED_BY = 'app.kubernetes.io/managed-by';

export function helmReleaseOf({ metadata: { annotations = {} } }: KubeObject): Release | undefined {
  const [name, namespace = ''] = [annotations[NAME], annotations[NAMESPACE]];
  return name ? { name, namespace } : undefined;
}

export function isHelms(live: KubeObject, helm: Release): boolean {
  const found = helmReleaseOf(live);
  return found !== undefined && releaseKey(found) === releaseKey(helm);
}

/** Helm adds this label to all that it installs. A chart may set it too, to any value. */
export const managedByOf = ({ metadata }: KubeObject): string | undefined => metadata.labels?.[MANAGED_BY];

/** As a manifest to `disowning`, it takes every tool's marks off, and leaves a controller that has claimed the object. */
export function unmarked(live: KubeObject): KubeObject {
  const { name, ownerReferences } = live.metadata;
  return { ...live, metadata: { name, ownerReferences } };
}

/** Makes an object of Helm's look as if Windlass had applied the same manifest. */
export function fromHelm(
  live: KubeObject,
  to: { release: Release; applySet: string; managedBy?: string },
): Fields {
  const entries = live.metadata.managedFields ?? [];
  // Helm's manager is named after the program, which may be Terraform's provider or an operator.
  const names = entries.filter((entry) => owns(entry, ['metadata', 'annotations', NAME])).map(managerOf);
  const isInherited = (entry: ManagedFields): boolean =>
    isOurs(entry) || (!entry.subresource && ['helm', 'before-first-apply', ...names].includes(entry.manager));
  const others = disowning(live, unmarked(live));
  const byHelm = helmReleaseOf(live) && managedByOf(live) === 'Helm';
  return {
    ...others,
    labels: {
      ...at<Fields>(others, 'labels'),
      ...(byHelm && { [MANAGED_BY]: to.managedBy ?? null }),
      [LABELS.applySetMember]: to.applySet,
    },
    annotations: { ...at<Fields>(others, 'annotations'), [ANNOTATIONS.release]: releaseKey(to.release) },
    managedFields: handedTo(FIELD_MANAGER, live, isInherited),
  };
}

/** The server credits the marks of `fromHelm` to an update. They belong with what Windlass applies. */
export function withMarksApplied(live: KubeObject): Fields {
  const isWindlass = ({ manager, subresource }: ManagedFields): boolean =>
    manager === FIELD_MANAGER && !subresource;
  return { managedFields: handedTo(FIELD_MANAGER, live, isWindlass) };
}

/** Who holds the fields of a forgotten object, so that its next server-side apply meets no conflict. */
export const heirOf = (helm: Release | undefined): string => (helm ? 'helm' : 'kubectl');

/** Takes Windlass's marks off an object and, with `helm`, puts on those by which that release knows it. */
export function forgotten(live: KubeObject, helm?: Release): Fields {
  const heir = heirOf(helm);
  const isInherited = ({ manager, operation, subresource }: ManagedFields): boolean =>
    !subresource && (manager === FIELD_MANAGER || (manager === heir && operation === 'Apply'));
  return {
    labels: { [LABELS.applySetMember]: null, ...(helm && { [MANAGED_BY]: 'Helm' }) },
    annotations: {
      ...{ [ANNOTATIONS.release]: null, [ANNOTATIONS.run]: null, [ANNOTATIONS.manifest]: null },
      ...(helm && { [NAME]: helm.name, [NAMESPACE]: helm.namespace }),
    },
    managedFields: handedTo(heir, live, isInherited),
  };
}

const managerOf = ({ manager }: ManagedFields): string => manager;

/** Undefined where there is nothing to hand over. */
function handedTo(
  manager: string,
  live: KubeObject,
  isInherited: (entry: ManagedFields) => boolean,
): ManagedFields[] | undefined {
  const entries = live.metadata.managedFields ?? [];
  const inherited = entries.filter(isInherited);
  if (!inherited[0]) return undefined;
  const fieldsV1 = unionOf(inherited.map((entry) => entry.fieldsV1));
  // The server moves these keys to `data`, where nobody would own them, and so nobody would ever remove them.
  if (groupKind(live) === 'Secret' && fieldsV1['f:stringData']) {
    fieldsV1['f:data'] = unionOf([at(fieldsV1, 'f:data'), at(fieldsV1, 'f:stringData')]);
    delete fieldsV1['f:stringData'];
  }
  const { apiVersion } = inherited[0];
  return [
    { manager, operation: 'Apply', apiVersion, fieldsType: 'FieldsV1', fieldsV1 },
    ...entries.filter((entry) => !isInherited(entry)),
  ];
}
