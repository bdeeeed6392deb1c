import type { ClusterRoute } from '../../model/render/bundle.js';
import { type LastWrite, lastWriteOf } from '../../model/release/last-write.js';
import type { Release } from '../../model/release/release.js';
import type { Dependencies } from '../dependencies.js';
import { readRecord } from './record.js';

/** Settles each name, or the default, so that the whole run goes to the same clusters. */
export function routeClusters(deps: Dependencies, names: (string | null | undefined)[]): ClusterRoute[] {
  return names.map((name) => deps.clusters.route(name ?? undefined));
}

export async function readLastWrite(
  deps: Dependencies,
  input: { release: Release; cluster: string },
): Promise<LastWrite | undefined> {
  const cluster = await deps.clusters.open(input.cluster, input.release.namespace);
  const record = await readRecord(cluster, input.release);
  return record && lastWriteOf(input.cluster, record.head);
}
