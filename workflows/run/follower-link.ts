import {
  ApplicationFailure,
  CancellationScope,
  defineSignal,
  getExternalWorkflowHandle,
  setHandler,
  TemporalFailure,
  workflowInfo,
} from '@temporalio/workflow';
import type { StatusCause } from '../../model/controller/status.js';
import type { Mandate } from '../../model/follow/mandate.js';
import { failureFor, FOLLOWER_MESSAGES, type RunProgress } from '../../model/follow/messages.js';
import type { Rendered } from '../../model/render/bundle.js';
import { RUN_MESSAGES } from '../../model/run/messages.js';
import type { RunStatus } from '../../model/run/status.js';
import type { ClusterRollout } from './rollout.js';

/** The phases in which a run has nothing under way, and those in which it watches what it has written. */
const HOLDS = ['approval', 'window', 'queue'];
const WATCHES = ['wait', 'soak', 'confirm'];

interface FollowedRun {
  releases: Rendered[];
  clusters: ClusterRollout[];
  status(): RunStatus;
  giveWay(rollout: ClusterRollout, by: string): void;
}

/** Tells a follower how its run stands. The run may outlast the follower's history, so its result would not do. */
export class FollowerLink {
  private readonly open: string[] = [];
  private hasWatched = false;
  private sequence = 0;
  private told = 'working running';

  constructor(
    private readonly follower: Mandate,
    private readonly run: FollowedRun,
  ) {
    if (workflowInfo().parent?.workflowId !== follower.id)
      throw ApplicationFailure.nonRetryable('follower: is set by followers only', 'InvalidInput');
    setHandler(defineSignal<[unknown]>(RUN_MESSAGES.giveWay), (by) => {
      if (this.isHeld) for (const rollout of run.clusters) run.giveWay(rollout, String(by));
    });
  }

  /** Whether the run can give way to a newer commit with nothing left half done or unwatched. */
  private get isHeld(): boolean {
    return this.open.length > 0 && this.open.every((kind) => HOLDS.includes(kind));
  }

  enter(kind: string): void {
    this.open.push(kind);
    this.hasWatched ||= WATCHES.includes(kind);
    const state = this.isHeld ? 'held' : this.hasWatched ? 'watching' : 'working';
    const news = `${state} ${this.isHeld ? kind : 'running'}`;
    if (news === this.told) return;
    this.told = news;
    void this.tell(state);
  }

  leave(kind: string): void {
    this.open.splice(this.open.indexOf(kind), 1);
  }

  async tell(state: RunProgress['state'], thrown?: StatusCause): Promise<void> {
    const status = this.run.status();
    const progress: RunProgress = {
      ...{ id: status.id, sequence: ++this.sequence, state, outcome: status.outcome },
      message: status.message,
      failure: state === 'ended' ? failureFor(status, thrown) : undefined,
      releases: this.run.releases.map(({ release, clusters }) => ({
        ...release,
        clusters: clusters.map(({ cluster }) => cluster),
      })),
    };
    const signal = () =>
      getExternalWorkflowHandle(this.follower.id).signal(FOLLOWER_MESSAGES.progress, progress);
    // A follower that has been terminated has nothing to learn.
    await CancellationScope.nonCancellable(signal).catch((error: unknown) => {
      if (!(error instanceof TemporalFailure)) throw error;
    });
  }
}
