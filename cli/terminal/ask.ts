import { prepared } from './output.js';

export function canAsk(): boolean {
  return process.stdin.isTTY && process.stderr.isTTY;
}

/** Asks a yes-or-no question. Undefined if the input ends, or if `signal` withdraws the question. */
export async function confirm(question: string, signal?: AbortSignal): Promise<boolean | undefined> {
  const { createInterface } = await import('node:readline');
  if (signal?.aborted) return undefined;
  // The terminal keeps editing the line itself, so Ctrl-C stays a signal.
  const lines = createInterface({ input: process.stdin, terminal: false, signal });
  process.stderr.write(prepared(`${question} [y/N] `, 'stderr'));
  for await (const line of lines) {
    lines.close();
    return /^y(es)?$/i.test(line.trim());
  }
  process.stderr.write('\n');
  return undefined;
}
