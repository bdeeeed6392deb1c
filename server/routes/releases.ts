// What release records say. A record lives in its namespace, but its objects need not, so answers are checked too.
import * as z from 'zod';
import { readHelm } from '../../client/helm.js';
import { diffRevisions, getRevision, listReleases, releaseStatus } from '../../client/reads.js';
import { inspect } from '../../client/releases.js';
import { scan } from '../../client/scan.js';
import type { RunIds } from '../../client/status.js';
import { testRelease } from '../../client/test-release.js';
import { allows, EVERYWHERE } from '../../model/access/coverage.js';
import type { Permission } from '../../model/access/grants.js';
import { pageFrom, paging } from '../../model/api/paging.js';
import * as api from '../../model/api/resources.js';
import { flag } from '../../model/api/runs.js';
import { messageOf } from '../../model/failure.js';
import { readHelmRequest } from '../../model/helm/reads.js';
import { display } from '../../model/kubernetes/object.js';
import { type ReleaseList, REVISION_PARTS } from '../../model/release/reads.js';
import { namespaceName, release, releaseName } from '../../model/release/release.js';
import { testRequest } from '../../model/run/request.js';
import { scanRequest } from '../../model/scan/scan.js';
import { denied, requireGrant, requireGrantAt } from '../access.js';
import { callerFor } from '../runs/mediator.js';
import { mayOnRun } from '../runs/ownership.js';
import type { RunReader } from '../runs/reader.js';
import type { Api, ServerServices } from '../services.js';

const clusterNames = z.array(z.string().min(1).max(253));
const where = z.strictObject({
  cluster: z
    .preprocess((given) => [given].flat(), clusterNames)
    .optional()
    .describe("May be repeated. Default: the workers' default."),
});
const revision = z.coerce.number().int().min(1);
const listQuery = paging.extend({
  ...where.shape,
  allClusters: flag,
  namespace: namespaceName.optional(),
  name: releaseName.optional(),
});

const stagesOf = (clusters?: string[]) => clusters && [{ clusters }];

/** Throws unless the caller may view the namespace of each object, given as `Kind/namespace/name`. */
function checkShown(identity: api.Me, cluster: string, objects: readonly string[]): void {
  const namespaces = objects.flatMap((object) => object.split('/').slice(1, -1));
  if (namespaces.some((namespace) => !allows(identity.grants, 'view', { cluster, namespace })))
    throw denied(identity, ['view'], 'all the namespaces in which the release has objects');
}

