import { gunzipSync, gzipSync } from 'node:zlib';
import { allOf, type StoredRules } from '../../model/approval/stored.js';
import { checkFormat, WindlassError } from '../../model/failure.js';
import { LABELS } from '../../model/kubernetes/names.js';
import { at, groupKind, type KubeObject, refTo } from '../../model/kubernetes/object.js';
import {
  type Head,
  type InventoryEntry,
  type KeptRevision,
  type PendingWrite,
  RECORD_FORMAT,
  type Snapshot,
  type Stored,
} from '../../model/release/record.js';
import type { RecordState } from '../../model/release/protocol.js';
import { type Release, releaseKey } from '../../model/release/release.js';
import type { InputFile } from '../../model/render/inputs.js';
import { isApiError } from '../kubernetes/api-error.js';
import type { Cluster } from '../kubernetes/cluster.js';
import { applySetId, damaged, headName, load, store } from './shards.js';

const TYPE = 'windlass.dev/release';
/** The rules have a key of their own in the Secret, so that an administrator can remove them with one patch. */
const RULES_KEY = 'approval';
/** As long as the plan, and so compressed. */
const PENDING_KEY = 'pending';

/** A head as it was read, with the Secret that holds it, whose version the next write must match. */
export interface ReleaseRecord extends RecordState {
  release: Release;
  secret: KubeObject;
}

export async function readRecord(cluster: Cluster, release: Release): Promise<ReleaseRecord | undefined> {
  const secret = await readHead(cluster, release);
  return secret && recordIn(secret);
}

export function readHead(cluster: Cluster, release: Release): Promise<KubeObject | undefined> {
  return cluster.get(refTo('v1', 'Secret', headName(release), release.namespace));
}

/** Every release of a cluster, or of one namespace, as the Secrets that `recordIn` opens. */
export function listHeads(cluster: Cluster, namespace?: string): Promise<KubeObject[]> {
  return cluster.list({
    apiVersion: 'v1',
    kind: 'Secret',
    namespace,
    labelSelector: `${LABELS.record}=head`,
  });
}

export function releaseIn({ metadata }: KubeObject): Release {
  return { name: metadata.name.replace(/^windlass\./, ''), namespace: metadata.namespace ?? '' };
}

export function recordIn(secret: KubeObject): ReleaseRecord {
  const release = releaseIn(secret);
  const read = (key: string, unpack = (bytes: Buffer): Buffer => bytes): unknown => {
    try {
      return JSON.parse(unpack(Buffer.from(at<string>(secret, 'data', key) ?? '', 'base64')).toString());
    } catch {
      throw damaged(release, `its ${key} is not JSON`);
    }
  };
  const head = read('head') as Head;
  checkFormat(`the record of release ${releaseKey(release)}`, at(head, 'format'), RECORD_FORMAT);
  if (!Array.isArray(at(head, 'revisions'))) throw damaged(release, 'its head lists no revisions');
  if (at(secret, 'data', RULES_KEY)) head.rules = read(RULES_KEY) as StoredRules;
  if (at(secret, 'data', PENDING_KEY)) head.pending = read(PENDING_KEY, gunzipSync) as PendingWrite[];
  return { release, head, secret, uid: secret.metadata.uid };
}

export async function readInventory(
  cluster: Cluster,
  record: ReleaseRecord | undefined,
): Promise<InventoryEntry[]> {
  return record ? follow(cluster, record, record.head.inventory) : [];
}

export async function readSnapshot(
  cluster: Cluster,
  record: ReleaseRecord,
  revision: KeptRevision,
): Promise<Snapshot> {
  if (!revision.snapshot) throw damaged(record.release, `revision ${revision.number} has no objects`);
  return follow(cluster, record, revision.snapshot);
}

async function follow<T>(cluster: Cluster, { release, head }: ReleaseRecord, stored: Stored): Promise<T> {
  const value = await load<T>(cluster, release, stored);
  if (value) return value;
  if ((await readRecord(cluster, release))?.head.epoch === head.epoch && !head.lease)
    throw damaged(release, 'a shard is missing');
  throw new WindlassError(
    'Unreachable',
    `the record of release ${releaseKey(release)} changed while it was read`,
  );
}

