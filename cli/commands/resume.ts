import type { Command } from 'commander';
import type { FullStatus } from '../../client/report.js';
import { describeRun } from '../../client/status.js';
import { requireWorker } from '../../client/workers.js';
import { EXIT_BY_OUTCOME } from '../exit.js';
import { runId } from '../flags/parsers.js';
import { followRun } from '../run/follow.js';
import { finishRun } from '../run/submit.js';
import { type Session, withSession } from '../session.js';
import { bold, note, printJson } from '../terminal/output.js';

async function resumeOne(session: Session, id: string, json?: boolean): Promise<void> {
  const { client, backend, embedded } = session;
  const found = backend && (await describeRun(backend, id));
  if (backend && found?.status.name === 'RUNNING')
    await (embedded ? embedded.resume(id) : requireWorker(backend, found.taskQueue));
  await finishRun(session, await client.run(id), { json });
}

async function resumeAll(session: Session, json?: boolean): Promise<void> {
  const { client, backend, embedded } = session;
  const taskQueue = embedded ? undefined : backend?.taskQueue;
  const open = await client.list({ open: true, taskQueue, limit: 1000 });
  open.sort((a, b) => a.startedAt.localeCompare(b.startedAt));
  const ids: string[] = [];
  for (const { id } of open) {
    if (embedded?.canResume((await describeRun(embedded.backend, id)).taskQueue) ?? true) ids.push(id);
  }
  if (ids.length === 0) note(`No run${open.length > 0 ? ' of this kubeconfig' : ''} is unfinished.`);
  else if (backend && !embedded) await requireWorker(backend);
  for (const id of ids) await embedded?.resume(id);

  const runs: FullStatus[] = [];
  for (const id of ids) {
    note(`Following ${bold(id)}`);
    runs.push(await followRun(session, await client.run(id), { quiet: json }));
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