export function releaseRoutes(v1: Api, services: ServerServices, runs: RunReader): void {
  const { backend } = services;
  const viewing = { may: ['view' as const] };
  const about = <Query, Answer>(
    operationId: string,
    summary: string,
    querystring: Query,
    answer: Answer,
  ) => ({
    ...{ operationId, summary, querystring, tags: ['releases'], params: z.object(release.shape) },
    response: { 200: answer },
  });
  type Asked = { identity: api.Me; params: z.infer<typeof release>; query: z.infer<typeof where> };
  const granted = async ({ identity, params, query }: Asked, permission: Permission = 'view') => {
    const asked = { stages: stagesOf(query.cluster), namespaces: [params.namespace] };
    const { clusters } = await requireGrantAt(services, identity, [permission], asked);
    return { ...params, stages: clusters.length > 0 ? stagesOf(clusters) : undefined };
  };
  const path = '/releases/:namespace/:name';

  const { params: _, ...listing } = about(
    'listReleases',
    'List releases, with their health',
    listQuery,
    api.releasePage,
  );
  v1.get('/releases', { config: viewing, schema: listing }, ({ identity, query }) =>
    pageOfReleases(services, identity, query),
  );

  v1.get(
    path,
    { config: viewing, schema: about('getRelease', 'Say how a release stands', where, api.releaseView) },
    async (request) => {
      const status = await releaseStatus(backend, await granted(request));
      // Any stack may give itself this name.
      const isShown = ({ id, runId }: RunIds): Promise<boolean> =>
        runs.read(id, runId).then(
          (run) => mayOnRun(request.identity, 'view', run),
          () => false,
        );
      const shown = await Promise.all(status.runs.map(isShown));
      return { ...status, runs: status.runs.filter((_, index) => shown[index]) };
    },
  );

  v1.get(
    `${path}/revisions`,
    {
      config: viewing,
      schema: about('listRevisions', "List a release's revisions", where, api.inspectionView),
    },
    async (request) => inspect(backend, await granted(request)),
  );

  v1.get(
    `${path}/drift`,
    {
      config: viewing,
      schema: about('getDrift', 'Compare the cluster with the last good revision', where, api.inspectionView),
    },
    async (request) => {
      const found = await inspect(backend, { ...(await granted(request)), drift: true });
      for (const { cluster, drift = [] } of found.clusters)
        checkShown(
          request.identity,
          cluster,
          drift.map(({ object }) => object),
        );
      return found;
    },
  );

  const between = where.extend({ from: revision, to: revision.optional() });
  v1.get(
    `${path}/diff`,
    { config: viewing, schema: about('diffRevisions', 'Compare two revisions', between, api.diffView) },
    async (request) => {
      const { from, to } = request.query;
      const found = await diffRevisions(backend, { ...(await granted(request)), from, to });
      checkShown(
        request.identity,
        found.cluster,
        found.changes.map(({ object }) => object),
      );
      return found;
    },
  );

  const part = where.extend({
    part: z.enum(REVISION_PARTS),
    revision: revision.optional(),
    showSecrets: flag.describe('Takes "deploy" too, and the worker\'s policy must allow it.'),
  });
  v1.get(
    `${path}/contents`,
    {
      config: viewing,
      schema: about('getContents', "Read a revision's manifest, values or notes", part, api.contentsView),
    },
    async (request) => {
      const {
        identity,
        query: { cluster: _, ...wanted },
      } = request;
      const asked = { ...(await granted(request)), ...wanted };
      if (wanted.showSecrets) await granted(request, 'deploy');
      const found = await getRevision(backend, asked);
      // Values and notes speak of the whole release.
      const objects =
        wanted.part === 'manifest'
          ? found
          : await getRevision(backend, {
              ...asked,
              part: 'manifest',
              revision: found.revision,
              showSecrets: false,
            });
      const { manifest = [] } = objects;
      checkShown(identity, found.cluster, manifest.map(display));
      if (!wanted.showSecrets) return found;
      // Whoever may deploy to a namespace can mount its Secrets.
      requireGrant(identity, ['deploy'], {
        clusters: [found.cluster],
        namespaces: [
          found.release.namespace,
          ...manifest.flatMap(({ metadata }) => metadata.namespace ?? []),
        ],
      });
      request.log.info({ identity: identity.name, release: found.release }, 'secrets shown');
      return found;
    },
  );

  const tests = {
    ...about('testRelease', "Run a release's test hooks", where, api.testView),
    body: testRequest.pick({ targets: true, timeout: true }),
  };
  v1.post(`${path}/tests`, { config: { may: ['deploy'] }, schema: tests }, async (request) =>
    testRelease(backend, {
      ...(await granted(request, 'deploy')),
      ...request.body,
      caller: callerFor(request.identity, 'deploy'),
    }),
  );

  const helm = readHelmRequest.omit({ version: true, sealTo: true });
  const ofHelm = {
    tags: ['releases'],
    operationId: 'readHelm',
    summary: "Read Helm's releases, to import them",
    querystring: helm,
    response: { 200: api.helmView },
  };
  v1.get('/helm-releases', { config: { may: ['deploy'] }, schema: ofHelm }, async ({ identity, query }) => {
    await requireGrantAt(services, identity, ['deploy'], { ...query, namespaces: [query.namespace] });
    return readHelm(backend, query);
  });

  const scans = {
    tags: ['releases'],
    operationId: 'scan',
    summary: 'Run the consistency checks on a whole cluster',
    body: scanRequest,
    response: { 200: api.scanView },
  };
  v1.post('/scans', { config: viewing, schema: scans }, async ({ identity, body }) => {
    await requireGrantAt(services, identity, ['view'], { ...body, namespaces: [EVERYWHERE] });
    return scan(backend, body);
  });
}

async function pageOfReleases(
  services: ServerServices,
  identity: api.Me,
  query: z.infer<typeof listQuery>,
): Promise<api.ReleasePage> {
  const { namespace, name, allClusters } = query;
  const isShown = (place: { cluster: string; namespace?: string }): boolean =>
    allows(identity.grants, 'view', place);
  const namespaces = namespace ? [namespace] : [];
  requireGrant(identity, ['view'], { clusters: [], namespaces });
  const clusters = allClusters
    ? (await services.clusters()).flatMap(({ name: cluster }) =>
        isShown({ cluster, namespace }) ? cluster : [],
      )
    : (await requireGrantAt(services, identity, ['view'], { stages: stagesOf(query.cluster), namespaces }))
        .clusters;

  const unreachable: api.ReleasePage['unreachable'] = [];
  const read = (cluster?: string): Promise<ReleaseList> =>
    listReleases(services.backend, { name, namespace, cluster }).catch((error: unknown) => {
      if (!allClusters || !cluster) throw error;
      unreachable.push({ cluster, message: messageOf(error) });
      return { releases: [], unreadable: [] };
    });
  // Where there is no default, the worker says so.
  const lists = await Promise.all(
    clusters.length > 0 || allClusters ? [...new Set(clusters)].map(read) : [read()],
  );
  const releases = lists.flatMap((list) => list.releases.filter(isShown));
  return {
    ...pageFrom(releases, (each) => `${each.namespace} ${each.name} ${each.cluster}`, query),
    unreadable: query.cursor ? [] : lists.flatMap((list) => list.unreadable.filter(isShown)),
    unreachable,
  };
}
