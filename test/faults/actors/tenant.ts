import assert from 'node:assert/strict';
import { at, type KubeObject, refTo } from '../../../model/kubernetes/object.js';
import { TENANT_LABELS } from '../../../model/tenant/kind.js';
import type { TenantStatus } from '../../../model/tenant/status.js';
import { configMap } from '../../support/objects.js';
import { SECRET } from '../checks/secrets.js';
import { CLAIM } from '../checks/witness.js';
import { KEYSPACES, type Pool } from '../world/pools.js';
import type { World } from '../world/world.js';
import { bySignal, type Channel, type TenantEvent } from './channels.js';
import type { Operation } from './operation.js';

export type Message = Pick<TenantEvent, 'type' | 'spec' | 'force'>;

/** One tenant, as the service that owns it sees it. */
export class Tenant {
  /** Where its last message should take it. */
  phase: TenantStatus['phase'] = 'Pending';
  keyspace?: string;
  /** That of its pool's template. */
  edition = '0';
  readonly address: { namespace: string; name: string };
  channel?: Channel;
  /** Its audit log has been enabled, and has not had its last rotation. */
  audited = false;
  protected generation = 0;
  private replicas = 0;

  constructor(
    protected readonly world: World,
    name: string,
    private readonly pool: Pool,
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
    await this.change(operation);
  }

  suspend(operation: Operation): Promise<void> {
    return this.change(operation, { suspended: true });
  }

  resume(operation: Operation): Promise<void> {
    return this.change(operation);
  }

  /** Scales it by hand, which it must undo unasked. */
  async drift(operation: Operation): Promise<void> {
    const ref = refTo('apps/v1', 'Deployment', this.address.name, this.pool);
    await this.world.clusters[0].patch(ref, { spec: { replicas: 4 } }, { type: 'merge' });
    await operation.insist(() => this.check());
  }

  /** Has its Schedule rotate the audit log, and then disables that, which runs one last rotation. */
  async audit(operation: Operation): Promise<void> {
    const earlier = new Set((await this.jobs()).map(({ metadata }) => metadata.uid));
    const done = (job: KubeObject) =>
      !earlier.has(job.metadata.uid) && at(job, 'status', 'succeeded') === 1
        ? at<{ args: string[] }[]>(job, 'spec', 'template', 'spec', 'containers')![0].args[0]
        : 'unfinished, or from earlier';
    this.audited = true;
    await this.change(operation, { auditLog: { enabled: true, rotationIntervalSeconds: 3 } });
    await operation.insist(async () =>
      assert.ok((await this.jobs()).map(done).includes('last=false'), `${this.address.name} does not rotate`),
    );
    await this.change(operation);
    await operation.insist(async () => {
      const status = await this.world.client.tenants.get(this.address);
      assert.ok(status.auditLog?.disabledAt, `the audit log is not disabled: ${JSON.stringify(status)}`);
    });
    const jobs = await this.jobs();
    operation.checkRemembered();
    assert.deepEqual(jobs.map(done), ['last=true']);
    this.audited = false;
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

  /** A new workflow finds what the tenant has, by its UID. */
  async recover(operation: Operation): Promise<void> {
    if (this.phase === 'Deleted') return this.remove(operation);
    await this.restore(operation);
    await this.apply(operation);
  }

  /** Waits until it has acted on its last message. */
  async settled(operation: Operation): Promise<void> {
    const { address, phase, generation, world } = this;
    const status = await operation.insist(async () => {
      const now = await world.client.tenants.get(address);
      // A tenant is also settled while it waits to try again, and it enters a phase before it has been scaled to zero.
      const isDone =
        phase === 'Running'
          ? now.replicas === this.replicas
          : ['GracePeriod', 'Suspended'].includes(now.reason);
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
    if (phase === 'Deleted') assert.deepEqual(await this.jobs(), [], `${address.name} has left a rotation`);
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

  protected async deliver(operation: Operation, message: Message): Promise<void> {
    const { address, channel = bySignal } = this;
    const event = { ...address, uid: `uid-${address.name}`, generation: ++this.generation, ...message };
    await operation.insist(() => channel(this.world, event));
  }

  private send(operation: Operation, message: Message, phase: Tenant['phase']): Promise<void> {
    this.phase = phase;
    return this.deliver(operation, message);
  }

  private change(operation: Operation, more: Message['spec'] = {}): Promise<void> {
    const spec = { poolSelector: this.pool, replicas: this.replicas, ...more };
    return this.send(operation, { type: 'apply', spec }, more.suspended ? 'Suspended' : 'Running');
  }

  /** Those of its audit log's rotations. */
  private async jobs(): Promise<KubeObject[]> {
    const all = await this.world.clusters[0].list({
      apiVersion: 'batch/v1',
      kind: 'Job',
      namespace: this.pool,
    });
    return all.filter(
      ({ metadata }) => metadata.name.startsWith(`${this.address.name}-audit`) && !metadata.deletionTimestamp,
    );
  }
}
