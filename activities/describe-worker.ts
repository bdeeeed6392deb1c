import type { KnownCluster } from '../model/api/resources.js';
import type { ArtifactRef } from '../model/run/artifact.js';
import type { PublicKey } from '../store/public-key.js';
import type { Dependencies } from './dependencies.js';

export interface WorkerTraits {
  searchAttributes: boolean;
  notifies: boolean;
  pageUrl?: string;
  /** Says what the patch `no-local-writes` does, without its two events in each history. */
  noLocalWrites?: true;
}

/** What a workflow must know of its worker, and cannot read for itself without losing determinism. */
export function describeWorker({ searchAttributes, config }: Dependencies): WorkerTraits {
  return {
    searchAttributes,
    notifies: config.notifications !== undefined,
    pageUrl: config.pageUrl,
    noLocalWrites: true,
  };
}

export function describeClusters({
  clusters,
  config: { tenants, registries },
}: Dependencies): KnownCluster[] {
  return clusters.list().map((each) => {
    const holds = (named?: string): boolean => (named ? named === each.name : each.default);
    return { ...each, tenants: tenants && holds(tenants.cluster), registries: holds(registries?.cluster) };
  });
}

export function readPublicKey({ artifacts }: Dependencies): PublicKey {
  return artifacts.publicKey;
}

/** Heals a store that was emptied, and writes to it as a deploy would. */
export async function checkStore({ artifacts }: Dependencies): Promise<ArtifactRef> {
  await artifacts.announceKey();
  await artifacts.put('probe', {});
  return artifacts.publish({});
}
