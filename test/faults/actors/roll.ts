import assert from 'node:assert/strict';
import { isRollOver } from '../../../model/roll/status.js';
import { writeTemplate } from '../world/pools.js';
import type { World } from '../world/world.js';
import type { Actor } from './actor.js';
import { Lost, type Operation } from './operation.js';
import { Tenant } from './tenant.js';

/** Changes the template of a pool of two tenants, and rolls it to one and then the other. Every other roll is undone. */
export class RollActor implements Actor {
  readonly tenants: Tenant[];
  readonly owed = ['undo'];
  private count = 0;

  constructor(private readonly world: World) {
    this.tenants = ['fleet-1', 'fleet-2'].map((name) => new Tenant(world, name, 'fleet'));
  }

  async act(operation: Operation): Promise<void> {
    if (this.tenants[0].phase === 'Pending') await this.recover(operation);
    const { client, templates } = this.world;
    const [before, edition] = [this.tenants[0].edition, String(++this.count)];
    writeTemplate(templates, 'fleet', edition);
    const id = `roll.${edition}`;
    await operation.insist(() =>
      client.rolls.start({ id, pool: 'fleet', sample: 1, steps: [{ count: 1 }, {}] }),
    );
    assert.deepEqual((await this.follow(operation, 'roll', id, edition)).counts, { upgraded: 2 });
    if (this.owed.length === 0 && this.count % 2 === 0) return;

    await this.check();
    await operation.insist(() => client.rolls.undo(id));
    await this.follow(operation, 'undo of a roll', `${id}:undo`, before);
    this.owed.pop();
  }

  private async follow(operation: Operation, move: string, id: string, edition: string) {
    const { client, outcomes, shown } = this.world;
    for (const tenant of this.tenants) tenant.edition = edition;
    const status = await operation.insist(async () => {
      const now = await client.rolls.get(id);
      assert.ok(isRollOver(now), `${id} does not end: ${JSON.stringify(now)}`);
      return now;
    });
    shown(status);
    operation.checkRemembered();
    if (status.outcome !== 'succeeded' && operation.storeWasEmptied) throw new Lost('with the store');
    assert.equal(status.outcome, 'succeeded', JSON.stringify(status));
    outcomes.add(`${move}: succeeded`);
    return status;
  }

  async recover(operation: Operation): Promise<void> {
    for (const tenant of this.tenants) await tenant.apply(operation);
    for (const tenant of this.tenants) {
      tenant.edition = String(this.count);
      await operation.insist(() => this.world.client.tenants.reconcile({ ...tenant.address, force: true }));
      await tenant.settled(operation);
    }
  }

  async check(): Promise<void> {
    for (const tenant of this.tenants) await tenant.check();
  }
}
