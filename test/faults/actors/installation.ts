import assert from 'node:assert/strict';
import type { Cluster } from '../../../activities/kubernetes/cluster.js';
import { readInventory, readRecord } from '../../../activities/release/record.js';
import { at, identity, type KubeObject } from '../../../model/kubernetes/object.js';
import { eventually } from '../../support/eventually.js';
import { CLAIM, versionAt } from '../checks/witness.js';
import { PATIENCE_MS, type World } from '../world/world.js';
import { app, VERSION, VERSIONED_KINDS } from './app.js';

/** A release of the app in one cluster, and the version that it should be at. */
export class Installation {
  version?: string;

  constructor(
    private readonly world: World,
    readonly release: { name: string; namespace: string },
    readonly cluster: Cluster = world.clusters[0],
  ) {}

  /** Returns the step that allows the version after all. */
  forbid(version: string, why: string): () => void {
    const where = versionAt(this.cluster, this.release.namespace, version);
    this.world.witness.forbidden.set(where, why);
    return () => this.world.witness.forbidden.delete(where);
  }

  async check(): Promise<void> {
    const { cluster, release, version } = this;
    const query = { namespace: release.namespace, labelSelector: VERSION };
    const live = (
      await Promise.all(VERSIONED_KINDS.map((kind) => cluster.list({ ...kind, ...query })))
    ).flat();
    const where = versionAt(cluster, release.namespace, version ?? 'no version');

    assert.deepEqual(lasting(live), lasting(version ? app(version) : []), `${where} holds ${lasting(live)}`);
    for (const map of live.filter(({ kind }) => kind === 'ConfigMap'))
      assert.deepEqual(map.data, { version }, `${where} has drifted`);
    for (const api of live.filter(({ kind }) => kind === 'Deployment')) {
      const counts = ['observedGeneration', 'updatedReplicas', 'availableReplicas'].map((key) =>
        at(api, 'status', key),
      );
      assert.deepEqual(counts, [api.metadata.generation, 1, 1], `${where} was called healthy too soon`);
    }

    const inventory = await readInventory(cluster, await readRecord(cluster, release));
    const listed = inventory.filter(({ ref }) => ref.kind !== CLAIM.kind);
    assert.deepEqual(
      listed.map(({ ref, uid }) => `${identity(ref)} ${uid}`).sort(),
      live.map((object) => `${identity(object)} ${object.metadata.uid}`).sort(),
    );
    const migrated = () => assert.ok(this.world.witness.migrations.has(where), `${where} ran no migration`);
    if (version) await eventually(migrated, PATIENCE_MS);
  }
}

/** No rollback takes a migration's Job back, and the witness looks after the claim. */
function lasting(objects: KubeObject[]): string[] {
  return objects
    .filter(({ kind }) => kind !== 'Job' && kind !== CLAIM.kind)
    .map(({ kind, metadata }) => `${kind}/${metadata.name} at ${metadata.labels?.[VERSION]}`)
    .sort();
}
