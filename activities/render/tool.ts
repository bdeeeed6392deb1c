import { spawn } from 'node:child_process';
import { once } from 'node:events';
import { availableParallelism } from 'node:os';
import pLimit from 'p-limit';
import { invalidInput, messageOf, WindlassError } from '../../model/failure.js';
import { LIMITS, RENDER_TOO_LARGE } from '../../model/limits.js';
import { milliseconds, timerDelay } from '../../model/text/duration.js';
import { matchesGlob } from '../../model/text/patterns.js';
import type { ToolHost, ToolResult } from './renderer.js';

const LONGEST_ERROR = 64 * 1024;
const NETWORK = ['HTTP_PROXY', 'HTTPS_PROXY', 'NO_PROXY', 'ALL_PROXY', 'SSL_CERT_FILE', 'SSL_CERT_DIR'];

/** Becomes the program, and kills its group once standard input closes, as it does however the worker ends. */
const UNTIL_EOF = 'exec 3<&0; (read -r _ <&3; kill -s KILL 0) >/dev/null 2>&1 & exec "$@"';

/** Most of these programs are Go's, and end before their heap has grown: collecting it is much of their time. */
const GO_RUNTIME = { GOGC: '400' };

const computing = pLimit(2 * availableParallelism());

export interface ToolOptions {
  /** Also the program's HOME and TMPDIR, unless `env` says otherwise. */
  cwd: string;
  input?: string;
  env?: Record<string, string>;
  /** It mostly waits for a server, so that its running out of time is worth a retry. */
  fetches?: boolean;
  /** It never ends by itself, and must not outlive a worker that is killed. It takes no `input`. */
  serves?: boolean;
}

/** The variables that reaching a server takes: proxies, certificates, and those that match the patterns. */
export function networkEnv(...patterns: string[]): Record<string, string> {
  const wanted = (name: string): boolean =>
    [...NETWORK, ...patterns].some((pattern) => matchesGlob(pattern, name.toUpperCase()));
  return Object.fromEntries(
    Object.entries(process.env).flatMap(([name, value]) => (wanted(name) && value ? [[name, value]] : [])),
  );
}

/** Runs a program with its arguments as they are and without the worker's environment, within a deadline and an output limit. */
export async function runTool(
  host: ToolHost,
  name: string,
  args: readonly string[],
  options: ToolOptions,
): Promise<ToolResult> {
  const program = await host.findTool(name);
  const run = (): Promise<ToolResult> => supervise(host, name, program, args, options);
  return options.fetches ? run() : computing(run);
}

async function supervise(
  { settings, signal }: ToolHost,
  name: string,
  program: string,
  args: readonly string[],
  { cwd, input, env, fetches, serves }: ToolOptions,
): Promise<ToolResult> {
  signal?.throwIfAborted();
  const bare = { PATH: process.env.PATH, HOME: cwd, TMPDIR: cwd, LC_ALL: 'C', NO_COLOR: '1', ...GO_RUNTIME };
  // In a group of its own, so that whatever it starts can be stopped with it.
  const options = { cwd, env: { ...bare, ...env }, detached: true };
  const child = serves
    ? spawn('/bin/sh', ['-c', UNTIL_EOF, name, program, ...args], options)
    : spawn(program, args, options);
  const chunks: Buffer[] = [];
  let size = 0;
  let stderr = '';
  let stopped: unknown;

  const stop = (reason: unknown): void => {
    stopped ??= reason;
    child.stdout.destroy();
    child.stderr.destroy();
    try {
      if (child.pid) process.kill(-child.pid, 'SIGKILL');
    } catch {
      child.kill('SIGKILL');
    }
  };
  const abort = (): void => stop(signal?.reason);
  const cause = `did not finish within ${settings.timeout}`;
  const late = fetches
    ? new WindlassError('Unreachable', `${name} ${cause}`)
    : invalidInput({
        place: name,
        cause,
        fix: "look for a loop without end, or raise the worker's render.timeout",
      });
  const deadline = setTimeout(stop, timerDelay(milliseconds(settings.timeout)), late);
  signal?.addEventListener('abort', abort);

  child.stdout.on('data', (chunk: Buffer) => {
    chunks.push(chunk);
    if ((size += chunk.length) > LIMITS.renderBytes)
      stop(invalidInput({ place: `the output of ${name}`, ...RENDER_TOO_LARGE }));
  });
  child.stderr
    .setEncoding('utf8')
    .on('data', (text: string) => (stderr = (stderr + text).slice(-LONGEST_ERROR)));
  // A program that fails early never reads its input, and its own error says more than EPIPE.
  child.stdin.on('error', () => undefined);
  if (!serves) child.stdin.end(input);

  try {
    const [code, killedBy] = await once(child, 'close').catch((error: unknown) => {
      throw new WindlassError('ToolMissing', `${name} cannot be started: ${messageOf(error)}`);
    });
    if (stopped) throw stopped;
    stderr = stderr.trim() || `${name} ended with ${killedBy ?? code}`;
    return { ok: code === 0, stdout: Buffer.concat(chunks), stderr };
  } finally {
    clearTimeout(deadline);
    signal?.removeEventListener('abort', abort);
  }
}
