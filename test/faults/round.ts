import type { Actor } from './actors/actor.js';
import { Lost, Operation } from './actors/operation.js';
import { checkKeyspaces, checkNothingIsOpen, checkWorkersLive } from './checks/rest.js';
import { Dice } from './dice.js';
import { type FaultKind, LANES, ROUND, UPGRADE } from './faults/faults.js';
import { Tally } from './tally.js';
import type { World } from './world/world.js';

/** The pauses of each lane add up to about this, so that its faults are spread over the round. */
const SPREAD_MS = 20_000;

export class Rounds {
  readonly struck = new Tally();
  private raging = false;

  constructor(
    private readonly world: World,
    private readonly actors: Actor[],
    private readonly dice: Dice,
  ) {}

  /** Keeps every actor busy while up to `most` faults strike, lets all come to rest, and checks the guarantees. */
  async play(most: number): Promise<void> {
    const { world, actors, dice } = this;
    const opening = this.struck.total === 0 ? [UPGRADE] : [];
    const faults = dice.shuffled(ROUND).slice(0, most - opening.length);
    this.raging = true;
    const upgraded = Promise.all(opening.map((fault) => this.strike(fault, new Dice(fault.name))));
    await Promise.all([
      upgraded.then(() => this.storm(faults)),
      ...actors.map((actor) => (actor.early ? this.work(actor) : upgraded.then(() => this.work(actor)))),
    ]);

    await checkWorkersLive(world);
    await checkNothingIsOpen(world);
    for (const actor of actors) await actor.check();
    await checkKeyspaces(
      world,
      actors.flatMap(({ tenants = [] }) => tenants),
    );
    world.witness.check();
    for (const proxy of [...world.posts, world.laptop].flatMap(({ proxies }) => proxies))
      proxy.requests.length = 0;
  }

  private async storm(faults: FaultKind[]): Promise<void> {
    const lanes = LANES.map(async (lane) => {
      const dice = new Dice(String(this.dice.below(2 ** 32)));
      const own = faults.filter((fault) => fault.lane === lane);
      for (const fault of own) {
        await dice.pause(Math.ceil((2 * SPREAD_MS) / (own.length + 1)));
        await this.strike(fault, dice);
      }
    });
    await Promise.all(lanes);
    this.raging = false;
    await Promise.all([this.world.stalled, ...this.world.posts.map(({ recovered }) => recovered)]);
  }

  private async strike({ name, strike }: FaultKind, dice: Dice): Promise<void> {
    await strike(this.world, dice);
    console.log(`${new Date().toISOString()}  ${name}`);
    this.struck.add(name);
  }

  /**
   * One operation begins as the last ends, so that no loss of data goes unnoticed. However slow the machine, the
   * actor gets one move through, and all that it owes.
   */
  private async work(actor: Actor): Promise<void> {
    const { world } = this;
    for (let lost = false, moved = false; this.raging || lost || !moved || actor.owed?.length;) {
      const operation = new Operation(world);
      try {
        await (lost ? actor.recover(operation) : actor.act(operation));
        operation.checkRemembered();
        await actor.check();
        operation.checkRemembered();
        [moved, lost] = [moved || !lost, false];
      } catch (error) {
        if (!(error instanceof Lost)) throw error;
        world.outcomes.add(`lost ${error.message}`);
        lost = true;
      }
      world.witness.check();
    }
  }
}
