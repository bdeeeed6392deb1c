import { readFile } from 'node:fs/promises';
import { type Connection, createConnection, type SslOptions } from 'mysql2/promise';
import { REQUEST_TIMEOUT_MS } from '../source.js';
import type { OutboxDatabase } from './database.js';

/** The values of `ssl-mode`, as MySQL's own clients take them. The driver knows none of them. */
const SSL_MODES = new Map<string, SslOptions | undefined>([
  ['DISABLED', undefined],
  ['PREFERRED', { rejectUnauthorized: false }],
  ['REQUIRED', { rejectUnauthorized: false }],
  ['VERIFY_CA', { rejectUnauthorized: true }],
  ['VERIFY_IDENTITY', { rejectUnauthorized: true, verifyIdentity: true }],
]);

export async function connect(url: string): Promise<OutboxDatabase> {
  const connection = await open(new URL(url));
  // A connection that breaks also fails the query, which is where it is handled.
  connection.on('error', () => {});
  const run = (sql: string) => connection.query({ sql, timeout: REQUEST_TIMEOUT_MS });
  // Nothing is left to the server's defaults. A zone with summer time would have an hour that comes twice.
  await run('SET SESSION TRANSACTION ISOLATION LEVEL READ COMMITTED')
    .then(() => run("SET autocommit = 1, time_zone = '+00:00'"))
    .catch((error: unknown) => {
      connection.destroy();
      throw error;
    });
  return {
    query: async <Row>(sql: string, values?: unknown[]) =>
      (await connection.execute({ sql, values, timeout: REQUEST_TIMEOUT_MS }))[0] as Row[],
    close: async () => connection.destroy(),
    begin: () => run('BEGIN'),
    quote: (name) => `\`${name}\``,
    later: 'now(3) + INTERVAL (? * 1000) MICROSECOND',
    age: (column) => `(unix_timestamp(now(3)) - unix_timestamp(${column})) * 1000`,
    text: (column) => `CAST(${column} AS CHAR)`,
  };
}

async function open(url: URL): Promise<Connection> {
  const { 'ssl-mode': given, 'ssl-ca': caFile, ...others } = Object.fromEntries(url.searchParams);
  // One that is ignored, such as another driver's `tls=true`, would leave the server unverified.
  if (Object.keys(others).length > 0) throw new Error('its URL takes only ssl-mode and ssl-ca');
  const mode = given?.toUpperCase() ?? (caFile ? 'VERIFY_CA' : 'PREFERRED');
  if (!SSL_MODES.has(mode)) throw new Error(`its ssl-mode is none of ${[...SSL_MODES.keys()].join(', ')}`);
  const checks = SSL_MODES.get(mode);
  const options = {
    uri: url.href.split('?')[0],
    ...{ connectTimeout: REQUEST_TIMEOUT_MS, supportBigNumbers: true, bigNumberStrings: true },
  };
  const ssl = checks && { ...checks, ca: caFile && (await readFile(caFile, 'utf8')) };
  return createConnection({ ...options, ssl }).catch((error: NodeJS.ErrnoException) => {
    if (mode === 'PREFERRED' && error.code === 'HANDSHAKE_NO_SSL_SUPPORT') return createConnection(options);
    throw error;
  });
}
