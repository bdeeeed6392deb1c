import type { Grant } from '../../model/approval/tally.js';
import type { PlanSummary, StepResult } from '../../model/plan/plan.js';
import type { Rendered, RenderedCluster } from '../../model/render/bundle.js';
import type { ArtifactRef } from '../../model/run/artifact.js';
import type { Stage } from '../../model/run/request.js';
import type { ClusterStatus } from '../../model/run/status.js';
import type { Placement } from '../profiles.js';

/** Up to this many objects, planning takes so little time that it runs as a local activity. */
const SMALL = 64;

/** One stage: the clusters that are written together, between its gates. In a stack, each with all its releases. */
export interface StageRollout {
  operation: Rendered['operation'];
  settings: Stage;
  /** Only a deploy is verified: what a rollback or a repair applies has run before. */
  verifies: boolean;
  clusters: ClusterRollout[];
  /** Those of the stage before. */
  previous: ClusterRollout[];
}

/** One release in one cluster, as far as a run has got with it. */
export class ClusterRollout {
  outcome: ClusterStatus['outcome'] = 'not-started';
  revision?: number;
  /** Whether the run has begun to change the release's objects here, however that ended. */
  wrote = false;
  plan?: PlanSummary;
  /** Where the request names a `reviewedPlan`: this cluster's part of it, or null if the run began with another plan. */
  reviewed?: string | null;
  /** The approval that was given before the first stage: for which plan, and whether it met the stage's rules too. */
  approved?: { digest: string; withStage: boolean; grant?: Grant };
  /** The approval that was given just before its stage. */
  stageGrant?: Grant;
  /** Set when its last try to begin met a closed window: when that opens. */
  heldUntil?: string;
  /** The newer run that has taken this one's place here. */
  supersededBy?: string;
  /** How this run's revision can be taken back: to which revision, and on which approval. */
  rollback?: { to: number; grant?: Grant };
  /** The rollouts in this cluster that come first, and how many of them had written when it was planned. */
  needs: ClusterRollout[] = [];
  plannedAfter = 0;
  readonly results: StepResult[] = [];

  constructor(
    readonly release: Rendered,
    public rendered: RenderedCluster,
  ) {}

  get cluster(): string {
    return this.rendered.cluster;
  }

  /** Its name among the releases of a stack. */
  get member(): string | undefined {
    return this.release.stack && this.release.release.name;
  }

  get stage(): Stage | undefined {
    return this.release.stages.find(({ clusters }) => clusters.includes(this.cluster));
  }

  get placement(): Placement {
    return { taskQueue: this.rendered.taskQueue };
  }

  /** For work that writes nothing, and whose time grows with the size of the release. */
  get localIfSmall(): Placement {
    const { objects, bundle } = this.rendered;
    return { ...this.placement, quick: objects <= SMALL && bundle.bytes <= SMALL * 4096 };
  }

  get planned(): PlanSummary {
    if (!this.plan) throw new Error(`cluster ${this.cluster} has no plan yet`);
    return this.plan;
  }

  /** What the writers check, and the revision records: the stage's approvals, beside those of the whole rollout. */
  get grant(): Grant | undefined {
    const [whole, stage] = [this.approved?.grant, this.stageGrant];
    if (!whole || !stage) return stage ?? whole;
    return {
      digests: stage.digests,
      rolloutDigests: whole.digests,
      approvals: [...whole.approvals, ...stage.approvals],
    };
  }

  get reports(): ArtifactRef[] {
    return [this.plan, ...this.results].flatMap((result) => result?.report ?? []);
  }
}

export const isGood = ({ outcome }: ClusterRollout): boolean =>
  outcome === 'succeeded' || outcome === 'unchanged';
export const isPending = ({ outcome }: ClusterRollout): boolean => outcome === 'not-started';

/** Each release comes after its needs. */
export function rolloutsOf(releases: readonly Rendered[]): ClusterRollout[] {
  const all = releases.flatMap((release) =>
    release.clusters.map((each) => new ClusterRollout(release, each)),
  );
  for (const rollout of all) {
    const { needs = [] } = rollout.release;
    rollout.needs = all.filter(
      ({ cluster, member = '' }) => cluster === rollout.cluster && needs.includes(member),
    );
  }
  return all.filter(({ stage }) => stage);
}

/** The releases of a stack share their stages. */
export function stagesOf({ operation, stages }: Rendered, all: readonly ClusterRollout[]): StageRollout[] {
  const clustersOf = (stage?: Stage): ClusterRollout[] =>
    all.filter(({ cluster }) => stage?.clusters.includes(cluster));
  return stages.map((settings, index) => ({
    operation,
    settings,
    verifies: operation === 'deploy' && settings.verify !== undefined,
    clusters: clustersOf(settings),
    previous: clustersOf(stages[index - 1]),
  }));
}
