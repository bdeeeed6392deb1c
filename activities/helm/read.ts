import { grouped } from '../../model/data/keyed.js';
import type { HelmAnswer, ReadHelmRequest } from '../../model/helm/reads.js';
import type { ArtifactRef } from '../../model/run/artifact.js';
import { checkReadable } from '../../model/settings/policy.js';
import { sealFor } from '../../store/recipient.js';
import type { Dependencies } from '../dependencies.js';
import { showsSecrets } from '../read/activities.js';
import { readRecord } from '../release/record.js';
import { notFound } from './import.js';
import { isInstalled, listRevisions, readInForce } from './storage.js';

/** What the caller of an import needs in order to write its project. */
export async function readHelmReleases(
  deps: Dependencies,
  { name, namespace, cluster: where, sealTo }: ReadHelmRequest & { cluster: string },
): Promise<ArtifactRef> {
  checkReadable(deps.clusters.policy(where, 'request'), namespace);
  const cluster = await deps.clusters.open(where, namespace);
  const all = grouped(await listRevisions(cluster, { name, namespace }), (stored) => stored.name);
  const installed = [...all].filter(([, stored]) => isInstalled(stored)).sort(([a], [b]) => (a < b ? -1 : 1));
  if (name && installed.length === 0 && !(await readRecord(cluster, { name, namespace })))
    throw await notFound(cluster, { name, namespace });
  const shows = name !== undefined && showsSecrets(deps, where, 'request');
  const releases = installed.map(async ([release, stored]) => ({
    ...{ name: release, revisions: stored.length, uid: stored.at(-1)?.uid ?? '' },
    source: shows ? await readInForce(cluster, stored) : undefined,
  }));
  const answer: HelmAnswer = { cluster: where, releases: await Promise.all(releases) };
  return deps.artifacts.publish(await sealFor(sealTo, answer));
}
