import { createHash, randomBytes } from 'node:crypto';
import { promisify } from 'node:util';
import { gunzip, gzip } from 'node:zlib';
import { WindlassError } from '../../model/failure.js';
import { LABELS } from '../../model/kubernetes/names.js';
import { at, refTo } from '../../model/kubernetes/object.js';
import type { RecordState } from '../../model/release/protocol.js';
import type { Head, Stored } from '../../model/release/record.js';
import { type Release, releaseKey } from '../../model/release/release.js';
import type { Cluster } from '../kubernetes/cluster.js';

/** A Secret holds 1 MiB. */
export const SHARD_BYTES = 900 * 1024;

const sha256 = (bytes: Buffer): string => createHash('sha256').update(bytes).digest('hex');

export function headName({ name }: Release): string {
  return `windlass.${name}`;
}

/** The id that the ApplySet specification derives from the parent object. */
export function applySetId(release: Release): string {
  return `applyset-${createHash('sha256')
    .update(`${headName(release)}.${release.namespace}.Secret.`)
    .digest('base64url')}-v1`;
}

const pack = (value: unknown): Promise<Buffer> => promisify(gzip)(JSON.stringify(value), { level: 3 });

/** A value in its stored form, whatever its size, for a plan to carry. */
export async function inline(value: unknown): Promise<Stored> {
  return { inline: (await pack(value)).toString('base64') };
}

/** Stores a value for a head of this epoch. What is small stays inside the head, and costs no request. */
export async function store(
  cluster: Cluster,
  { release, epoch, inlineBytes }: { release: Release; epoch: number; inlineBytes: number },
  value: unknown,
): Promise<Stored> {
  const packed = await pack(value);
  if (packed.length <= inlineBytes) return { inline: packed.toString('base64') };

  const prefix = `windlass-shard.${release.name}.${randomBytes(6).toString('hex')}`;
  const labels = {
    [LABELS.record]: 'shard',
    [LABELS.shardOf]: applySetId(release),
    [LABELS.epoch]: String(epoch),
  };
  const shards: string[] = [];
  for (let from = 0; from < packed.length; from += SHARD_BYTES) {
    const metadata = { name: `${prefix}-${shards.length}`, namespace: release.namespace, labels };
    const data = { shard: packed.subarray(from, from + SHARD_BYTES).toString('base64') };
    await cluster.create({
      apiVersion: 'v1',
      kind: 'Secret',
      metadata,
      type: 'windlass.dev/shard',
      immutable: true,
      data,
    });
    shards.push(metadata.name);
  }
  return { shards, sha256: sha256(packed) };
}

/** Undefined when a shard is gone: another run may have just replaced it. */
export async function load<T>(cluster: Cluster, release: Release, stored: Stored): Promise<T | undefined> {
  const read = async (name: string): Promise<string | undefined> =>
    at(await cluster.get(refTo('v1', 'Secret', name, release.namespace)), 'data', 'shard');
  const parts = 'inline' in stored ? [stored.inline] : await Promise.all(stored.shards.map(read));
  if (!parts.every((part) => part !== undefined)) return undefined;
  const packed = Buffer.concat(parts.map((part) => Buffer.from(part, 'base64')));
  if ('sha256' in stored && sha256(packed) !== stored.sha256)
    throw damaged(release, 'a shard does not match its hash');
  return JSON.parse((await promisify(gunzip)(packed)).toString()) as T;
}

export function damaged(release: Release, cause: string): WindlassError {
  const fix = `restore its Secrets from a backup, or delete Secret ${headName(release)} and deploy again`;
  return new WindlassError(
    'Unreadable',
    `the record of release ${releaseKey(release)} is damaged: ${cause}; ${fix}`,
  );
}

function shardsOf(head: Head | undefined): string[] {
  const stored = head ? [head.inventory, ...head.revisions.flatMap(({ snapshot }) => snapshot ?? [])] : [];
  return stored.flatMap((part) => ('shards' in part ? part.shards : []));
}

/** Deletes the shards that the head does not name, but none of a later epoch: its head may be about to land. */
export async function sweepShards(
  cluster: Cluster,
  { release, head, uid }: RecordState & { release: Release },
  epoch: number,
): Promise<void> {
  const { namespace } = release;
  const labelSelector = `${LABELS.shardOf}=${applySetId(release)}`;
  const used = new Set(shardsOf(head));
  const shards = await cluster.list({
    apiVersion: 'v1',
    kind: 'Secret',
    namespace,
    labelSelector,
    metadataOnly: true,
  });
  const unused = shards.filter(
    ({ metadata }) => !used.has(metadata.name) && Number(metadata.labels?.[LABELS.epoch]) <= epoch,
  );
  if (unused.length === 0) return;
  // A list that was answered late may be of a new record, whose epochs count from 1 again. No name is used twice.
  if ((await cluster.get(refTo('v1', 'Secret', headName(release), namespace)))?.metadata.uid !== uid) return;
  await Promise.all(unused.map((shard) => cluster.delete(shard)));
}

/** Sweeps only when there can be something to sweep: a shard that the new head let go, or a run that never ended. */
export async function sweepReplaced(
  cluster: Cluster,
  before: Head | undefined,
  after: RecordState & { release: Release },
): Promise<void> {
  const { epoch, lease, revisions } = after.head;
  const used = new Set(shardsOf(after.head));
  if (!revisions.at(-1)?.unfinished && shardsOf(before).every((name) => used.has(name))) return;
  // The holder of a lease will store more under its epoch, and a sweep that wakes late must not take that.
  await sweepShards(cluster, after, lease ? epoch - 1 : epoch);
}
