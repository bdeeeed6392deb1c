import type { Command } from 'commander';
import { findRun } from '../../client/run.js';
import { UNATTENDED } from '../../client/status.js';
import { EXIT_BY_OUTCOME } from '../exit.js';
import { runId } from '../flags/parsers.js';
import { printStatus } from '../run/attend.js';
import { withSession } from '../session.js';
import { note } from '../terminal/output.js';
import { shellWord } from '../terminal/shell.js';

export function define(command: Command): void {
  command
    .argument('<id>', "the run's id", runId)
    .option('--json', 'print one JSON object')
    .action((id: string, flags: { json?: boolean }) =>
      withSession({ worker: false }, async ({ link, embedded }) => {
        const run = await findRun(link, id);
        const status = await run.details(await run.status());
        printStatus(status, flags.json);
        if (embedded && status.message === UNATTENDED) note(`  resume it:  windlass resume ${shellWord(id)}`);
        process.exitCode = EXIT_BY_OUTCOME[status.outcome];
      }),
    );
}
