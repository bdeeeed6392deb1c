import { connectPostgres } from '../../postgres.js';
import { REQUEST_TIMEOUT_MS } from '../source.js';
import type { OutboxDatabase } from './database.js';

export async function connect(url: string): Promise<OutboxDatabase> {
  const client = await connectPostgres(url, REQUEST_TIMEOUT_MS);
  return {
    async query<Row>(sql: string, values?: unknown[]) {
      let position = 0;
      const numbered = sql.replaceAll('?', () => `$${++position}`);
      return (await client.query(numbered, values)).rows as Row[];
    },
    close: () => client.end(),
    begin: () => client.query('BEGIN ISOLATION LEVEL READ COMMITTED'),
    quote: (name) => `"${name}"`,
    later: "now() + ? * interval '1 millisecond'",
    age: (column) => `extract(epoch FROM now() - ${column}) * 1000`,
    text: (column) => `${column}::text`,
  };
}
