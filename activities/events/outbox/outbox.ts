import { setTimeout as sleep } from 'node:timers/promises';
import pLimit from 'p-limit';
import { LARGEST_EVENT } from '../../../model/events/read.js';
import type { OutboxSettings } from '../../../model/events/settings.js';
import { invalidInput } from '../../../model/failure.js';
import { milliseconds, timerDelay } from '../../../model/text/duration.js';
import { type Delivery, type MessageSource, type MessageSourceContext, readCredential } from '../source.js';
import type { OutboxDatabase } from './database.js';

const BATCH = 32;

interface Row {
  id: string;
  body: string | null;
  age: string;
}

/**
 * A table as a queue. It keeps no position: a row is due until it is deleted or has an error, so one that commits after
 * its successors is found by the next look.
 */
export async function openOutbox(
  { urlFile, table, pollEvery }: OutboxSettings,
  { place, cluster, leaseMs }: MessageSourceContext,
): Promise<MessageSource> {
  const { use, close } = await session(`${place}.urlFile`, urlFile);
  const nameIn = ({ quote }: OutboxDatabase): string => table.split('.').map(quote).join('.');

  const lease = (db: OutboxDatabase, id: string, ms: number) =>
    db.query(`UPDATE ${nameIn(db)} SET leased_until = ${db.later} WHERE id = ?`, [ms, id]);

  async function leaseBatch(db: OutboxDatabase): Promise<Row[]> {
    await db.begin();
    const rows = await db.query<Row>(
      `SELECT id, left(${db.text('event')}, ${LARGEST_EVENT + 1}) AS body, ${db.age('created_at')} AS age
       FROM ${nameIn(db)}
       WHERE error IS NULL AND (cluster IS NULL OR cluster = ?)
         AND (leased_until IS NULL OR leased_until <= current_timestamp(3))
       ORDER BY id LIMIT ${BATCH} FOR UPDATE SKIP LOCKED`,
      [cluster],
    );
    for (const { id } of rows) await lease(db, id, leaseMs);
    await db.query('COMMIT');
    return rows;
  }

  const delivery = ({ id, body, age }: Row): Delivery => ({
    ...{ id: String(id), body: Buffer.from(body ?? ''), sentAt: Date.now() - Number(age) },
    lease: (ms) => use((db) => lease(db, id, ms)),
    acknowledge: () => use((db) => db.query(`DELETE FROM ${nameIn(db)} WHERE id = ?`, [id])),
    setAside: (reason) =>
      use((db) =>
        db.query(`UPDATE ${nameIn(db)} SET error = ?, leased_until = NULL WHERE id = ?`, [reason, id]),
      ),
  });

  return {
    async receive(signal) {
      const rows = await use(leaseBatch);
      if (rows.length === 0) await sleep(timerDelay(milliseconds(pollEvery)), undefined, { signal });
      return rows.map(delivery);
    },
    close,
  };
}

/** One connection, used by one caller at a time. A failure ends it, and with it any transaction. */
async function session(place: string, urlFile: string) {
  async function connector(): Promise<() => Promise<OutboxDatabase>> {
    const url = await readCredential(place, urlFile);
    const scheme = /^(mysql|postgres)(ql)?:\/\//.exec(url)?.[1];
    if (!scheme) throw invalidInput({ place, cause: `expected a mysql:// or postgres:// URL in ${urlFile}` });
    const { connect } = await (scheme === 'mysql' ? import('./mysql.js') : import('./postgres.js'));
    return () => connect(url);
  }
  await connector();

  const inTurn = pLimit(1);
  let db: OutboxDatabase | undefined;
  async function close(): Promise<void> {
    const open = db;
    db = undefined;
    await open?.close().catch(() => undefined);
  }
  async function attempt<T>(work: (db: OutboxDatabase) => Promise<T>): Promise<T> {
    try {
      // The file is read for each connection, so that a password can be rotated in place.
      return await work((db ??= await (await connector())()));
    } catch (error) {
      await close();
      throw error;
    }
  }
  return { use: <T>(work: (db: OutboxDatabase) => Promise<T>) => inTurn(attempt<T>, work), close };
}
