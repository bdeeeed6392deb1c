import type { ApprovalSettings } from '../approval/stored.js';
import { mapValues } from '../data/keyed.js';
import { invalidInput, parseInput } from '../failure.js';
import { digestsByName, type ImageRules, imageTag } from '../images/own-images.js';
import type { Fields } from '../kubernetes/object.js';
import type { Declarations } from '../project/declarations.js';
import {
  approvalSettingsOf,
  type Chosen,
  declarationsOf,
  declaredStages,
  type Destination,
  destinationOf,
  type Overrides,
} from '../project/environment.js';
import { type ProjectSource, runsPrograms } from '../project/source.js';
import type { Release } from '../release/release.js';
import type { StackMark } from './bundle.js';
import { listed } from '../text/words.js';
import type { InputFile, Skipped } from './inputs.js';
import type { Apps } from './route.js';
import { type Assignment, mergeValues } from './values.js';

const SHORT_COMMIT = 7;

/** Everything about a render that the project, the environment and the request settle between them. */
export interface Job extends Destination {
  /** False where the namespace is only the default. */
  namespaceGiven: boolean;
  /** Whether `options.prune` is more than the default. */
  pruneGiven: boolean;
  environment?: string;
  promoteFrom?: string;
  sources: ProjectSource[];
  /** Whether each chart takes its values from under its name, as in a project, or takes them all. */
  valuesByChart: boolean;
  /** Set for a template, whose plain manifests and kustomizations take values as `${tenant.name}`. */
  placeholders?: boolean;
  /** Before `--set`, which also reaches into a chart's own lists, and so is applied last. */
  values: Fields;
  /** What `values` was merged from, weakest first. */
  valueLayers: Fields[];
  assignments: Assignment[];
  images: ImageRules;
  resolveDigests: boolean;
  apps: Apps;
  /** The environment's clusters, of which the request may pick only some. */
  declaredClusters: string[];
  /** Left out where there is no project file. */
  projectApproval?: ApprovalSettings[];
  stack?: StackPlace;
  targets?: string[];
  declarations: Declarations;
  provenance: Record<string, string>;
  /** The files that `values` came from. */
  valuesFiles: InputFile[];
  /** The caller's files that SOPS has encrypted. The project's are in the tree. */
  encryptedValues: { shown: string; text: string }[];
  /** What stands in place of these fields for a cluster that has values of its own. */
  byCluster: Record<string, Pick<Job, 'values' | 'valueLayers' | 'valuesFiles'>>;
  skipped: Skipped[];
}

/** A release's place in its stack. */
interface StackPlace extends Pick<StackMark, 'release' | 'id'> {
  members: Release[];
  needs: string[];
  /** Set where it goes to only some of the stack's. */
  clusters?: string[];
}

export interface GivenValues extends Pick<Job, 'valuesFiles'> {
  /** The values of each layer of the project, then of the caller's files. */
  values: Fields[];
}

export interface Given extends GivenValues, Pick<Job, 'assignments' | 'skipped'> {
  request: Overrides;
  byCluster?: Record<string, GivenValues>;
  encryptedValues?: Job['encryptedValues'];
  commit?: string;
  dirty?: boolean;
  isProject: boolean;
}

export function settleJob(chosen: Chosen, { request, commit, dirty, ...given }: Given): Job {
  const { layers } = chosen;
  const asked = [...layers, request];
  const tag = parseInput(
    imageTag.optional(),
    asked.findLast((layer) => layer.imageTag)?.imageTag,
    'imageTag',
  );
  const settled = ({ values, valuesFiles }: GivenValues): Job['byCluster'][string] => ({
    values: mergeValues(...values, request.values),
    valueLayers: [...values, request.values ?? {}],
    valuesFiles,
  });
  const job: Job = {
    ...destinationOf(chosen, request),
    namespaceGiven: asked.some((layer) => layer.namespace),
    pruneGiven: asked.some((layer) => layer.prune !== undefined),
    environment: chosen.name ?? request.environment,
    promoteFrom: chosen.environment?.promoteFrom,
    sources: layers.flatMap((layer) => layer.sources),
    valuesByChart: given.isProject,
    ...settled(given),
    byCluster: mapValues(given.byCluster ?? {}, settled),
    encryptedValues: given.encryptedValues ?? [],
    skipped: given.skipped,
    assignments: given.assignments,
    images: {
      own: Object.fromEntries(layers.flatMap((layer) => Object.entries(layer.images))),
      tag: tag ?? commit?.slice(0, SHORT_COMMIT),
      tagIsCommit: tag === undefined && commit !== undefined,
      digests: request.imageDigests ?? {},
    },
    resolveDigests: asked.findLast((layer) => layer.resolveDigests !== undefined)?.resolveDigests ?? false,
    apps: Object.fromEntries(layers.flatMap((layer) => Object.entries(layer.apps))),
    declaredClusters: declaredStages(chosen.environment)?.flatMap(({ clusters }) => clusters) ?? [],
    projectApproval: given.isProject ? [approvalSettingsOf(chosen)] : undefined,
    targets: request.targets && [...new Set(request.targets)],
    declarations: declarationsOf(layers),
    provenance: {
      ...(commit && { commit }),
      ...(dirty && { dirty: 'true' }),
      ...(chosen.name && { environment: chosen.name }),
    },
  };
  if (!runsPrograms(job)) checkImageFlags(job.images, request);
  return job;
}

/** A tag or a digest that reaches no image would leave the old one running, in a deploy that reports success. */
export function checkImageFlags(images: ImageRules, request: Overrides): void {
  const known = Object.keys(images.own);
  const fix = 'declare the image under "images" in windlass.yaml';
  const problems = Object.keys(digestsByName(images))
    .filter((name) => !known.includes(name))
    .map((name) => ({
      place: `--image-digest ${name}`,
      cause: `no such image; the project declares: ${listed(known) || 'none'}`,
      fix,
    }));
  if (request.imageTag && known.length === 0)
    problems.push({ place: '--image-tag', cause: 'no image is declared to take it', fix });
  if (problems.length > 0) throw invalidInput(...problems);
}
