import type { FullStatus } from '../../client/report.js';
import type { Run } from '../../client/run.js';
import { isOver } from '../../model/status.js';
import type { Session } from '../session.js';
import { note, print, printJson } from '../terminal/output.js';
import { openProgress } from '../terminal/progress.js';
import { outcomeText, planText } from '../terminal/report.js';
import { shellWord } from '../terminal/shell.js';
import { approvalText, canDecideHere, decideHere } from './approval.js';

export interface Attendance {
  /** Standard output is kept for one JSON object, or one document, which the caller prints. */
  quiet?: boolean;
  /** The run writes nothing and is of no use to anyone else, so Ctrl-C cancels it. */
  disposable?: boolean;
}

function leavingText({ embedded }: Session, run: Run, doing: string): string {
  const id = shellWord(run.id);
  const paused = embedded && !embedded.lasting;
  return [
    `\n${run.id} is ${paused ? 'paused, because its worker stops with this command' : 'still running'}: ${doing}`,
    `  ${paused ? 'resume' : 'follow'} it:  windlass resume ${id}`,
    `  cancel it:  windlass cancel ${id}`,
  ].join('\n');
}

/** Follows a run to its end: shows progress, shows each plan that needs approval, and asks on a terminal. */
export async function attend(
  session: Session,
  run: Run,
  { quiet, disposable }: Attendance,
): Promise<FullStatus> {
  const progress = openProgress();
  const show = quiet ? note : print;
  let doing = 'starting';
  let shownDigest: string | null = null;
  let question: AbortController | undefined;
  let left = false;

  session.onInterrupt(async () => {
    left = true;
    progress.pause();
    if (disposable) await run.cancel();
    else note(leavingText(session, run, doing));
  });

  try {
    for await (const status of run.follow({ intervalMs: progress.intervalMs })) {
      if (left) continue;
      doing = status.message;
      const waiting = status.outcome === 'awaiting-approval';
      if (!waiting || status.planDigest !== shownDigest) {
        question?.abort();
        question = undefined;
      }
      if (!question) progress.show(status);

      if (isOver(status)) {
        const full = await run.details(status);
        const plan = status.planDigest === shownDigest && shownDigest !== null ? [] : planText(full);
        if (!quiet) print([...plan, ...outcomeText(full)].join('\n'));
        return full;
      }
      if (waiting && status.planDigest && status.planDigest !== shownDigest) {
        shownDigest = status.planDigest;
        progress.pause();
        show([...planText(await run.details(status)), ...approvalText(status)].join('\n'));
        if (canDecideHere(status))
          void decideHere(run, shownDigest, (question = new AbortController()).signal);
      }
    }
  } finally {
    question?.abort();
    progress.pause();
  }
  // Only after Ctrl-C, while the session closes.
  return new Promise(() => undefined);
}

/** Prints a status at one go: as JSON, or as its plan and how it stands. */
export function printStatus(status: FullStatus, json?: boolean): void {
  if (json) printJson(status);
  else print([...planText(status), ...outcomeText(status), ...approvalText(status)].join('\n'));
}
