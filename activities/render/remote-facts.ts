// One worker makes a whole render. What it must know of a cluster that it cannot reach is read by a worker that can.
import type { Caller } from '../../model/access/attestation.js';
import { canonical, sameValue } from '../../model/data/canonical.js';
import { WindlassError } from '../../model/failure.js';
import { chartsOf } from '../../model/project/source.js';
import type { Release } from '../../model/release/release.js';
import type { ClusterRoute } from '../../model/render/bundle.js';
import { isTargeted } from '../../model/render/distribute.js';
import type { Job } from '../../model/render/job.js';
import { appRunsIn } from '../../model/render/route.js';
import type { ArtifactRef } from '../../model/run/artifact.js';
import type { Policy } from '../../model/settings/policy.js';
import type { Dependencies } from '../dependencies.js';
import type { Resource } from '../kubernetes/discovery.js';
import { abortSignal, callingRun } from '../lifecycle.js';
import { workerHost } from './host.js';
import type { ChartRelease, ClusterFacts, LastRender, RenderHost } from './renderer.js';

/** The charts that a render needs one cluster's facts for. */
export interface FactsQuery extends ClusterRoute {
  releases: { release: Release; charts: ChartRelease[] }[];
  /** The render may decrypt, so it needs the cluster's policy even without a chart. */
  decrypts?: true;
}

/** In place of a result: the render must be called again, with what `readClusterFacts` answers to each of these. */
export interface NeedsFacts {
  needsFacts: FactsQuery[];
}

/** A chart may never ask, so a refusal counts only once it does, as in a cluster within reach. */
type Answer<T> = { value: T } | { error: Pick<WindlassError, 'type' | 'message' | 'problems'> };

interface ChartAnswers {
  name: string;
  hasChart: Answer<boolean>;
  revision: Answer<number>;
  lastRender: Answer<LastRender | undefined>;
}

interface StoredFacts {
  query: FactsQuery;
  policy?: Policy;
  apiVersions: string[];
  resources: Resource[];
  releases: (Pick<ClusterFacts, 'kubeVersion' | 'inventory'> & {
    release: Release;
    charts: ChartAnswers[];
  })[];
}

/** Runs on the cluster's queue. The answer is sealed, since it holds what the charts last rendered. */
export async function readClusterFacts(
  deps: Dependencies,
  { query, caller }: { query: FactsQuery; caller?: Caller },
): Promise<ArtifactRef> {
  const signal = abortSignal();
  const host = workerHost(deps, { runId: callingRun().runId, origin: 'request', caller, signal });
  const all = await Promise.all(
    query.releases.map(async (asked) => ({
      ...asked,
      facts: await host.facts(query.cluster, asked.release),
    })),
  );
  const releases = await Promise.all(
    all.map(async ({ release, charts, facts }) => ({
      ...{ release, kubeVersion: facts.kubeVersion, inventory: facts.inventory },
      charts: await Promise.all(charts.map((chart) => answersFor(chart, facts))),
    })),
  );
  const apiVersions = (await all[0]?.facts.apiVersions()) ?? [];
  const resources = (await all[0]?.facts.discovery.all()) ?? [];
  const policy = deps.clusters.policy(query.cluster, 'request');
  return deps.artifacts.put('facts', {
    query,
    policy,
    apiVersions,
    resources,
    releases,
  } satisfies StoredFacts);
}

async function answersFor(chart: ChartRelease, facts: ClusterFacts): Promise<ChartAnswers> {
  const [hasChart, revision, lastRender] = await Promise.all([
    answer(facts.hasChart(chart)),
    answer(facts.revisionOf(chart)),
    answer(facts.lastRender(chart.name)),
  ]);
  return { name: chart.name, hasChart, revision, lastRender };
}

