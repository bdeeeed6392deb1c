import { spawn } from 'node:child_process';
import { once } from 'node:events';
import { eventually } from '../../support/eventually.js';

/** Starts a server, and waits until it has printed `ready`. Gives what ends it. */
export async function startServer(
  [program, ...args]: [string, ...string[]],
  cwd: string,
  ready: RegExp,
): Promise<() => Promise<unknown>> {
  const server = spawn(program, args, { cwd });
  const exited = once(server, 'exit');
  const stop = () => (server.kill('SIGKILL'), exited);
  let output = '';
  for (const stream of [server.stdout, server.stderr]) stream.on('data', (chunk) => (output += chunk));
  const failure = () => new Error(`${program} did not start:\n${output}`);
  const started = eventually(() => {
    if (!ready.test(output) && server.exitCode === null) throw failure();
  }, 240_000);
  await started.catch(stop);
  if (!ready.test(output)) throw failure();
  return stop;
}
