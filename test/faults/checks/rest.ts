// What must hold once every actor has finished and every worker has recovered.
import assert from 'node:assert/strict';
import { listHeads, recordIn } from '../../../activities/release/record.js';
import { at } from '../../../model/kubernetes/object.js';
import { RUN_TYPES } from '../../../model/run/messages.js';
import { TENANT_LABELS } from '../../../model/tenant/kind.js';
import { eventually } from '../../support/eventually.js';
import type { Tenant } from '../actors/tenant.js';
import { KEYSPACES } from '../world/pools.js';
import { PATIENCE_MS, type World } from '../world/world.js';

export async function checkNothingIsOpen({ temporal, clusters, sources }: World): Promise<void> {
  await eventually(async () => {
    for (const [name, feed] of Object.entries(sources.feeds))
      assert.ok(!(await feed.backlog?.()), `an event waits in ${name}`);
    for await (const { type, workflowId } of temporal.workflow.list({ query: "ExecutionStatus = 'Running'" }))
      assert.ok(!(RUN_TYPES as readonly string[]).includes(type), `${workflowId} never ends`);
    for await (const { scheduleId } of temporal.schedule.list()) assert.fail(`${scheduleId} remains`);
    for (const cluster of clusters) {
      for (const { release, head } of (await listHeads(cluster)).map(recordIn))
        assert.ok(!head.lease, `${release.name} is still locked by ${head.lease?.id}`);
    }
  }, PATIENCE_MS);
}

/** The other worker would cover for one that had crashed. */
export async function checkWorkersLive({ posts }: World): Promise<void> {
  for (const post of posts) {
    await post.recovered;
    const { pid, logFile } = post.worker;
    assert.doesNotThrow(() => process.kill(pid, 0), `a worker has died: see ${logFile}`);
  }
}

/** Each living tenant has one keyspace of its own, each removed one has retired one, and no other is taken. */
export async function checkKeyspaces({ clusters: [cluster] }: World, tenants: Tenant[]): Promise<void> {
  const maps = await cluster.list({ apiVersion: 'v1', kind: 'ConfigMap', namespace: KEYSPACES });
  const inState = (state: string) =>
    maps
      .filter(({ metadata }) => metadata.labels?.[TENANT_LABELS.keyspace] === state)
      .map((map) => at(map, 'data', 'id'));
  const keyspacesOf = (removed: boolean) =>
    tenants.filter(({ phase }) => (phase === 'Deleted') === removed).map(({ keyspace }) => keyspace);
  assert.deepEqual(inState('claimed').sort(), keyspacesOf(false).sort());
  assert.deepEqual(inState('retired').sort(), keyspacesOf(true).sort());
}
