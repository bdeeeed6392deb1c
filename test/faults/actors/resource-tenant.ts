import assert from 'node:assert/strict';
import { resourceRef } from '../../../model/controller/kind.js';
import { FORCE_DELETE } from '../../../model/controller/messages.js';
import { at } from '../../../model/kubernetes/object.js';
import { TENANT } from '../../../model/tenant/kind.js';
import type { Operation } from './operation.js';
import { type Message, Tenant } from './tenant.js';

/** A tenant that a TenantCluster resource drives. The API server gives it its UID and its generations. */
export class ResourceTenant extends Tenant {
  /** A worker that watches starts a lost workflow again, so only a spec that was cut short is given anew. */
  override async recover(operation: Operation): Promise<void> {
    if (this.phase !== 'PendingDelete' && this.phase !== 'Deleted') await this.apply(operation);
  }

  /** Also waits until the resource shows as much, or has been let go. */
  override async settled(operation: Operation): Promise<void> {
    if (this.phase !== 'Deleted') await super.settled(operation);
    await operation.insist(async () => {
      const live = await this.world.clusters[0].get(this.ref);
      assert.deepEqual(
        live && [at(live, 'status', 'phase'), at(live, 'status', 'observedGeneration')],
        this.phase === 'Deleted' ? undefined : [this.phase, live?.metadata.generation],
        `the resource ${this.address.name} is not ${this.phase}: ${JSON.stringify(live)}`,
      );
    });
  }

  protected override async deliver(_: Operation, { type, spec, force }: Message): Promise<void> {
    const [cluster] = this.world.clusters;
    const forced = { metadata: { annotations: { [FORCE_DELETE]: 'true' } } };
    if (type === 'apply') this.generation = (await cluster.apply({ ...this.ref, spec })).metadata.generation!;
    else if (!force) await cluster.delete(this.ref);
    // The resource may be gone by the time that a patch whose answer was lost is sent again.
    else
      await cluster.patch(this.ref, forced, { type: 'merge' }).catch(async (error: unknown) => {
        if (await cluster.get(this.ref)) throw error;
      });
  }

  private get ref() {
    return resourceRef(TENANT, this.address);
  }
}
