import { isCancellation, uuid4 } from '@temporalio/workflow';
import type { FollowerTraits } from '../../activities/follow/settings.js';
import type { ResourceName } from '../../model/controller/kind.js';
import { type ChatReport, type CommitReport, describeOutcome } from '../../model/follow/reports.js';
import { type Follower, type FollowerRun, type FollowerState, landed } from '../../model/follow/state.js';
import { shortCommit } from '../../model/follow/status.js';
import { causeOf } from '../boundary.js';
import type { Controller } from '../controller/controller.js';
import type { PendingWrites, WriteQueue } from '../controller/write-queue.js';
import { activities } from '../profiles.js';

export type FollowerReport = { commitStatus: CommitReport } | { slack: ChatReport };

/** Tells the git host and the chat in the background. The statuses of one commit go in order, and only its last matters. */
export class Reports {
  private readonly queue: WriteQueue<FollowerReport>;

  constructor(
    private readonly controller: Controller<FollowerTraits>,
    private readonly name: ResourceName,
    private readonly state: FollowerState,
    carried?: PendingWrites<FollowerReport>,
  ) {
    this.queue = controller.writeQueue({ write: (report) => this.send(report) }, carried);
  }

  ofRun(follower: Follower, run: FollowerRun): void {
    const { id, commit, outcome } = run;
    // The tries during an outage are told only by how it begins and ends.
    if (follower.outage && outcome === 'running' && run.sequence === 0) return;
    this.ofCommit(follower, run, commit);
    this.ofTwin(follower, run);
    if (['running', 'unchanged', 'superseded'].includes(outcome)) return;
    const what = commit ? `commit ${shortCommit(commit)}` : 'drift';
    const words = commit || outcome !== 'succeeded' ? describeOutcome(outcome) : 'Repaired';
    this.say(
      `${what}: ${words}${run.failure?.next === 'retry' ? ', and will be tried again' : ''} (run ${id})`,
      id,
    );
  }

  /** A commit with the same source shares a failure. After a success it gets a run of its own. */
  ofTwin(follower: Follower, run: FollowerRun): void {
    if (run.state === 'ended' && !landed(run)) this.ofCommit(follower, run, run.twin);
  }

  say(words: string, run?: string): void {
    const { cluster, reports } = this.controller.settings;
    const text = `${this.name.namespace}/${this.name.name} in ${cluster}, ${words}`;
    if (reports.slack) this.queue.put(uuid4(), { slack: { text, run } });
  }

  close(): PendingWrites<FollowerReport> {
    return this.queue.close();
  }

  private ofCommit({ spec }: Follower, { id, outcome }: FollowerRun, commit?: string): void {
    const { cluster, reports } = this.controller.settings;
    if (!commit || !spec || !reports.commitStatus) return;
    const context = `windlass/${cluster}/${this.name.namespace}/${this.name.name}`.slice(-255);
    this.queue.put(commit, { commitStatus: { url: spec.git.url, commit, outcome, context, run: id } });
  }

  /** A report that cannot be delivered is dropped, and shows as a condition. */
  private async send(report: FollowerReport): Promise<void> {
    const [to, sent] =
      'slack' in report
        ? ['slack', activities('courtesy', 'Tell the chat').reportToSlack(report.slack)]
        : [
            'commitStatus',
            activities('courtesy', "Set the commit's status").reportCommitStatus(report.commitStatus),
          ];
    const lost = await sent.then(
      () => undefined,
      (error: unknown) => (isCancellation(error) ? Promise.reject(error) : causeOf(error)),
    );
    const { follower } = this.state;
    if (!follower || (!lost && !follower.unreported?.[to])) return;
    const { [to]: _, ...others } = follower.unreported ?? {};
    follower.unreported = lost ? { ...others, [to]: lost } : others;
    this.controller.requeue();
  }
}
