import { createHash } from 'node:crypto';
import { posix } from 'node:path';
import { promisify } from 'node:util';
import { gunzip, gzip } from 'node:zlib';
import { canonical } from '../../model/data/canonical.js';
import { invalidInput } from '../../model/failure.js';
import { at, type ObjectRef, refTo } from '../../model/kubernetes/object.js';
import { TENANT_LABELS } from '../../model/tenant/kind.js';
import type { Pool } from '../../model/tenant/settings.js';
import { decodePack, encodePack, type Pack } from '../../source/pack/format.js';
import type { Dependencies } from '../dependencies.js';
import { isApiError } from '../kubernetes/api-error.js';
import { abortSignal } from '../lifecycle.js';
import { SHARD_BYTES } from '../release/shards.js';
import { packTemplate } from '../render/template.js';
import { openTenantCluster, settingsOf } from './settings.js';

/** All of a pool, besides its version, that decides what a tenant is rendered to. */
export interface PoolRevision extends Pick<Pool, 'namespace' | 'values' | 'template'> {
  pack: Pack;
}

/** The pool as the worker's files have it now. */
export async function currentRevision(deps: Dependencies, pool: Pool): Promise<PoolRevision> {
  const { namespace, values, template } = pool;
  const tools = { settings: deps.config.render, home: deps.home, findTool: deps.findTool };
  return { namespace, values, template, pack: await packTemplate(tools, settingsOf(deps).folder, template) };
}

/** The same wherever a worker has the files. Keyed, since it reaches history and the values may be secret. */
function idOf({ artifacts }: Dependencies, { pack, ...settings }: PoolRevision): string {
  const files = [...pack.files].map(([key, bytes]) => [
    posix.relative(`/${pack.shownFrom}`, `/${key}`),
    createHash('sha256').update(bytes).digest('hex'),
  ]);
  return artifacts.fingerprint(canonical([settings, Object.fromEntries(files)])).slice(0, 12);
}

const lastSeen = new WeakMap<Pool, string>();

/** The id of the pool's revision when this worker last read its files. */
export async function lastRevisionId(deps: Dependencies, pool: Pool): Promise<string> {
  if (!lastSeen.has(pool)) lastSeen.set(pool, idOf(deps, await currentRevision(deps, pool)));
  return lastSeen.get(pool) as string;
}

function secretOf(deps: Dependencies, pool: Pool, suffix: string): ObjectRef {
  return refTo('v1', 'Secret', `windlass-pool.${pool.name}.${suffix}`, settingsOf(deps).keyspaces.plain);
}

/** Reads the pool's files, and keeps them in the cluster, where they outlast the worker's. Gives the revision's id. */
export async function storeRevision(deps: Dependencies, pool: Pool): Promise<string> {
  const revision = await currentRevision(deps, pool);
  const id = idOf(deps, revision);
  lastSeen.set(pool, id);
  const [cluster, signal] = [await openTenantCluster(deps), abortSignal()];
  if (await cluster.get(secretOf(deps, pool, id), { signal })) return id;

  const create = async (suffix: string, data: Buffer): Promise<void> => {
    const { metadata, ...type } = secretOf(deps, pool, suffix);
    const labels = { [TENANT_LABELS.poolRevision]: id };
    const content = { immutable: true, data: { data: data.toString('base64') } };
    await cluster
      .create({ ...type, metadata: { ...metadata, labels }, ...content }, { signal })
      .catch((error: unknown) => isApiError(error, 'already-exists') || Promise.reject(error));
  };
  const { pack, ...settings } = revision;
  const packed = await promisify(gzip)(encodePack(pack));
  const shards: string[] = [];
  for (let from = 0; from < packed.length; from += SHARD_BYTES) {
    // Named by content: two workers may store one revision at once, from files at different paths.
    const shard = packed.subarray(from, from + SHARD_BYTES);
    const name = `${id}.${deps.artifacts.fingerprint(shard.toString('base64')).slice(0, 12)}`;
    await create(name, shard);
    shards.push(name);
  }
  await create(id, Buffer.from(JSON.stringify({ format: 1, ...settings, shards })));
  return id;
}

export async function loadRevision(deps: Dependencies, pool: Pool, id: string): Promise<PoolRevision> {
  const cluster = await openTenantCluster(deps);
  const read = async (suffix: string): Promise<Buffer> => {
    const ref = secretOf(deps, pool, suffix);
    const data = at<string>(await cluster.get(ref, { signal: abortSignal() }), 'data', 'data');
    if (data !== undefined) return Buffer.from(data, 'base64');
    throw invalidInput({
      place: `Secret ${ref.metadata.namespace}/${ref.metadata.name}`,
      cause: `is gone, and held the revision of pool ${pool.name} that the tenant runs`,
      fix: "restore it, or take the pool's current revision with `windlass tenant reconcile`",
    });
  };
  const stored = JSON.parse((await read(id)).toString()) as Omit<PoolRevision, 'pack'> & { shards: string[] };
  const packed = Buffer.concat(await Promise.all(stored.shards.map(read)));
  return { ...stored, pack: decodePack(await promisify(gunzip)(packed)) };
}
