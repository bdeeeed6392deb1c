import type { Command } from 'commander';
import { listRuns } from '../../client/list.js';
import type { FullStatus } from '../../client/report.js';
import { findRun } from '../../client/run.js';
import { describeRun } from '../../client/status.js';
import { requireWorker } from '../../client/workers.js';
import { invalidInput } from '../../model/failure.js';
import { EXIT_BY_OUTCOME } from '../exit.js';
import { runId } from '../flags/parsers.js';
import { attend } from '../run/attend.js';
import { conclude } from '../run/launch.js';
import { type Session, withSession } from '../session.js';
import { note, printJson } from '../terminal/output.js';
import { bold } from '../terminal/style.js';

async function resumeOne(session: Session, id: string, json?: boolean): Promise<void> {
  const { link, embedded } = session;
  const { status, taskQueue } = await describeRun(link, id);
  if (status.name === 'RUNNING') {
    if (embedded && taskQueue !== link.taskQueue) {
      const fix = 'set KUBECONFIG as it was then';
      throw invalidInput({ place: id, cause: 'it was started with another kubeconfig', fix });
    }
    await (embedded ? embedded.serve(link, id) : requireWorker(link, taskQueue));
  }
  await conclude(session, await findRun(link, id), { json });
}

async function resumeAll(session: Session, json?: boolean): Promise<void> {
  const { link, embedded } = session;
  const open = await listRuns(link, { open: true, taskQueue: link.taskQueue, limit: 1000 });
  if (open.length === 0) note('No run is unfinished.');
  else await (embedded ? embedded.serve(link, ...open.map(({ id }) => id)) : requireWorker(link));

  const runs: FullStatus[] = [];
  for (const { id } of open.sort((a, b) => a.startedAt.localeCompare(b.startedAt))) {
    note(`Following ${bold(id)}`);
    runs.push(await attend(session, await findRun(link, id), { quiet: json }));
  }
  if (json) printJson({ runs });
  process.exitCode = runs.map(({ outcome }) => EXIT_BY_OUTCOME[outcome]).findLast((code) => code !== 0) ?? 0;
}

export function define(command: Command): void {
  command
    .argument('[id]', "the run's id (default: every unfinished run)", runId)
    .option('--json', 'print one JSON object')
    .action((id: string | undefined, { json }: { json?: boolean }) =>
      withSession({ worker: false }, (session) =>
        id ? resumeOne(session, id, json) : resumeAll(session, json),
      ),
    );
}
