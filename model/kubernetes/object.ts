/** A Kubernetes object as raw JSON. Only what every object has is typed; the rest is read with `at`. */
export interface KubeObject extends Kind {
  metadata: ObjectMeta;
  [field: string]: unknown;
}

export interface ObjectMeta {
  name: string;
  generateName?: string;
  namespace?: string;
  labels?: Record<string, string>;
  annotations?: Record<string, string>;
  uid?: string;
  resourceVersion?: string;
  generation?: number;
  creationTimestamp?: string;
  deletionTimestamp?: string;
  finalizers?: string[];
  ownerReferences?: OwnerReference[];
  managedFields?: ManagedFields[];
}

export interface OwnerReference extends Kind {
  name: string;
  uid: string;
  controller?: boolean;
  blockOwnerDeletion?: boolean;
}

export interface ManagedFields {
  manager: string;
  operation: 'Apply' | 'Update';
  apiVersion?: string;
  subresource?: string;
  time?: string;
  fieldsType?: string;
  fieldsV1?: Fields;
}

export interface Kind {
  apiVersion: string;
  kind: string;
}

/** Enough to address an object. Every `KubeObject` is one. */
export interface ObjectRef extends Kind {
  metadata: { name: string; namespace?: string };
}

export type Fields = Record<string, unknown>;

export function isFields(value: unknown): value is Fields {
  return typeof value === 'object' && value !== null && !Array.isArray(value);
}

/** The value at a path, or undefined. The type is the caller's word: use it on what the API server returned. */
export function at<T = unknown>(value: unknown, ...path: (string | number)[]): T | undefined {
  let found = value;
  for (const key of path) {
    if (typeof found !== 'object' || found === null) return undefined;
    found = (found as Fields)[key];
  }
  return (found ?? undefined) as T | undefined;
}

/** The maps in the list at a path. Anything else there, as in a malformed manifest, counts as no entry. */
export function listAt<T = Fields>(value: unknown, ...path: (string | number)[]): T[] {
  const list = at(value, ...path);
  return Array.isArray(list) ? (list.filter(isFields) as T[]) : [];
}

/** Every scalar in a value, as text. */
export function leaves(value: unknown): string[] {
  if (isFields(value) || Array.isArray(value)) return Object.values(value).flatMap(leaves);
  return value === undefined || value === null ? [] : [String(value)];
}

export function refTo(apiVersion: string, kind: string, name: string, namespace?: string): ObjectRef {
  return { apiVersion, kind, metadata: namespace ? { name, namespace } : { name } };
}

export function refOf({ apiVersion, kind, metadata }: ObjectRef): ObjectRef {
  return refTo(apiVersion, kind, metadata.name, metadata.namespace);
}

/** The API group, which is empty for the core group. */
export function groupOf(apiVersion: string): string {
  return apiVersion.slice(0, Math.max(0, apiVersion.indexOf('/')));
}

/** `Deployment.apps`, or `Secret` in the core group. */
export function groupKind({ apiVersion, kind }: Kind): string {
  const group = groupOf(apiVersion);
  return group ? `${kind}.${group}` : kind;
}

/** What makes two objects the same one. The version is left out: one object is served under several. */
export function identity(ref: ObjectRef): string {
  return `${groupKind(ref)}/${ref.metadata.namespace ?? ''}/${ref.metadata.name}`;
}

/** How users read an object's name: `Deployment/shop/api`, or `Namespace/shop`. */
export function display({ kind, metadata }: ObjectRef): string {
  return metadata.namespace ? `${kind}/${metadata.namespace}/${metadata.name}` : `${kind}/${metadata.name}`;
}

/** `Deployment/api`, for where the namespace goes without saying. */
export function shortName({ kind, metadata }: ObjectRef): string {
  return `${kind}/${metadata.name}`;
}

export interface Condition {
  type: string;
  status: string;
  reason?: string;
  message?: string;
  observedGeneration?: number;
  lastTransitionTime?: string;
}

export function conditionOf(object: KubeObject, type: string): Condition | undefined {
  return listAt<Condition>(object, 'status', 'conditions').find((condition) => condition.type === type);
}

/** Other groups under k8s.io, such as gateway.networking.k8s.io, are made of CRDs. */
const BUILT_IN_GROUP =
  /^([a-z]*|(admissionregistration|apiextensions|apiregistration|(flowcontrol|internal)\.apiserver|authentication|(rbac\.)?authorization|certificates|coordination|discovery|events|networking|node|resource|scheduling|storage|storagemigration)\.k8s\.io)$/;

export function isBuiltIn({ apiVersion }: ObjectRef): boolean {
  return BUILT_IN_GROUP.test(groupOf(apiVersion));
}
