import { type ApprovalSettings, requestedRule } from '../approval/stored.js';
import { ownValue } from '../data/keyed.js';
import { invalidInput } from '../failure.js';
import type { Release } from '../release/release.js';
import { type DeployInput, type RolloutOptions, settleOptions, stage, type Stage } from '../run/request.js';
import { didYouMean, listed } from '../text/words.js';
import type { Declarations } from './declarations.js';
import type { ClusterWithValues, Layer, Project, ProjectEnvironment } from './project.js';

/** A project as one of its environments sees it. */
export interface Chosen {
  project: Project;
  name?: string;
  environment?: ProjectEnvironment;
  /** The project, then the environment. */
  layers: Layer[];
}

/** The name may be left out where there is no choice. */
export function chooseEnvironment(project: Project, wanted: string | undefined, file: string): Chosen {
  const known = Object.keys(project.environments);
  const name = wanted ?? (known.length === 1 ? known[0] : undefined);
  if (name === undefined && known.length === 0) return { project, layers: [project] };
  if (name === undefined) {
    const fix = `name one of: ${listed(known, 30)}`;
    throw invalidInput({ place: file, cause: 'has several environments', fix });
  }
  const environment = ownValue(project.environments, name);
  if (environment) return { project, name, environment, layers: [project, environment] };
  throw invalidInput({
    place: file,
    cause: `has no environment "${name}"; it has: ${listed(known, 30) || 'none'}`,
    fix: didYouMean(name, known, 'add it under "environments"'),
  });
}

/** Where a release goes, and how. Without `stages`, it goes to the worker's default cluster. */
export interface Destination {
  release: Release;
  stages?: Stage[];
  options: RolloutOptions;
}

export type Overrides = Omit<DeployInput, 'source'>;

/** The request overrides the environment, which overrides the project. To their approval rules it only adds. */
export function destinationOf(chosen: Chosen, request: Overrides): Destination {
  const { project, environment, layers } = chosen;
  if (request.cluster && request.stages) {
    throw invalidInput({ place: 'stages', cause: 'give either "cluster" or "stages"' });
  }
  const { stages: declared, approval } = approvalSettingsOf(chosen);
  const namespace = request.namespace ?? environment?.namespace ?? project.namespace ?? 'default';
  return {
    release: { name: request.name ?? project.name, namespace },
    stages: request.stages ?? (request.cluster ? [stageOf(request.cluster, declared)] : declared),
    options: settleOptions(...layers, request, { approval: requestedRule(approval, request.approval) }),
  };
}

export function approvalSettingsOf({ environment, layers }: Chosen): ApprovalSettings {
  return { approval: settleOptions(...layers).approval, stages: declaredStages(environment) };
}

/** With the clusters' names alone: stages reach history, and a cluster's values must not. */
export function declaredStages(environment: ProjectEnvironment | undefined): Stage[] | undefined {
  if (!environment?.stages) return environment?.cluster ? [stageOf(environment.cluster)] : undefined;
  return environment.stages.map((each) => ({
    ...each,
    clusters: each.clusters.map((cluster) => (typeof cluster === 'string' ? cluster : cluster.name)),
  }));
}

export function clustersWithValues(environment: ProjectEnvironment | undefined): ClusterWithValues[] {
  const all = environment?.stages?.flatMap(({ clusters }) => clusters) ?? [];
  return all.filter((cluster) => typeof cluster !== 'string');
}

/** A stage of one cluster. Picking a cluster out of a declared stage keeps that stage's approval. */
export function stageOf(cluster: string, declared: readonly Stage[] = []): Stage {
  return stage.parse({ ...declared.find(({ clusters }) => clusters.includes(cluster)), clusters: [cluster] });
}

/** An environment's declarations add to the project's. */
export function declarationsOf(layers: readonly Declarations[]): Declarations {
  const platform = layers.findLast((layer) => layer.preflight.platform)?.preflight.platform;
  const secrets = layers.flatMap((layer) => layer.secrets);
  const healthCheckExprs = layers.flatMap((layer) => layer.healthCheckExprs ?? []);
  return {
    ...(healthCheckExprs.length > 0 && { healthCheckExprs }),
    secrets: [...new Map(secrets.map((secret) => [`${secret.namespace}/${secret.name}`, secret])).values()],
    preflight: {
      waivers: layers.flatMap((layer) => layer.preflight.waivers),
      controllerKinds: layers.flatMap((layer) => layer.preflight.controllerKinds),
      skipImages: layers.flatMap((layer) => layer.preflight.skipImages),
      checkLocalImages: layers.some((layer) => layer.preflight.checkLocalImages),
      ...(platform && { platform }),
    },
    wait: {
      skip: layers.flatMap((layer) => layer.wait.skip),
      conditions: Object.fromEntries(layers.flatMap((layer) => Object.entries(layer.wait.conditions))),
      jobs: layers.flatMap((layer) => layer.wait.jobs),
    },
  };
}
