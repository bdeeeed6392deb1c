import type { Bundle } from '../../model/render/bundle.js';
import { Masker, secretData } from '../../model/mask/masker.js';
import { groupKind, identity } from '../../model/kubernetes/object.js';
import { lastGood } from '../../model/release/revisions.js';
import { unlessForbidden } from '../kubernetes/api-error.js';
import { maskErrors } from '../lifecycle.js';
import { readSnapshot } from '../release/record.js';
import type { Observation } from './observe.js';

/**
 * The values of the release's Secrets that the run does not write: those that it replaces or prunes, and those outside
 * its targets. From here on, the activity's errors hide them too.
 */
export async function otherSecretData(bundle: Bundle, seen: Observation): Promise<string[]> {
  const observed = new Set(
    [...seen.items.map(({ object }) => object), ...seen.dropped.map(({ ref }) => ref)].map(identity),
  );
  const untargeted = [...seen.inventory.values()]
    .map(({ ref }) => ref)
    .filter((ref) => groupKind(ref) === 'Secret' && !observed.has(identity(ref)));
  const live = await seen.cluster.getMany(untargeted, { signal: seen.signal }).catch(unlessForbidden);
  const objects = bundle.items.map(({ object }) => object);
  const written = new Set(secretData(objects));
  const all = new Set([
    ...(bundle.secretData ?? []),
    ...(bundle.decrypted ?? []),
    ...(await decryptedEarlier(seen)),
    ...secretData([...seen.live.values(), ...(seen.supplied?.objects ?? []), ...(live?.values() ?? [])]),
  ]);
  const others = [...all].filter((data) => !written.has(data));
  maskErrors(new Masker(objects, others));
  return others;
}

/** What the live objects may hold of encrypted files: that of the last good revision, and of those that failed since. */
async function decryptedEarlier({ cluster, record }: Observation): Promise<string[]> {
  if (!record) return [];
  const since = lastGood(record.head)?.number ?? 0;
  const revisions = record.head.revisions.filter(
    ({ number, snapshot }) => number >= since && snapshot?.hasDecrypted,
  );
  const snapshots = await Promise.all(revisions.map((revision) => readSnapshot(cluster, record, revision)));
  return snapshots.flatMap(({ decrypted = [] }) => decrypted);
}
