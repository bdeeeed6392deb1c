// Tenants that are still in the cluster after Temporal has lost its data.
import { afterAll, beforeAll, expect, test } from 'vitest';
import { refTo } from '../../../model/kubernetes/object.js';
import { auditScheduleId } from '../../../model/tenant/audit.js';
import { eventually } from '../../support/eventually.js';
import { type Platform, startPlatform } from '../../support/tenants.js';

let p: Platform;
beforeAll(async () => void (p = await startPlatform({ keyspaces: 8 })));
afterAll(() => p?.stop());

const spec = { poolSelector: 'standard', replicas: 2 };
const reservation = (name: string) => refTo('v1', 'ConfigMap', `windlass-tenant-${name}`, p.pools.standard);
const apply = async (name: string) => p.tenants.settled(await p.apply(name, spec));

async function forget(name: string): Promise<void> {
  const { workflowId, runId } = await p.handle(name).describe();
  const { workflowService, options } = p.temporal;
  await workflowService.deleteWorkflowExecution({ ...options, workflowExecution: { workflowId, runId } });
  await eventually(() => expect(p.handle(name).describe()).rejects.toThrow());
}

const refused = (fix: string) => ({
  type: 'Conflict',
  message: expect.stringMatching(`Temporal no longer has it\n  fix: .*${fix}`),
});

test.concurrent('its whole spec takes a tenant up again, with its UID, keyspace and pods', async () => {
  const name = p.named('acme');
  const { uid, keyspace } = await apply('acme');
  const { metadata } = (await p.server('acme'))!;
  await forget('acme');

  await expect(p.tenants.create({ ...name, spec })).rejects.toMatchObject(refused(uid));
  await expect(p.tenants.apply(name)).rejects.toMatchObject(refused(uid));
  await expect(p.tenants.plan({ ...name, spec })).rejects.toMatchObject(refused(uid));

  expect(await apply('acme')).toMatchObject({ phase: 'Running', uid, keyspace, replicas: 2 });
  const { uid: same, generation } = metadata;
  expect((await p.server('acme'))!.metadata).toMatchObject({ uid: same, generation });
});

test.concurrent('one whose reservation does not say its UID is not replaced', async () => {
  const { uid, keyspace } = await apply('early');
  const patch = { metadata: { annotations: { 'windlass.dev/tenant-uid': null } } };
  await p.cluster.patch(reservation('early'), patch, { type: 'merge' });
  await forget('early');

  await expect(apply('early')).rejects.toMatchObject(refused('the mirror'));
  await p.signal('early', 'apply', { uid, generation: 1, spec });
  await p.until('early', { phase: 'Running', keyspace });
});

test.concurrent('a reservation that a deleted tenant has left does not bring it back', async () => {
  const { uid } = await apply('gone');
  const { metadata, ...map } = (await p.cluster.get(reservation('gone')))!;
  await p.tenants.delete({ ...p.named('gone'), force: true });
  await p.handle('gone').result();
  await p.cluster.create({ ...map, metadata: { ...metadata, uid: undefined, resourceVersion: undefined } });

  await forget('gone');
  const next = await apply('gone');
  expect(next.phase).toBe('Running');
  expect(next.uid).not.toBe(uid);
});

const audited = { ...spec, auditLog: { enabled: true } };
const rotations = (name: string) =>
  p.list('batch/v1', 'Job', p.pools.standard, `windlass.dev/tenant=${name}`);

test.concurrent(
  'one that is taken up with its audit log disabled ends the Schedule that it had',
  async () => {
    const before = await p.tenants.settled(await p.apply('muted', audited));
    await forget('muted');

    expect((await apply('muted')).auditLog?.disabledAt).toBeDefined();
    await expect(p.temporal.schedule.getHandle(auditScheduleId(before)).describe()).rejects.toThrow(
      'not found',
    );
    expect(await rotations('muted')).toHaveLength(1);
  },
);

test.concurrent('a deletion removes the last rotation, though an earlier workflow ran that', async () => {
  await p.tenants.settled(await p.apply('tidy', audited));
  await apply('tidy');
  expect(await rotations('tidy')).toHaveLength(1);
  await forget('tidy');

  await apply('tidy');
  await p.tenants.delete({ ...p.named('tidy'), force: true });
  await p.handle('tidy').result();
  expect(await rotations('tidy')).toEqual([]);
});
