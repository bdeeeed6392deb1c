import { messageOf, WindlassError } from '../../model/failure.js';
import type { HelmRevision } from '../../model/helm/record.js';
import { type Release, releaseKey } from '../../model/release/release.js';
import { connect } from '../kubernetes/connect.js';
import { readKubeconfig } from '../kubernetes/kubeconfig.js';
import { listRevisions, readInForce } from './storage.js';

/**
 * Where a shared worker shows no secrets, the caller reads them as Helm would, with their own kubeconfig. `uid` proves
 * that this is the record which the worker saw.
 */
export async function readAsCaller(
  helm: Release,
  { cluster, uid }: { cluster: string; uid: string },
): Promise<HelmRevision> {
  const denied = (cause: string): WindlassError =>
    new WindlassError(
      'PolicyDenied',
      `the values of Helm release ${releaseKey(helm)} may hold secrets, which the worker's policy does not allow showing, and ${cause}` +
        '\n  fix: switch to a context in which "helm get values" works, ask for policy.allowShowSecrets, or pass --no-files',
    );
  const open = async () => {
    const { contexts } = await readKubeconfig();
    const own = await connect({ context: contexts.has(cluster) ? cluster : undefined });
    return { own, stored: await listRevisions(own, helm) };
  };
  const { own, stored } = await open().catch((error: unknown) => {
    throw denied(`your own kubeconfig does not reach them: ${messageOf(error)}`);
  });
  const source = stored.at(-1)?.uid === uid && (await readInForce(own, stored));
  if (!source) throw denied(`your own context ${own.context} does not show that release`);
  return source;
}
