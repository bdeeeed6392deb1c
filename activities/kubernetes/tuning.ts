/** How a connection to a cluster behaves. `connect` takes overrides for any of these. */
export const DEFAULT_TUNING = {
  /** Requests at once. Watches do not count. */
  inFlight: 24,
  /** Objects in one page of a list. */
  pageSize: 500,
  /** One attempt, from sending to the last byte. The server gives up at 60 s. */
  requestMs: 65_000,
  connectMs: 10_000,
  /** How long 5xx answers and lost connections are retried. */
  retryMs: 10_000,
  /** How long 429 answers are retried. */
  throttledMs: 120_000,
  firstBackoffMs: 50,
  longestBackoffMs: 2000,
  /** A connection is pinged this often, and closed after a whole interval without use or without an answer. */
  pingMs: 30_000,
  /** A watch is renewed after one to two times this. */
  watchMs: 300_000,
  /** The age at which discovery is checked against the server again. */
  discoveryMs: 60_000,
  /** The age at which token, certificate and key files are read again. */
  rereadCredentialsMs: 60_000,
};

export type Tuning = typeof DEFAULT_TUNING;

/** Exponential, with jitter so that requests which failed together do not return together. */
export function backoffMs(tuning: Tuning, failures: number): number {
  return Math.min(tuning.longestBackoffMs, tuning.firstBackoffMs * 2 ** failures) * (0.5 + Math.random() / 2);
}
