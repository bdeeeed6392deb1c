import type { Client } from 'pg';
import { milliseconds } from '../../model/text/duration.js';
import { messageOf, WindlassError } from '../../model/failure.js';
import { isFields } from '../../model/kubernetes/object.js';
import { sealedIn } from '../../model/tenant/sealed-values.js';
import type { MirrorRecord } from '../../model/tenant/status.js';
import { readSecretFile } from '../../source/text.js';
import type { Dependencies } from '../dependencies.js';
import { connectPostgres } from '../postgres.js';
import { settingsOf } from './settings.js';
import { sealDirectly } from './values.js';

const UNDEFINED_TABLE = '42P01';

const create = (table: string): string => `
  CREATE TABLE IF NOT EXISTS ${table} (
    namespace text NOT NULL, name text NOT NULL, uid text NOT NULL,
    cluster text NOT NULL, sequence bigint NOT NULL, generation bigint NOT NULL,
    phase text NOT NULL, pool text, keyspace text, deleted boolean NOT NULL,
    spec jsonb, status jsonb NOT NULL, updated_at timestamptz NOT NULL DEFAULT now(),
    PRIMARY KEY (namespace, name, uid))`;

/** An older record never replaces a newer one, and nothing replaces the record of a deletion. */
const upsert = (table: string): string => `
  INSERT INTO ${table} AS old (namespace, name, uid, cluster, sequence, generation, phase, pool, keyspace, deleted, spec, status)
  VALUES ($1, $2, $3, $4, $5, $6, $7, $8, $9, $10, $11, $12)
  ON CONFLICT (namespace, name, uid) DO UPDATE SET
    cluster = $4, sequence = $5, generation = $6, phase = $7, pool = $8, keyspace = $9, deleted = $10,
    spec = COALESCE($11, old.spec), status = $12, updated_at = now()
  WHERE NOT old.deleted AND ($10 OR (old.sequence < $5 AND old.generation <= $6))`;

/** PostgreSQL's jsonb cannot hold U+0000 or half a surrogate pair, and such a record would be retried for ever. */
function json(value: unknown): string | undefined {
  const unfit = /\\\\|\\u(0000|d[89a-f][0-9a-f]{2})/g;
  return value === undefined
    ? value
    : JSON.stringify(value).replace(unfit, (escape, code) => (code ? '\\ufffd' : escape));
}

/** Those of a caller that signals Temporal itself arrive in the clear. */
function withoutClearValues(deps: Dependencies, { tenant, spec }: MirrorRecord): unknown {
  if (!isFields(spec) || !isFields(spec.values) || sealedIn(spec.values) !== undefined) return spec;
  return { ...spec, values: sealDirectly(deps, tenant, spec.values) };
}

export async function mirrorTenant(deps: Dependencies, record: MirrorRecord): Promise<void> {
  const { mirror, cluster } = settingsOf(deps);
  if (!mirror) return;
  const { tenant, sequence, generation, status } = record;
  const spec = withoutClearValues(deps, record);
  const table = mirror.table.replace(/\w+/g, '"$&"');
  const values = [
    ...[tenant.namespace, tenant.name, tenant.uid, cluster, sequence, generation],
    ...[status.phase, status.pool, status.keyspace, status.phase === 'Deleted', json(spec), json(status)],
  ];
  const connectionString = await readSecretFile('tenants.mirror.urlFile', mirror.urlFile);
  let client: Client | undefined;
  try {
    client = await connectPostgres(connectionString, milliseconds(mirror.timeout));
    const write = () => client?.query(upsert(table), values);
    await write()?.catch(async (error: { code?: string }) => {
      if (error.code !== UNDEFINED_TABLE) throw error;
      await client?.query(create(table));
      await write();
    });
  } catch (error) {
    throw new WindlassError('Unreachable', `the mirror did not take the record: ${messageOf(error)}`);
  } finally {
    await client?.end().catch(() => {});
  }
}