async function answer<T>(asked: Promise<T>): Promise<Answer<T>> {
  try {
    return { value: await asked };
  } catch (error) {
    if (!(error instanceof WindlassError) || error.retryable) throw error;
    return { error: { type: error.type, message: error.message, problems: error.problems } };
  }
}

/** A host that also knows the unreachable clusters, or else what must be asked first. */
export async function withRemoteFacts(
  deps: Dependencies,
  host: RenderHost,
  { jobs, decrypts }: { jobs: readonly Job[]; decrypts: boolean },
  unreachable: readonly ClusterRoute[],
  refs: readonly ArtifactRef[] = [],
): Promise<RenderHost | NeedsFacts> {
  const queries = unreachable.flatMap((route) => queryFor(route, jobs, decrypts) ?? []);
  if (unreachable.length === 0) return host;
  const stored = await Promise.all(refs.map((ref) => deps.artifacts.get<StoredFacts>('facts', ref)));
  // A branch may have moved since they were asked for, and brought other charts.
  const answered = new Set(stored.map(({ query }) => canonical(query)));
  if (!queries.every((query) => answered.has(canonical(query)))) return { needsFacts: queries };
  return {
    ...host,
    policy(cluster) {
      if (!unreachable.some((route) => route.cluster === cluster)) return host.policy?.(cluster);
      const policy = stored.find(({ query }) => query.cluster === cluster)?.policy;
      if (policy || !decrypts) return policy;
      const cause = `the worker of ${cluster} has not told its policy, so nothing is decrypted for it`;
      throw new WindlassError('PolicyDenied', `${cause}: upgrade that worker`);
    },
    facts: async (cluster, release) => {
      const found = stored.find(({ query }) => query.cluster === cluster);
      return (found && factsFrom(found, release)) ?? host.facts(cluster, release);
    },
  };
}

function queryFor(route: ClusterRoute, jobs: readonly Job[], decrypts: boolean): FactsQuery | undefined {
  const releases = jobs.flatMap((job) => {
    const { release, options, stack, targets, apps } = job;
    // A prune renders the charts outside the targets too, and a targeted chart may bring one about.
    const rendersCharts = options.prune || chartsOf(job).some(({ name }) => isTargeted(name, targets));
    if (!rendersCharts || stack?.clusters?.includes(route.cluster) === false) return [];
    const charts = chartsOf(job)
      .filter(({ name }) => appRunsIn(route.cluster, name, apps))
      .map(({ name, namespace = release.namespace }) => ({ name, namespace, adopting: options.adopt }));
    return charts.length > 0 ? { release, charts } : [];
  });
  if (decrypts) return { ...route, releases, decrypts };
  return releases.length > 0 ? { ...route, releases } : undefined;
}

function factsFrom(
  { query: { cluster }, apiVersions, resources, releases }: StoredFacts,
  release: Release,
): ClusterFacts | undefined {
  const own = releases.find((each) => sameValue(each.release, release));
  if (!own) return undefined;
  const of = (chart: string): ChartAnswers => own.charts.find(({ name }) => name === chart) as ChartAnswers;
  return {
    ...{ cluster, kubeVersion: own.kubeVersion, inventory: own.inventory },
    apiVersions: async () => apiVersions,
    discovery: {
      all: async () => resources,
      resource: async (apiVersion, kind) =>
        resources.find((each) => each.apiVersion === apiVersion && each.kind === kind),
    },
    hasChart: async ({ name }) => valueOf(of(name).hasChart),
    revisionOf: async ({ name }) => valueOf(of(name).revision),
    lastRender: async (name) => valueOf(of(name).lastRender),
    access: async () => {
      const message = `the chart uses "lookup", and the worker that renders for the other clusters cannot reach ${cluster}`;
      throw new WindlassError('PolicyDenied', `${message}: deploy them one at a time, with --context`);
    },
  };
}

function valueOf<T>(given: Answer<T>): T {
  if ('error' in given) throw new WindlassError(given.error.type, given.error.message, given.error.problems);
  return given.value;
}
