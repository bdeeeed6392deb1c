import { isCrd } from '../../model/kubernetes/crd.js';
import type { Item } from '../../model/render/bundle.js';
import { at, groupKind, type KubeObject } from '../../model/kubernetes/object.js';
import type { ServedKinds } from '../kubernetes/discovery.js';

const versionedKind = ({ apiVersion, kind }: KubeObject): string => `${apiVersion}/${kind}`;

/** Takes the namespace off what is cluster-scoped in this cluster, or will be, and says which kinds are served. */
export async function scopeItems(
  cluster: { discovery: ServedKinds },
  items: readonly Item[],
  supplied: readonly KubeObject[] = [],
): Promise<{ items: Item[]; served: (object: KubeObject) => boolean }> {
  const served = new Set<string>();
  const clusterWide = new Set<string>();
  const kinds = new Map(items.map(({ object }) => [versionedKind(object), object]));
  await Promise.all(
    [...kinds].map(async ([key, object]) => {
      const resource = await cluster.discovery.resource(object.apiVersion, object.kind);
      if (resource) served.add(key);
      // The live object is read at whichever version is served, so that one says where it is.
      const known =
        resource ?? (await cluster.discovery.all()).find((other) => groupKind(other) === groupKind(object));
      if (known?.namespaced === false) clusterWide.add(groupKind(object));
    }),
  );
  for (const object of [...supplied, ...items.map((item) => item.object)]) {
    if (!isCrd(object) || at(object, 'spec', 'scope') !== 'Cluster') continue;
    clusterWide.add(`${at<string>(object, 'spec', 'names', 'kind')}.${at<string>(object, 'spec', 'group')}`);
  }
  const scoped = items.map((item) => {
    if (!item.object.metadata.namespace || !clusterWide.has(groupKind(item.object))) return item;
    const { namespace: _, ...metadata } = item.object.metadata;
    return { ...item, object: { ...item.object, metadata } };
  });
  return { items: scoped, served: (object) => served.has(versionedKind(object)) };
}
