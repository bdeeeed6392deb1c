import assert from 'node:assert/strict';
import { resourceRef } from '../../../model/controller/kind.js';
import { CHILDREN } from '../../../model/registry/objects.js';
import { REGISTRY as KIND } from '../../../model/registry/resource.js';
import { at } from '../../../model/kubernetes/object.js';
import { namespace } from '../../support/objects.js';
import type { Dice } from '../dice.js';
import type { World } from '../world/world.js';
import type { Actor } from './actor.js';
import type { Operation } from './operation.js';

const REGISTRY = { namespace: 'registries', name: 'catalog' };
const RESOURCE = resourceRef(KIND, REGISTRY);

/** Creates, changes and deletes an MCP registry, with the client and as a resource in turn. */
export class RegistryActor implements Actor {
  readonly early = true;
  /** Two deletions: one by each. */
  readonly owed = ['client', 'resource'];
  private by: 'client' | 'resource' = 'client';
  private count = 0;
  private deleting = false;
  /** What its server should be configured with, if it should exist. */
  private configYAML?: string;

  constructor(
    private readonly world: World,
    private readonly dice: Dice,
  ) {}

  act(operation: Operation): Promise<void> {
    const deletes = this.configYAML && (this.owed.length > 0 || this.dice.below(3) === 0);
    return deletes ? this.delete(operation) : this.apply(operation);
  }

  /** The deletion of a resource cannot be undone, and goes on by itself. */
  recover(operation: Operation): Promise<void> {
    return this.deleting && this.by === 'resource' ? this.delete(operation) : this.apply(operation);
  }

  private async delete(operation: Operation): Promise<void> {
    const { client, clusters, outcomes } = this.world;
    [this.configYAML, this.deleting] = [undefined, true];
    if (this.by === 'client') await operation.insist(() => client.registries.delete(REGISTRY));
    else await clusters[0].delete(RESOURCE);
    await operation.insist(async () =>
      assert.equal((await clusters[0].get(RESOURCE)) ?? (await client.registries.get(REGISTRY)), undefined),
    );
    operation.checkRemembered();
    outcomes.add(`registry by ${this.by}: delete`);
    [this.by, this.deleting] = [this.by === 'client' ? 'resource' : 'client', false];
    this.owed.shift();
  }

  private async apply(operation: Operation): Promise<void> {
    this.deleting = false;
    const { client, clusters, outcomes, shown } = this.world;
    if (this.count === 0) await clusters[0].apply(namespace(REGISTRY.namespace));
    const spec = { configYAML: (this.configYAML = `edition: ${++this.count}`) };
    if (this.by === 'client') await operation.insist(() => client.registries.apply({ ...REGISTRY, spec }));
    else await clusters[0].apply({ ...RESOURCE, spec });
    // The client is not told which generation its spec became, so the status of an earlier one may still show.
    await operation.insist(async () => {
      await this.check();
      const status = await client.registries.get(REGISTRY);
      assert.equal(status?.phase, 'Ready', JSON.stringify(status));
      shown(status);
      if (this.by === 'resource')
        assert.equal(at(await clusters[0].get(RESOURCE), 'status', 'phase'), 'Ready');
    });
    outcomes.add(`registry by ${this.by}: apply`);
  }

  async check(): Promise<void> {
    const lists = Object.entries(CHILDREN).map(([kind, apiVersion]) =>
      this.world.clusters[0].list({ apiVersion, kind, namespace: REGISTRY.namespace }),
    );
    const live = (await Promise.all(lists))
      .flat()
      .filter(({ metadata }) => metadata.name.startsWith(REGISTRY.name));
    assert.deepEqual(
      { kinds: live.map(({ kind }) => kind), configYAML: at(live[0], 'data', 'config.yaml') },
      { kinds: this.configYAML ? Object.keys(CHILDREN) : [], configYAML: this.configYAML },
    );
  }
}
