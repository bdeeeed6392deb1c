import assert from 'node:assert/strict';
import type { Run } from '../../../client/index.js';
import { isOver, type Outcome, type RunStatus } from '../../../model/run/status.js';
import { eventually } from '../../support/eventually.js';
import { PATIENCE_MS, type World } from '../world/world.js';

/** The operation did not happen, or only in part, for a reason that Windlass documents. The message says which. */
export class Lost extends Error {}

/** What a plan gives up on: a cluster, a store or a worker that stays away. */
const OUTAGES = ['Unreachable', 'TimeoutFailure'];

/** One move of an actor. Only a loss of data while it lasts is an excuse for it. */
export class Operation {
  private readonly before: World['losses'];

  constructor(private readonly world: World) {
    this.before = { ...world.losses };
  }

  get storeWasEmptied(): boolean {
    return this.world.losses.store > this.before.store;
  }

  checkRemembered(): void {
    if (this.world.losses.temporal > this.before.temporal) throw new Lost("with Temporal's data");
  }

  /** Calls until there is an answer, as a caller does whose requests fail. */
  async insist<T>(call: () => Promise<T>): Promise<T> {
    const attempt = async () => {
      this.checkRemembered();
      return call();
    };
    const answer = await eventually(
      () =>
        attempt().catch((error: unknown) => {
          if (error instanceof Lost) return error;
          if (!(error instanceof assert.AssertionError)) this.world.shown(error);
          throw error;
        }),
      PATIENCE_MS,
    );
    if (answer instanceof Lost) throw answer;
    return answer;
  }

  /** Waits for a run to end, and judges how it has. */
  async conclude(move: string, run: Run, ...expected: Outcome[]): Promise<RunStatus> {
    return this.judge(move, await this.ended(run), ...expected);
  }

  ended(run: Run): Promise<RunStatus> {
    return this.insist(async () => {
      await run.result().catch(this.world.shown);
      const last = await run.status();
      assert.ok(isOver(last), `${run.id} does not end: ${last.message}`);
      this.world.shown(await run.details(last));
      return last;
    });
  }

  judge(move: string, status: RunStatus, ...expected: Outcome[]): RunStatus {
    const { id, outcome, failures, wrote } = status;
    if (expected.includes(outcome)) {
      this.world.outcomes.add(`${move}: ${outcome}`);
      return status;
    }
    this.world.shown(status);
    if (this.storeWasEmptied && failures.some(({ reason }) => reason === 'Unreadable'))
      throw new Lost('with the store');
    const gaveUp = outcome === 'failed' && !wrote && failures.every(({ reason }) => OUTAGES.includes(reason));
    assert.ok(gaveUp, `${move} ${id} ended so: ${JSON.stringify(status, null, 1)}`);
    assert.ok(!this.world.witness.written.has(id), `${id} says that it wrote nothing`);
    throw new Lost('to an outage, before writing');
  }
}
