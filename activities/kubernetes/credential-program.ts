/** A person sees the program's standard error, or has the program on their terminal. */
export type Streams = 'shown' | 'terminal';

interface Call {
  streams?: Streams;
  env: NodeJS.ProcessEnv;
  input?: string;
  timeoutMs: number;
  signal?: AbortSignal;
}

export interface ProgramResult {
  stdout: string;
  stderr?: string;
  timedOut: boolean;
  /** Absent if it was killed, or never started. */
  exitCode?: number;
  /** Why it could not be started, such as ENOENT. */
  code?: string;
}

/** Runs a program that prints a credential. It never rejects, since execa's errors quote the output. */
export async function runCredentialProgram(
  program: string,
  args: string[],
  { env, input = '', streams, timeoutMs, signal }: Call,
): Promise<ProgramResult> {
  const { execa } = await import('execa');
  const running = execa(program, args, {
    env,
    ...(streams === 'terminal' ? { stdin: 'inherit', stderr: 'inherit' } : { input }),
    timeout: timeoutMs,
    cancelSignal: signal,
    reject: false,
  });
  if (streams === 'shown') running.stderr?.pipe(process.stderr, { end: false });
  // Killing a wrapper script leaves what it started, which would hold the output open for ever.
  const deadline = setTimeout(
    () => [running.stdout, running.stderr].forEach((pipe) => pipe?.destroy()),
    timeoutMs,
  );
  return running.finally(() => clearTimeout(deadline));
}
