// Tenants that an earlier release deployed, and whose workflows are lost after the pool has moved on.
import { expect } from 'vitest';
import { configMap } from '../support/objects.js';
import { containerOf, type Platform } from '../support/tenants.js';
import { CLI } from '../support/windlass.js';

const RUNNING = { phase: 'Running', settled: true };
const SPECS = { solo: {}, spread: { resourceGroups: { olap: { pool: 'large' } } } };

/** `p` has a worker of the earlier release. */
export async function expectLostTenantsToStay(p: Platform): Promise<void> {
  const apply = (name: keyof typeof SPECS, generation: number) =>
    p.signal(name, 'apply', { uid: name, generation, spec: { ...SPECS[name], replicas: generation } });
  const runs = async (name: string) => {
    const { image, envFrom } = containerOf(await p.server(name));
    return `${image} ${envFrom[0].configMapRef.name}`;
  };
  await Promise.all([apply('solo', 1), apply('spread', 1)]);
  await Promise.all([p.until('solo', RUNNING), p.until('spread', RUNNING)]);

  await p.worker.stop();
  const upgraded = await p.startWorker({ cli: CLI, settings: { settle: '0s' } });
  await p.tenants.settled(await p.apply('peer'));
  await upgraded.stop();
  for (const namespace of Object.values(p.pools))
    await p.cluster.create(configMap('next', {}, { namespace }));
  await p.startWorker({
    cli: CLI,
    settings: { settle: '0s' },
    pool: { version: 'v2', values: { needs: 'next' } },
  });
  await p.tenants.reconcile(p.named('peer'));
  await p.until('peer', { ...RUNNING, version: 'v2' });

  for (const name of ['solo', 'spread'] as const) {
    await p.handle(name).terminate();
    await apply(name, 2);
  }
  await p.until('solo', { ...RUNNING, readyReplicas: 2 });
  expect(await runs('solo')).toBe('localhost/db:v1 windlass-pool');

  await p.until('spread', { conditions: { SpecAccepted: 'VersionUnknown' } });
  expect(await runs('spread')).toBe('localhost/db:v1 windlass-pool');
  await p.tenants.reconcile(p.named('spread'));
  await p.until('spread', RUNNING);
  expect(await runs('spread')).toBe('localhost/db:v2 next');
}
