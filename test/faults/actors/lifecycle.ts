import assert from 'node:assert/strict';
import type { Dice } from '../dice.js';
import type { World } from '../world/world.js';
import type { Actor } from './actor.js';
import { byClient, byFeed, type Channel } from './channels.js';
import type { Operation } from './operation.js';
import { ResourceTenant } from './resource-tenant.js';
import { Tenant } from './tenant.js';

/** Each begins with a tenant that runs. */
const STORIES = {
  scaling: ['apply'],
  drift: ['drift'],
  audit: ['audit'],
  suspension: ['suspend', 'resume'],
  restoration: ['delete', 'restore'],
  removal: ['delete', 'remove'],
} as const;
type Story = keyof typeof STORIES;

interface Owner {
  name: string;
  /** By name. They take turns, and each must get a move through. Without any, the tenants have resources. */
  channels?: Record<string, Channel>;
  /** The stories that it must get through, before it picks among these and the `others`. */
  first: Story[];
  others: Story[];
}

/** It asks nothing that the last release lacks. */
export const client: Owner = {
  name: 'client',
  channels: { client: byClient },
  first: ['drift'],
  others: ['scaling', 'restoration', 'removal'],
};

export const events = ({ sources: { feeds } }: World, dice: Dice): Owner => ({
  name: 'events',
  channels: Object.fromEntries(dice.shuffled(Object.keys(feeds)).map((name) => [name, byFeed(name)])),
  first: ['suspension'],
  others: ['scaling', 'audit', 'restoration', 'removal'],
});

export const resource: Owner = {
  name: 'resource',
  first: ['audit', 'removal'],
  others: ['scaling', 'suspension', 'drift'],
};

/** Takes one tenant after another through its life. */
export class LifecycleActor implements Actor {
  readonly early: boolean;
  /** The last is the current one. */
  readonly tenants: Tenant[] = [];
  readonly owed: Story[];
  /** What is left of the story under way. */
  private moves: (typeof STORIES)[Story][number][] = [];
  private made = 0;

  constructor(
    private readonly world: World,
    private readonly dice: Dice,
    private readonly owner: Owner,
  ) {
    this.early = owner === client;
    this.owed = [...owner.first];
  }

  async act(operation: Operation): Promise<void> {
    const { name, first, others } = this.owner;
    const isNew = (this.tenants.at(-1)?.phase ?? 'Deleted') === 'Deleted';
    const channels = Object.entries(this.owner.channels ?? {});
    const [via, channel] = channels[this.made % channels.length] ?? [name];
    if (isNew)
      this.tenants.push(
        new (channel ? Tenant : ResourceTenant)(this.world, `${name}-${this.tenants.length + 1}`, 'pool'),
      );
    else if (this.moves.length === 0)
      this.moves = [...STORIES[this.owed[0] ?? this.dice.pick([...first, ...others])]];

    const [tenant, move = 'apply'] = [this.tenants.at(-1)!, this.moves[0]];
    tenant.channel = channel;
    await tenant[move](operation);
    await this.settled(operation, tenant);
    this.made++;
    this.world.outcomes.add(`tenant by ${via}: ${move}`);
    if (this.moves.shift() && this.moves.length === 0) this.owed.shift();
    if (this.owed.length === 0 && this.made < channels.length) this.owed.push('scaling');
  }

  async recover(operation: Operation): Promise<void> {
    const tenant = this.tenants.at(-1)!;
    await tenant.recover(operation);
    await this.settled(operation, tenant);
    // Only a resource stays in its grace, and its removal is then still to come.
    this.moves = tenant.phase === 'PendingDelete' ? ['remove'] : [];
    if (tenant.audited) await tenant.audit(operation);
  }

  async check(): Promise<void> {
    for (const tenant of this.tenants) await tenant.check();
  }

  private async settled(operation: Operation, tenant: Tenant): Promise<void> {
    await tenant.settled(operation);
    const { address, phase, keyspace } = tenant;
    // The last release's workers have no mirror here, and no workflow is left to repeat a last row that was lost.
    if (this.early || phase === 'Deleted') return;
    await operation.insist(async () =>
      assert.deepEqual(await this.world.sources.mirrored(address.name), [{ phase, keyspace }]),
    );
  }
}
