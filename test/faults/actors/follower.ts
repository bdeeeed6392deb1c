import assert from 'node:assert/strict';
import { writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { resourceRef, workflowIdOf } from '../../../model/controller/kind.js';
import { clusterOnQueue, FOLLOWER } from '../../../model/follow/resource.js';
import { at } from '../../../model/kubernetes/object.js';
import { commitAll, serveGit } from '../../support/git.js';
import { namespace } from '../../support/objects.js';
import { scratchFolder } from '../../support/sandbox.js';
import type { Dice } from '../dice.js';
import { TASK_QUEUE, type World } from '../world/world.js';
import type { Actor } from './actor.js';
import { app, drift, PRUNE, versionsOf } from './app.js';
import { Installation } from './installation.js';
import { Lost, type Operation } from './operation.js';

/**
 * Commits to a repository that a follower deploys, sometimes twice in a row. The follower that a GitFollower resource
 * drives also repairs drift.
 */
export class FollowerActor implements Actor {
  readonly owed: string[];
  private readonly release: { name: string; namespace: string };
  private readonly folder: string;
  private readonly remote: ReturnType<typeof serveGit>;
  private readonly versions: Generator<string, never>;
  private readonly installation: Installation;
  private id?: string;

  constructor(
    private readonly world: World,
    private readonly dice: Dice,
    private readonly by: 'client' | 'resource',
  ) {
    const name = `by-${by}`;
    this.release = { name, namespace: name };
    const project = { version: 1, ...this.release, sources: [{ manifests: ['app.json'] }], ...PRUNE };
    this.folder = scratchFolder({ 'windlass.yaml': JSON.stringify(project) });
    this.remote = serveGit(this.folder);
    this.versions = versionsOf(name);
    this.installation = new Installation(world, this.release);
    this.owed = by === 'resource' ? ['repair'] : [];
  }

  async act(operation: Operation): Promise<void> {
    if (!this.id) return this.recover(operation);
    if (this.by === 'resource' && (this.owed.length > 0 || this.dice.below(3) === 0))
      return this.repair(operation, this.id);
    if (this.dice.below(2) === 0) {
      this.commit();
      await this.dice.pause(3000);
    }
    await this.follow(operation, this.id, this.commit());
  }

  /** To start a follower that exists changes nothing. */
  async recover(operation: Operation): Promise<void> {
    const commit = this.commit();
    const spec = { git: { url: (await this.remote).url }, every: '3s' };
    const {
      client,
      clusters: [cluster],
    } = this.world;
    if (this.by === 'client') this.id = (await operation.insist(() => client.followers.start(spec))).id;
    else {
      await cluster.apply(namespace(this.release.namespace));
      await cluster.apply({
        ...resourceRef(FOLLOWER, this.release),
        spec: { ...spec, repair: true },
      });
      this.id = workflowIdOf(FOLLOWER, {
        ...this.release,
        cluster: clusterOnQueue(cluster.context, TASK_QUEUE),
      });
    }
    await this.follow(operation, this.id, commit);
  }

  check(): Promise<void> {
    return this.installation.check();
  }

  private async repair(operation: Operation, id: string): Promise<void> {
    const { client, clusters, outcomes } = this.world;
    await drift(clusters[0], this.release.namespace);
    await operation.insist(async () => {
      if (operation.storeWasEmptied && (await client.followers.get(id)).reason === 'RepairFailed')
        throw new Lost('with the store');
      await this.check();
    });
    outcomes.add('drift repaired by a follower');
    this.owed.pop();
  }

  private commit(): string {
    this.installation.version = this.versions.next().value;
    writeFileSync(join(this.folder, 'app.json'), JSON.stringify(app(this.installation.version)));
    return commitAll(this.folder);
  }

  private async follow(operation: Operation, id: string, commit: string): Promise<void> {
    const { client, shown } = this.world;
    const follower = await operation.insist(async () => {
      const now = await client.followers.get(id);
      const ended = now.settled && now.run?.commit === commit && ['Synced', 'Failed'].includes(now.phase);
      assert.ok(ended, `${id} does not come to ${commit}: ${JSON.stringify(now)}`);
      return now;
    });
    shown(follower);
    const run = await operation.insist(() => client.run(follower.run!.id));
    await operation.conclude(`commit followed by ${this.by}`, run, 'succeeded', 'unchanged');
    assert.equal(follower.deployed, commit);
    if (this.by === 'client') return;
    await operation.insist(async () => {
      const resource = await this.world.clusters[0].get(resourceRef(FOLLOWER, this.release));
      assert.equal(at(resource, 'status', 'deployed'), commit);
    });
  }
}
