import type { Plan } from '../../model/plan/plan.js';
import { RUN_MESSAGES } from '../../model/run/messages.js';
import type { Dependencies } from '../dependencies.js';
import type { WaitProgress } from './await-health.js';

/** Each signal adds to the run's history, so a short wait sends none, and a long one sends ever fewer. */
const FIRST_PAUSE_MS = 2000;
const GROWTH = 1.25;
const TELL_WITHIN_MS = 2000;

/** Runs a wait, and keeps the status of its run naming what it still waits for. `hooks` is the title of a step of hooks. */
export async function namingPending(
  { temporal }: Dependencies,
  { claim, cluster, verdict, stack, release }: Plan,
  wait: (onProgress: (progress: WaitProgress) => void) => Promise<void>,
  hooks?: string,
): Promise<void> {
  const run = temporal.workflow.getHandle(claim.id, claim.runId);
  let latest: WaitProgress;
  let timer: NodeJS.Timeout | undefined;
  let pauseMs = FIRST_PAUSE_MS;
  let told: Promise<void> | undefined;
  const tell = (): void => {
    timer = undefined;
    pauseMs *= GROWTH;
    const titleSaysIt = latest.settling || (latest.healthy === 0 && verdict !== 'unchanged' && !hooks);
    if (titleSaysIt) return;
    told = temporal
      .withDeadline(Date.now() + TELL_WITHIN_MS, () =>
        run.signal(RUN_MESSAGES.waiting, { ...latest, cluster, hooks, release: stack && release.name }),
      )
      // The wait does not depend on it.
      .catch(() => undefined);
  };
  try {
    await wait((progress) => {
      latest = progress;
      timer ??= setTimeout(tell, pauseMs);
    });
  } finally {
    clearTimeout(timer);
    // It must not arrive during the next phase.
    await told;
  }
}