export function storeInventory(
  cluster: Cluster,
  release: Release,
  epoch: number,
  entries: InventoryEntry[],
): Promise<Stored> {
  return store(cluster, { release, epoch, inlineBytes: 32 * 1024 }, entries);
}

/** Names compress well, and inside the head they cost a deploy no request. */
export function storeInputs(
  cluster: Cluster,
  release: Release,
  epoch: number,
  inputs: InputFile[],
): Promise<Stored> {
  return store(cluster, { release, epoch, inlineBytes: Infinity }, inputs);
}

export async function storeSnapshot(
  cluster: Cluster,
  release: Release,
  epoch: number,
  snapshot: Snapshot,
): Promise<Stored> {
  const stored = await store(cluster, { release, epoch, inlineBytes: 4 * 1024 }, snapshot);
  return snapshot.decrypted ? { ...stored, hasDecrypted: true } : stored;
}

/** Compare-and-swap against the Secret that was read. Undefined when another writer came first. */
export async function swapHead(
  cluster: Cluster,
  { release, secret }: { release: Release; secret?: KubeObject },
  head: Head,
  inventory?: readonly InventoryEntry[],
): Promise<ReleaseRecord | undefined> {
  const { resourceVersion, labels, annotations } = secret?.metadata ?? {};
  const { rules, pending = [], ...rest } = head;
  const encoded = (value: object): string => Buffer.from(JSON.stringify(value)).toString('base64');
  const next = {
    apiVersion: 'v1',
    kind: 'Secret',
    metadata: {
      name: headName(release),
      namespace: release.namespace,
      resourceVersion,
      labels: {
        ...labels,
        [LABELS.record]: 'head',
        [LABELS.stack]: head.stack as string,
        [LABELS.applySetId]: applySetId(release),
      },
      annotations: { ...annotations, ...(inventory && applySetAnnotations(release, inventory)) },
    },
    type: TYPE,
    data: {
      head: encoded(rest),
      ...(rules && allOf(rules).length > 0 && { [RULES_KEY]: encoded(rules) }),
      ...(pending.length > 0 && { [PENDING_KEY]: gzipSync(JSON.stringify(pending)).toString('base64') }),
    },
  };
  try {
    const stored = await (secret ? cluster.replace(next) : cluster.create(next));
    return { release, head, secret: stored, uid: stored.metadata.uid };
  } catch (error) {
    if (isApiError(error, 'conflict', 'already-exists') || (secret && isApiError(error, 'not-found')))
      return undefined;
    throw error;
  }
}

/** The same, to no record at all. False when another writer came first. */
export async function deleteHead(cluster: Cluster, { secret }: ReleaseRecord): Promise<boolean> {
  const { uid, resourceVersion } = secret.metadata;
  return cluster.delete(secret, { uid, resourceVersion }).then(
    () => true,
    (error: unknown) => (isApiError(error, 'conflict') ? false : Promise.reject(error)),
  );
}

/** The record lives in the release's namespace, so that comes before any lease. */
export async function createNamespace(cluster: Cluster, { namespace: name }: Release): Promise<void> {
  await cluster
    .create({ apiVersion: 'v1', kind: 'Namespace', metadata: { name } })
    .catch((error: unknown) => {
      if (!isApiError(error, 'already-exists')) throw error;
    });
}

function applySetAnnotations(release: Release, inventory: readonly InventoryEntry[]): Record<string, string> {
  const distinct = (values: string[]): string => [...new Set(values)].sort().join();
  const namespaces = inventory.flatMap(({ ref }) => ref.metadata.namespace ?? []);
  return {
    'applyset.kubernetes.io/tooling': 'windlass/v1',
    'applyset.kubernetes.io/contains-group-kinds': distinct(inventory.map(({ ref }) => groupKind(ref))),
    'applyset.kubernetes.io/additional-namespaces': distinct(
      namespaces.filter((name) => name !== release.namespace),
    ),
  };
}
