import { constants } from 'node:os';

let first: Promise<number> | undefined;

/**
 * Resolves at the first Ctrl-C or SIGTERM, with the exit code that a shell expects for it. From the first call on,
 * that signal no longer ends the process by itself; a second one does.
 */
export function interrupted(): Promise<number> {
  return (first ??= new Promise((resolve) => {
    let seen = false;
    for (const signal of ['SIGINT', 'SIGTERM'] as const) {
      process.on(signal, () => {
        const code = 128 + constants.signals[signal];
        if (seen) process.exit(code);
        seen = true;
        resolve(code);
      });
    }
  }));
}
