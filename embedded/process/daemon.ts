import type { ChildProcess } from 'node:child_process';
import { readFileSync } from 'node:fs';
import { setTimeout as sleep } from 'node:timers/promises';
import { WindlassError } from '../../model/failure.js';
import { logFile, spawnRecorded } from './pids.js';

const START_DEADLINE_MS = 180_000;

export interface DaemonSpec {
  /** Names its log and its pid file in `folder`. */
  name: string;
  folder: string;
  program: string;
  args: string[];
  env?: NodeJS.ProcessEnv;
  /** Asked until it says yes. A rejection counts as no. */
  ready?: () => Promise<boolean>;
}

/** A server process that can be stopped and started again with the same arguments. */
export class Daemon {
  private child?: ChildProcess;
  /** Settles when the latest start has ended, for whatever reason. */
  exited: Promise<void> = Promise.resolve();

  constructor(private readonly spec: DaemonSpec) {}

  async start(): Promise<void> {
    const { name, folder, env, ready = async () => true } = this.spec;
    // The user's own ETCD_*, TEMPORAL_* and proxy variables must not steer these servers.
    const { PATH, HOME, TMPDIR, GOMAXPROCS } = process.env;
    const inherited = { PATH, HOME, TMPDIR, GOMAXPROCS };
    const child = (this.child = spawnRecorded(this.spec, { cwd: folder, env: { ...inherited, ...env } }));

    let ending: string | undefined;
    this.exited = new Promise<string>((resolve) => {
      child.once('error', (error) => resolve(error.message));
      child.once('exit', (code, signal) => resolve(`it ended with ${signal ?? `exit code ${code}`}`));
    }).then((how) => void (ending = how));

    const deadline = Date.now() + START_DEADLINE_MS;
    for (let pause = 20; !(await ready().catch(() => false)); pause = Math.min(pause + 2, 200)) {
      const cause = ending ?? (Date.now() > deadline ? 'it did not become ready' : undefined);
      if (cause) {
        await this.stop();
        const tail = readFileSync(logFile(folder, name), 'utf8').trimEnd().split('\n').slice(-5).join('\n');
        throw new WindlassError('Unreachable', `${name} did not start: ${cause}\n${tail}`);
      }
      await sleep(pause);
    }
  }

  /** Kills it. What these servers keep is either disposable or already on disk. */
  async stop(): Promise<void> {
    this.child?.kill('SIGKILL');
    await this.exited;
  }
}
