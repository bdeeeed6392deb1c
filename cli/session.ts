import { type Backend, configuredAddress, openBackend } from '../client/backend.js';
import type { Embedded, Need } from '../embedded/engine.js';
import { interrupted } from './exit.js';
import { terminal } from './terminal/lend.js';

export interface Session {
  backend: Backend;
  /** Set when no Temporal address is configured. */
  embedded?: Embedded;
  /** Replaces what is done after Ctrl-C, before the session closes. */
  onInterrupt(cleanUp: () => void | Promise<void>): void;
}

/** Runs a command's work against the configured Temporal, or else against an embedded one that lasts as long. */
export async function withSession(need: Need, work: (session: Session) => Promise<unknown>): Promise<void> {
  const interrupt = interrupted();
  const embedded = (await configuredAddress())
    ? undefined
    : await (await import('../embedded/engine.js')).startEmbedded(need, terminal);
  let cleanUp: (() => void | Promise<void>) | undefined;
  let code: number | undefined;
  void interrupt.then((given) => (code = given));
  try {
    const backend = embedded?.backend ?? (await openBackend({}));
    if (need.worker !== false) await embedded?.serve();
    const session: Session = { backend, embedded, onInterrupt: (given) => (cleanUp = given) };
    if (code === undefined)
      await Promise.race([work(session), interrupt, ...(embedded ? [embedded.failed] : [])]);
    if (code !== undefined) {
      await cleanUp?.();
      await embedded?.abandon();
    }
  } finally {
    await embedded?.stop();
  }
  if (code !== undefined) process.exitCode = code;
}
