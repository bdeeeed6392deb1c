import { createHash } from 'node:crypto';
import { posix } from 'node:path';
import { promisify } from 'node:util';
import { gunzip, gzip } from 'node:zlib';
import { LRUCache } from 'lru-cache';
import { canonical } from '../../model/data/canonical.js';
import { invalidInput } from '../../model/failure.js';
import { at, type ObjectRef, refTo } from '../../model/kubernetes/object.js';
import { TENANT_LABELS } from '../../model/tenant/kind.js';
import type { Pool } from '../../model/tenant/settings.js';
import { decodePack, encodePack, type Pack } from '../../source/pack/format.js';
import type { Dependencies } from '../dependencies.js';
import { abortSignal } from '../lifecycle.js';
import { SHARD_BYTES } from '../release/shards.js';
import { packTemplate } from '../render/template.js';
import { createRecord, recordNamespace, recordNamespaces } from './records.js';
import { openTenantCluster, settingsOf } from './settings.js';

/** All of a pool, besides its version, that decides what a tenant is rendered to. */
export interface PoolRevision extends Pick<Pool, 'namespace' | 'values' | 'plans' | 'template'> {
  pack: Pack;
}

/** The pool as the worker's files have it now. */
export async function currentRevision(deps: Dependencies, pool: Pool): Promise<PoolRevision> {
  const { namespace, values, plans, template } = pool;
  const tools = { settings: deps.config.render, home: deps.home, findTool: deps.findTool };
  return {
    namespace,
    values,
    plans,
    template,
    pack: await packTemplate(tools, settingsOf(deps).folder, template),
  };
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
/** By id, which stands for the content. A plan or a check finds here a revision that nothing has stored yet. */
const recent = new LRUCache<string, PoolRevision>({ max: 16 });

async function readFiles(deps: Dependencies, pool: Pool): Promise<[id: string, PoolRevision]> {
  const revision = await currentRevision(deps, pool);
  const id = idOf(deps, revision);
  lastSeen.set(pool, id);
  recent.set(id, revision);
  return [id, revision];
}

/** The id of the pool's revision as its files are now. */
export async function readRevisionId(deps: Dependencies, pool: Pool): Promise<string> {
  return (await readFiles(deps, pool))[0];
}

/** The id of the pool's revision when this worker last read its files. */
export async function lastRevisionId(deps: Dependencies, pool: Pool): Promise<string> {
  return lastSeen.get(pool) ?? readRevisionId(deps, pool);
}

function secretOf(pool: Pool, suffix: string, namespace: string): ObjectRef {
  return refTo('v1', 'Secret', `windlass-pool.${pool.name}.${suffix}`, namespace);
}

/** The id of the pool's current revision. Rejects unless that is in the cluster already. */
export async function storedRevisionId(deps: Dependencies, pool: Pool): Promise<string> {
  const id = await readRevisionId(deps, pool);
  if (await isStored(deps, pool, id)) return id;
  throw new Error(`revision ${id} is still to be stored`);
}

async function isStored(deps: Dependencies, pool: Pool, id: string): Promise<boolean> {
  const cluster = await openTenantCluster(deps);
  return (
    (await cluster.get(secretOf(pool, id, await recordNamespace(deps)), { signal: abortSignal() })) !==
    undefined
  );
}

/** For each pool, the id of its first revision that is still in the cluster. */
export async function oldestRevisionIds(deps: Dependencies, pools: Pool[]): Promise<(string | undefined)[]> {
  const cluster = await openTenantCluster(deps);
  const labelSelector = TENANT_LABELS.poolRevision;
  const query = { apiVersion: 'v1', kind: 'Secret', labelSelector, metadataOnly: true };
  const lists = (await recordNamespaces(deps)).map((namespace) =>
    cluster.list({ ...query, namespace }, { signal: abortSignal() }),
  );
  const stored = (await Promise.all(lists)).flat().map(({ metadata }) => {
    // They never change, so the resource version orders those of one second.
    const [madeAt, order] = [Date.parse(metadata.creationTimestamp ?? ''), Number(metadata.resourceVersion)];
    return { name: metadata.name, id: metadata.labels?.[labelSelector] ?? '', madeAt, order };
  });
  stored.sort((a, b) => a.madeAt - b.madeAt || a.order - b.order);
  return pools.map(
    (pool) => stored.find(({ name, id }) => name === secretOf(pool, id, '').metadata.name)?.id,
  );
}

/** Reads the pool's files, and keeps them in the cluster, where they outlast the worker's. Gives the revision's id. */
export async function storeRevision(deps: Dependencies, pool: Pool): Promise<string> {
  const [id, revision] = await readFiles(deps, pool);
  if (await isStored(deps, pool, id)) return id;

  const namespace = await recordNamespace(deps);
  const create = (suffix: string, data: Buffer): Promise<void> => {
    const { metadata, ...type } = secretOf(pool, suffix, namespace);
    const labels = { [TENANT_LABELS.poolRevision]: id };
    return createRecord(deps, {
      ...type,
      metadata: { ...metadata, labels },
      data: { data: data.toString('base64') },
    });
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

/** It is also looked for beside the tenant's record, in case the worker's record namespace has changed since. */
export async function loadRevision(
  deps: Dependencies,
  pool: Pool,
  id: string,
  home?: string,
): Promise<PoolRevision> {
  const known = recent.get(id);
  if (known) return known;
  const [cluster, namespace] = [await openTenantCluster(deps), await recordNamespace(deps)];
  const read = async (suffix: string): Promise<Buffer> => {
    for (const within of new Set([...(await recordNamespaces(deps)), home ?? namespace])) {
      const secret = await cluster.get(secretOf(pool, suffix, within), { signal: abortSignal() });
      const data = at<string>(secret, 'data', 'data');
      if (data !== undefined) return Buffer.from(data, 'base64');
    }
    throw invalidInput({
      place: `Secret ${namespace}/${secretOf(pool, suffix, namespace).metadata.name}`,
      cause: `is gone, and held the revision of pool ${pool.name} that the tenant runs`,
      fix: "restore it, or take the pool's current revision with `windlass tenant reconcile`",
    });
  };
  const stored = JSON.parse((await read(id)).toString()) as Omit<PoolRevision, 'pack'> & { shards: string[] };
  const packed = Buffer.concat(await Promise.all(stored.shards.map(read)));
  const revision = { ...stored, pack: decodePack(await promisify(gunzip)(packed)) };
  recent.set(id, revision);
  return revision;
}
