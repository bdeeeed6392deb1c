// The tenants' side of the workers' configuration.
import { renameSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import type { Cluster } from '../../../activities/kubernetes/cluster.js';
import { claim, configMap, deployment, job, merged, namespace, secret } from '../../support/objects.js';
import { POD } from '../actors/app.js';

/** Each is in the namespace of its name. Only the fleet is rolled. */
export const POOLS = ['pool', 'fleet'] as const;
export type Pool = (typeof POOLS)[number];
export const KEYSPACES = 'keyspaces';

/** Gives a pool a new revision. No worker sees half of it. */
export function writeTemplate(folder: string, pool: Pool, edition: string): void {
  const name = '${tenant.name}';
  const template = [
    configMap(name, { keyspace: '${tenant.keyspace.id}', edition }),
    merged(secret(name, {}), { stringData: { token: '${tenant.keyspace.token}' } }),
    claim(name),
    deployment(name, { ...POD, replicas: '${tenant.replicas}', image: `localhost/db:${edition}` }),
  ];
  writeFileSync(join(folder, 'draft'), JSON.stringify(template));
  renameSync(join(folder, 'draft'), join(folder, `${pool}.json`));
}

export async function setUpPools(cluster: Cluster, folder: string) {
  for (const name of [...POOLS, KEYSPACES, `${KEYSPACES}-encrypted`]) await cluster.create(namespace(name));
  for (const pool of POOLS) {
    await cluster.create(configMap('windlass-pool', { maxReplicas: '5' }, { namespace: pool }));
    writeTemplate(folder, pool, '0');
  }
  const rotation = job('${tenant.name}-audit', {
    behavior: 'slow:300ms',
    container: { args: ['last=${auditLog.last}'] },
  });
  writeFileSync(join(folder, 'rotation.json'), JSON.stringify([rotation]));
  return {
    folder,
    keyspaces: { plain: KEYSPACES, encrypted: `${KEYSPACES}-encrypted` },
    pools: POOLS.map((name) => ({
      name,
      namespace: name,
      version: '1',
      template: `./${name}.json`,
      auditRotation: './rotation.json',
    })),
    retry: { initial: '1s', maximum: '4s' },
    quietPeriod: '100ms',
    historyEvents: 200,
  };
}
