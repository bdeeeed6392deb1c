import type { Command } from 'commander';
import { invalidInput } from '../../model/failure.js';
import { releaseKey } from '../../model/release/release.js';
import { positiveInteger } from '../flags/parsers.js';
import { locate } from '../flags/release.js';
import { withSession } from '../session.js';
import { note, print, printJson, table, timeCell } from '../terminal/output.js';
import { styleOf } from '../terminal/report.js';

interface ListFlags {
  name?: string;
  namespace?: string;
  open?: boolean;
  limit: number;
  json?: boolean;
}

export function define(command: Command): void {
  command
    .option('--name <name>', 'only the runs of this release')
    .option('-n, --namespace <namespace>', "that release's namespace")
    .option('--open', 'only runs that have not ended')
    .option('--limit <count>', 'how many at most', positiveInteger, 20)
    .option('--json', 'print one JSON object')
    .action(async ({ name, namespace, open, limit, json }: ListFlags) => {
      if (namespace !== undefined && name === undefined)
        throw invalidInput({ place: '--namespace', cause: 'needs --name' });
      const where = name === undefined ? undefined : (await locate(undefined, { name, namespace })).where;
      const release = where && { name: where.name, namespace: where.namespace };
      await withSession({ worker: false }, async ({ client }) => {
        const runs = await client.list({ release, open, limit });
        if (json) return printJson({ runs });
        if (runs.length === 0)
          return note(
            release ? `No runs of ${releaseKey(release)}.` : 'No runs. `windlass releases` lists releases.',
          );
        const rows = runs.map((run) => [
          run.id,
          run.type,
          run.release ? releaseKey(run.release) : '',
          styleOf(run.outcome === 'paused' ? 'running' : run.outcome)(run.outcome),
          timeCell(run.startedAt),
        ]);
        print(table(['id', 'type', 'release', 'outcome', 'started'], rows));
      });
    });
}
