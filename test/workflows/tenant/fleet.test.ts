import { join } from 'node:path';
import { afterAll, beforeAll, expect, test as it } from 'vitest';
import type { Dependencies } from '../../../activities/dependencies.js';
import { mirrorTenant } from '../../../activities/tenant/mirror.js';
import { at } from '../../../model/kubernetes/object.js';
import { eventually } from '../../support/eventually.js';
import { hasPostgres, preparePostgres } from '../../support/postgres.js';
import { scratchFolder } from '../../support/sandbox.js';
import { containerOf, type Platform, replicasOf, startPlatform } from '../../support/tenants.js';
import { windlass } from '../../support/windlass.js';

const test = it.skipIf(!hasPostgres);

// One story in several tests: tenants meet a dead worker, a new version, and a mirror that was down all along.
let p: Platform;
let postgres: Awaited<ReturnType<typeof preparePostgres>>;
let mirror: object;
beforeAll(async () => {
  postgres = await preparePostgres();
  mirror = { urlFile: join(scratchFolder({ url: postgres.url }), 'url'), table: 'tenants', timeout: '10s' };
  p = await startPlatform({ keyspaces: 8, config: { lease: '5s' }, settings: { mirror } });
});
afterAll(() => Promise.all([p?.stop(), postgres?.remove()]));

const RUNNING = { phase: 'Running', settled: true };
const SLOW = { behavior: 'never-ready' };

/** Lets a workload's pods, which were told never to be ready, become so. */
async function release(name: string, pool = p.pools.standard, selector = `app=${name}`): Promise<void> {
  const metadata = { annotations: { 'sandbox.windlass.dev/behavior': '' } };
  for (const pod of await p.list('v1', 'Pod', pool, selector)) {
    await p.cluster.patch(pod, { metadata }, { type: 'merge' }).catch(() => {});
  }
}

test('a worker is killed with a tenant in each phase, and another takes each one on', async () => {
  const first = ['running', 'upgrading', 'unavailable', 'pending-delete'];
  await Promise.all([
    ...first.map((name) => p.apply(name)),
    p.apply('deleting', { poolSelector: 'stateful', values: { cleanup: 'never-ready' } }),
    p.apply('pending', { poolSelector: 'light', encryptKeyspace: true }),
    ...['creating', 'scaling'].map((name) => p.apply(name, { values: SLOW })),
  ]);
  await eventually(async () => {
    await release('scaling');
    expect(await p.status('scaling')).toMatchObject(RUNNING);
  });
  await Promise.all([...first, 'deleting'].map((name) => p.until(name, RUNNING)));
  const { keyspace = '' } = await p.status('deleting');

  const [pod] = await p.list('v1', 'Pod', p.pools.standard, 'app=unavailable');
  await p.cluster.patch(
    pod!,
    { metadata: { annotations: { 'sandbox.windlass.dev/behavior': 'never-ready' } } },
    { type: 'merge' },
  );
  await p.apply('scaling', { replicas: 2, values: SLOW });
  await p.apply('upgrading', { values: SLOW });
  await p.tenants.delete(p.named('pending-delete'));
  await p.tenants.delete({ ...p.named('deleting'), force: true });
  const phases = {
    pending: 'Pending',
    creating: 'Creating',
    running: 'Running',
    scaling: 'Scaling',
    upgrading: 'Upgrading',
  };
  const more = { unavailable: 'Unavailable', 'pending-delete': 'PendingDelete', deleting: 'Deleting' };
  for (const [name, phase] of Object.entries({ ...phases, ...more })) await p.until(name, { phase });
  await eventually(async () => expect(await p.list('batch/v1', 'Job', p.pools.stateful)).toHaveLength(1));

  await p.worker.kill();
  await p.addKeyspace(p.encrypted);
  await p.startWorker({ settings: { deleteGrace: '1s' }, pool: { version: 'v2' } });

  await eventually(async () => {
    for (const name of ['creating', 'scaling', 'upgrading', 'unavailable']) await release(name);
    await release('', p.pools.stateful, 'job-name');
    const now = await Promise.all(
      [...Object.keys(phases), ...Object.keys(more)].map(async (name) => (await p.status(name)).phase),
    );
    expect(now).toEqual([...Array(6).fill('Running'), 'Deleted', 'Deleted']);
  });
  expect(replicasOf(await p.server('scaling'))).toBe(2);
  expect(await p.server('pending-delete')).toBeUndefined();
  expect(await p.keyspaceState(keyspace)).toBe('retired');
  expect(await p.list('v1', 'ConfigMap', p.plain, 'windlass.dev/keyspace=claimed')).toHaveLength(5);
  // Only its record for the mirror keeps this workflow open.
  expect((await p.handle('deleting').describe()).status.name).toBe('RUNNING');
  await postgres.start();
}, 400_000);

