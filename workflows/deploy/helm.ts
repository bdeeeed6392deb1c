// The ways in and out. Neither applies or deletes an object, but both write the record, and so take the pipeline.
import { readHelmRequest } from '../../model/helm/reads.js';
import type { ArtifactRef } from '../../model/run/artifact.js';
import { forgetRequest, importRequest, settleOptions, stage } from '../../model/run/request.js';
import type { RunStatus } from '../../model/run/status.js';
import { validated } from '../boundary.js';
import { activities } from '../profiles.js';
import { Ending } from '../run/ending.js';
import { findClusters, loadRevision } from './load-revision.js';
import { pipeline } from './pipeline.js';

/** Takes a Helm release over as it runs, with its revisions, and retires Helm's record. */
export async function importHelm(input: unknown): Promise<RunStatus> {
  const request = validated(importRequest, input);
  const release = { name: request.name, namespace: request.namespace };
  return pipeline(request, (run) =>
    run.phase('load', "Read Helm's record", async (summary) => {
      const routes = await findClusters(request);
      const found = await Promise.all(
        routes.map(async ({ cluster, taskQueue }) => {
          const loaded = await activities('read', summary, { taskQueue }).loadHelmRelease({
            release,
            cluster,
          });
          return loaded ? [{ ...loaded, taskQueue }] : [];
        }),
      );
      const clusters = found.flat();
      if (clusters.length === 0) throw new Ending('unchanged', 'Nothing to import: Windlass has the release');
      const stages = [stage.parse({ clusters: clusters.map(({ cluster }) => cluster) })];
      return [{ release, operation: 'import', options: settleOptions(request), stages, clusters }];
    }),
  );
}

/** Takes the release's marks off its objects, and deletes the record. With `toHelm`, Helm can carry on. */
export async function forget(input: unknown): Promise<RunStatus> {
  const request = validated(forgetRequest, input);
  const toHelm = request.toHelm ? (request.helmDriver ?? 'secret') : undefined;
  return pipeline(request, async (run) => [
    await loadRevision(run, request, { operation: 'forget', toHelm }),
  ]);
}

/** Helm's releases in a namespace, for the caller who is to import them. Writes nothing. */
export async function readHelm(input: unknown): Promise<{ report?: ArtifactRef }> {
  const request = validated(readHelmRequest, input);
  const [report] = await Promise.all(
    (await findClusters(request)).map(({ cluster, taskQueue }) =>
      activities('read', "Read Helm's record", { taskQueue }).readHelmReleases({ ...request, cluster }),
    ),
  );
  return { report };
}
