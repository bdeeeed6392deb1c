import { setTimeout as sleep } from 'node:timers/promises';
import { ApiError } from '../../activities/kubernetes/api-error.js';
import { messageOf } from '../../model/failure.js';

/** Does `work` in the background, again and again while the API server is away, until `signal` ends it. */
export function persist(what: string, signal: AbortSignal, work: () => Promise<unknown>): void {
  const attempt = async (): Promise<void> => {
    while (!signal.aborted) {
      try {
        return void (await work());
      } catch (error) {
        if (signal.aborted) return;
        const reason = error instanceof ApiError ? error.reason : undefined;
        if (reason === 'not-found' || reason === 'already-exists' || reason === 'conflict') return;
        console.error(`${what}: ${messageOf(error)}`);
        if (reason === 'invalid') return;
        await sleep(1000);
      }
    }
  };
  void attempt();
}
