// What the actors deploy.
import type { Cluster } from '../../../activities/kubernetes/cluster.js';
import { type KubeObject, refTo } from '../../../model/kubernetes/object.js';
import { claim, configMap, deployment, job, secret } from '../../support/objects.js';
import { SECRET } from '../checks/secrets.js';

/** On every object but the volume claim: `ACTOR.N`, which is also the id of the first run that submits it. */
export const VERSION = 'faults.windlass.dev/version';

export const VERSIONED_KINDS = [
  { apiVersion: 'v1', kind: 'ConfigMap' },
  { apiVersion: 'v1', kind: 'Secret' },
  { apiVersion: 'apps/v1', kind: 'Deployment' },
  { apiVersion: 'batch/v1', kind: 'Job' },
];

export const POD = {
  behavior: 'slow:300ms',
  container: { readinessProbe: { tcpSocket: { port: 80 } } },
  podSpec: { terminationGracePeriodSeconds: 0 },
};

export const PRUNE = { prune: true, allowMassPrune: true };
export const ROLL_BACK = { rollbackOnFailure: true, failureGrace: '1s' };

/**
 * Every object changes with the version, one comes and one goes, and a migration runs first. Every third version
 * drops the volume claim, which must stay all the same.
 */
export function app(version: string, { broken = false } = {}): KubeObject[] {
  const labels = { [VERSION]: version };
  const image = `localhost/api:${version}`;
  return [
    configMap('settings', { version }, { labels }),
    configMap(`only-${version}`, { version }, { labels }),
    secret('token', { password: `${SECRET}-${version}` }, { labels }),
    ...(Number(version.split('.')[1]) % 3 === 0 ? [] : [claim('data')]),
    deployment('api', { ...POD, labels, image, ...(broken && { behavior: 'crash' }) }),
    job('migrate', { labels, image, annotations: { 'windlass.dev/hook': 'pre' }, behavior: 'slow:300ms' }),
  ];
}

/** What somebody does by hand: changes one object, and deletes another. */
export async function drift(cluster: Cluster, namespace: string): Promise<void> {
  const patch = { data: { version: 'by hand' } };
  await cluster.patch(refTo('v1', 'ConfigMap', 'settings', namespace), patch, { type: 'merge' });
  await cluster.delete(refTo('v1', 'Secret', 'token', namespace));
}

export function* versionsOf(actor: string): Generator<string, never> {
  for (let count = 1; ; count++) yield `${actor}.${count}`;
}
