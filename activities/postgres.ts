import type { Client, ClientConfig } from 'pg';
import { secureContext } from '../network/trust.js';

/** What libpq tries for each `sslmode`, in order. The driver knows neither the second attempt nor the default. */
const ATTEMPTS: Record<string, string[] | undefined> = {
  disable: ['disable'],
  allow: ['disable', 'require'],
  prefer: ['require', 'disable'],
  require: ['require'],
  'verify-ca': ['verify-ca'],
  'verify-full': ['verify-full'],
};
const NOT_IN_HBA = '28000';

/** Connects as `psql` would with this URL. No error quotes it. */
export async function connectPostgres(url: string, timeoutMs: number): Promise<Client> {
  const [{ default: pg }, { parse, toClientConfig }] = await Promise.all([
    import('pg'),
    import('pg-connection-string'),
  ]);
  const [address = '', query] = url.split('?');
  const parameters = new URLSearchParams(query);
  const trustsMachine = parameters.get('sslrootcert') === 'system';
  if (trustsMachine) parameters.delete('sslrootcert');
  const implied = trustsMachine || parameters.get('ssl') === 'true' ? 'verify-full' : 'prefer';
  const mode = parameters.get('sslmode') ?? (process.env.PGSSLMODE || implied);
  const [first, second] = Object.hasOwn(ATTEMPTS, mode) ? (ATTEMPTS[mode] ?? []) : [];
  if (!first) throw new Error(`its sslmode is none of ${Object.keys(ATTEMPTS).join(', ')}`);

  async function attempt(sslmode: string): Promise<Client> {
    parameters.set('sslmode', sslmode);
    parameters.set('uselibpqcompat', 'true');
    const config = toClientConfig(parse(`${address}?${parameters.toString()}`));
    const ssl: ClientConfig['ssl'] = typeof config.ssl === 'object' && {
      ...config.ssl,
      secureContext: secureContext(config.ssl),
    };
    const client = new pg.Client({
      ...config,
      ssl,
      connectionTimeoutMillis: timeoutMs,
      query_timeout: timeoutMs,
    });
    // A connection that breaks also fails the query, which is where it is handled.
    client.on('error', () => {});
    await client.connect();
    return client;
  }
  return attempt(first).catch((error: NodeJS.ErrnoException) => {
    if (second && (error.code === NOT_IN_HBA || error.message.includes('does not support SSL')))
      return attempt(second);
    throw error;
  });
}
