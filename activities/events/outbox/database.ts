/** One connection, and the few pieces of SQL in which the databases differ. */
export interface OutboxDatabase {
  /** Takes `?` for each value. A `bigint` comes back as text. */
  query<Row>(sql: string, values?: unknown[]): Promise<Row[]>;
  close(): Promise<unknown>;
  /** Starts a transaction that locks the rows that it reads and no gaps, so the service's inserts never wait. */
  begin(): Promise<unknown>;
  quote(name: string): string;
  /** The server's time, some milliseconds on. It takes them as one value. */
  later: string;
  /** The milliseconds since a column's time, by the server's clock. */
  age(column: string): string;
  text(column: string): string;
}
