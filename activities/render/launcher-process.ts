// The small process of launcher.ts. It ends with the worker, and takes its programs along.
import { messageOf, WindlassError } from '../../model/failure.js';
import type { Launch, LaunchResult } from './launcher.js';
import { runTool } from './tool.js';

const running = new Map<number, AbortController>();

async function launch({ id, run }: Launch): Promise<void> {
  if (!run) return running.get(id)?.abort();
  const stopping = new AbortController();
  running.set(id, stopping);
  const { settings, program, name, args, options } = run;
  const host = { settings, home: options.cwd, signal: stopping.signal, findTool: async () => program };
  const answer = await runTool(host, name, args, options).then(
    (result): LaunchResult => ({ id, result }),
    (error: unknown): LaunchResult => ({
      id,
      type: error instanceof WindlassError ? error.type : 'Unreachable',
      message: messageOf(error),
    }),
  );
  running.delete(id);
  if (process.connected) process.send?.(answer);
}

process.on('message', (message: Launch) => void launch(message));
process.on('disconnect', () => running.forEach((stopping) => stopping.abort()));