test("a pool's new version reaches its tenants only by a roll, which stops past its failure budget", async () => {
  await p.until('running', { ...RUNNING, version: 'v1', outdated: ['standard'] });
  await p.apply('scaling');
  for (const name of ['creating', 'upgrading']) await p.tenants.delete({ ...p.named(name), force: true });
  await p.until('scaling', { ...RUNNING, version: 'v1', replicas: 1 });
  await eventually(async () =>
    expect(await p.tenants.list({ pool: 'standard', phase: 'Running' })).toHaveLength(3),
  );
  // An object that another release has taken blocks the upgrade of the second tenant in line.
  const takeOver = async (owner: unknown) =>
    p.cluster.patch(
      (await p.server('scaling'))!,
      { metadata: { annotations: { 'windlass.dev/release': owner } } },
      { type: 'merge' },
    );
  const owner = at(await p.server('scaling'), 'metadata', 'annotations', 'windlass.dev/release');
  await takeOver('other/release');

  const roll = await windlass(['tenant', 'roll', 'standard', '--batch', '1', '--json'], { worker: p.worker });
  const outcomes = (result: any) => result.tenants.map((tenant: any) => `${tenant.name} ${tenant.outcome}`);
  expect(outcomes(JSON.parse(roll.stdout as string))).toEqual([
    'running upgraded',
    'scaling failed',
    'unavailable not-started',
  ]);
  expect(roll.exitCode).toBe(1);
  expect(containerOf(await p.server('running')).image).toBe('localhost/db:v2');
  expect(containerOf(await p.server('unavailable')).image).toBe('localhost/db:v1');

  expect(outcomes(await p.tenants.roll({ pool: 'standard', batch: 2, failureBudget: 1 }))).toEqual([
    'running unchanged',
    'scaling failed',
    'unavailable upgraded',
  ]);
  await takeOver(owner);
  await p.tenants.reconcile({ ...p.named('scaling'), force: true });
  await p.until('scaling', { ...RUNNING, version: 'v2', conditions: { Applied: 'Applied' } });
});

test('a roll of a pool that no tenant is in is refused, with the pools in use', async () => {
  expect(await windlass(['tenant', 'roll', 'standrd'], { worker: p.worker })).toMatchObject({
    exitCode: 2,
    stderr: expect.stringMatching(/no tenant is in "standrd"[^]*name one of: light, .*standard/),
  });
});

test('the mirror gets the last record of every tenant once it is up, and never goes backwards', async () => {
  const rows = () =>
    postgres.query(`SELECT name, phase, deleted, status->>'version' AS version FROM tenants ORDER BY name`);
  await eventually(async () =>
    expect(
      (await rows()).map(({ name, deleted, version }) => `${name} ${deleted ? 'deleted' : version}`),
    ).toEqual([
      ...['creating deleted', 'deleting deleted', 'pending v2', 'pending-delete deleted'],
      ...['running v2', 'scaling v2', 'unavailable v2', 'upgrading deleted'],
    ]),
  );
  await p.handle('deleting').result();

  const deps = {
    config: { tenants: { mirror } },
    clusters: { route: () => ({ cluster: 'main' }) },
  } as unknown as Dependencies;
  const before = await rows();
  for (const [name, sequence] of [
    ['running', 1],
    ['deleting', Date.now() * 2],
  ] as const) {
    const { uid, generation, spec, ...status } = await p.status(name);
    await mirrorTenant(deps, {
      tenant: { ...p.named(name), uid },
      sequence,
      generation,
      spec: { odd: '\0\ud800' },
      status: { ...status, phase: 'Creating' },
    });
  }
  expect(await rows()).toEqual(before);
});

test('the mirror gets only ciphertext of the values that a signal has in the clear', async () => {
  const spec = { poolSelector: 'light', values: { theme: 'dark' } };
  await p.signal('raw', 'apply', { uid: 'one', generation: 1, spec });
  await eventually(async () =>
    expect(await postgres.query(`SELECT spec FROM tenants WHERE name = 'raw'`)).toEqual([
      { spec: { ...spec, values: { 'windlass.dev/sealed': expect.any(String) } } },
    ]),
  );
});
