import assert from 'node:assert/strict';
import { at, refTo } from '../../../model/kubernetes/object.js';
import { TENANT_LABELS } from '../../../model/tenant/kind.js';
import type { TenantStatus } from '../../../model/tenant/status.js';
import { configMap } from '../../support/objects.js';
import { SECRET } from '../checks/secrets.js';
import { CLAIM } from '../checks/witness.js';
import { KEYSPACES, type Pool } from '../world/pools.js';
import type { World } from '../world/world.js';
import type { Channel, TenantEvent } from './channels.js';
import type { Operation } from './operation.js';

/** One tenant, as the service that owns it sees it. */
export class Tenant {
  /** Where its last message should take it. */
  phase: TenantStatus['phase'] = 'Pending';
  keyspace?: string;
  /** That of its pool's template. */
  edition = '0';
  readonly address: { namespace: string; name: string };
  private replicas = 0;
  private generation = 0;

  constructor(
    private readonly world: World,
    name: string,
    private readonly pool: Pool,
    private readonly channel: Channel,
  ) {
    this.address = { namespace: 'default', name };
  }

  /** Creates it, or changes its size. One keyspace more for each tenant, so that those which start together compete. */
  async apply(operation: Operation): Promise<void> {
    const { name } = this.address;
    const free = { namespace: KEYSPACES, labels: { [TENANT_LABELS.keyspace]: 'free' } };
    if (this.generation === 0)
      await this.world.clusters[0].apply(
        configMap(name, { id: `id-${name}`, token: `${SECRET}-${name}` }, free),
      );
    this.replicas = (this.replicas % 3) + 1;
    const spec = { poolSelector: this.pool, replicas: this.replicas };
    await this.send(operation, { type: 'apply', spec }, 'Running');
  }

  delete(operation: Operation): Promise<void> {
    return this.send(operation, { type: 'delete' }, 'PendingDelete');
  }

  restore(operation: Operation): Promise<void> {
    return this.send(operation, { type: 'restore' }, 'Running');
  }

  remove(operation: Operation): Promise<void> {
    this.world.witness.givenUp.add(`${this.pool}/${this.address.name}`);
    return this.send(operation, { type: 'delete', force: true }, 'Deleted');
  }

  /** Waits until it has acted on its last message. */
  async settled(operation: Operation): Promise<void> {
    const { address, phase, generation, world } = this;
    const status = await operation.insist(async () => {
      const now = await world.client.tenants.get(address);
      // A tenant is also settled while it waits to try again, and it enters PendingDelete before it has been scaled to zero.
      const isDone = phase === 'Running' ? now.replicas === this.replicas : now.reason === 'GracePeriod';
      const there =
        now.phase === phase &&
        (phase === 'Deleted' || (now.settled && isDone && now.generation >= generation));
      assert.ok(there, `${address.name} is not ${phase} at generation ${generation}: ${JSON.stringify(now)}`);
      return now;
    });
    world.shown(status);
    this.keyspace ??= status.keyspace;
    assert.equal(status.keyspace ?? this.keyspace, this.keyspace, `${address.name} has changed its keyspace`);
  }

  async check(): Promise<void> {
    const { address, phase, keyspace, edition } = this;
    const get = (apiVersion: string, kind: string) =>
      this.world.clusters[0].get(refTo(apiVersion, kind, address.name, this.pool));
    const claim = await get(CLAIM.apiVersion, CLAIM.kind);
    const found = {
      replicas: at(await get('apps/v1', 'Deployment'), 'spec', 'replicas'),
      settings: at(await get('v1', 'ConfigMap'), 'data'),
      hasClaim: claim !== undefined && !claim.metadata.deletionTimestamp,
    };
    const wanted =
      phase === 'Deleted'
        ? { replicas: undefined, settings: undefined, hasClaim: false }
        : {
            replicas: phase === 'Running' ? this.replicas : 0,
            settings: { keyspace, edition },
            hasClaim: true,
          };
    assert.deepEqual(
      found,
      wanted,
      `${address.name} says ${phase}, and the cluster has ${JSON.stringify(found)}`,
    );
  }

  private async send(
    operation: Operation,
    message: Pick<TenantEvent, 'type' | 'spec' | 'force'>,
    phase: Tenant['phase'],
  ) {
    this.phase = phase;
    const event = {
      ...this.address,
      uid: `uid-${this.address.name}`,
      generation: ++this.generation,
      ...message,
    };
    await operation.insist(() => this.channel(this.world, event));
  }
}
