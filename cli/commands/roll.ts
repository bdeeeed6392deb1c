import type { Command } from 'commander';
import type { Rolls } from '../../client/rolls.js';
import { describeCounts } from '../../model/roll/status.js';
import { withSession } from '../session.js';
import { type RollFlags, rollLine, rollText, sampleText, watchRoll } from '../tenant/roll.js';
import { note, print, printJson, table, timeCell } from '../terminal/output.js';

interface RollVoteFlags extends RollFlags {
  digest?: string;
  by?: string;
  comment?: string;
}

const withRolls = (work: (rolls: Rolls) => Promise<void>): Promise<void> =>
  withSession({ worker: false }, async ({ client }) => work((await client.controllers()).rolls));

/** What can be done to a roll that `windlass tenant roll` has started. */
export function define(command: Command): void {
  const sub = (usage: string, summary: string): Command =>
    command.command(usage).description(summary).option('--json', 'print one JSON object');

  sub('list', 'List the latest rolls')
    .option('--pool <pool>', 'only those of this pool')
    .action(({ json, pool }: RollFlags & { pool?: string }) =>
      withRolls(async (rolls) => {
        const all = await rolls.list({ pool });
        if (json) return printJson({ rolls: all });
        if (all.length === 0) return note('No rolls.');
        const rows = all.map(({ id, pool, to, outcome, counts, startedAt }) => [
          ...[id, pool, to?.version ?? '', outcome, describeCounts(counts), timeCell(startedAt)],
        ]);
        print(table(['id', 'pool', 'version', 'outcome', 'tenants', 'started'], rows));
      }),
    );
  sub('status <id>', "Show a roll's sample, and how each tenant stands").action(
    (id: string, { json }: RollFlags) =>
      withRolls(async (rolls) => {
        const status = await rolls.get(id);
        if (json) printJson({ ...status, sample: await rolls.sample(id) });
        else print([...(await sampleText(rolls, status)), rollText(status)].join('\n'));
      }),
  );
  const summaries = { pause: 'Begin no further tenant', resume: 'Go on after a pause' };
  for (const verb of ['pause', 'resume'] as const) {
    sub(`${verb} <id>`, summaries[verb]).action((id: string, { json }: RollFlags) =>
      withRolls(async (rolls) => {
        const status = await rolls[verb](id);
        return json ? printJson(status) : print(rollLine(status));
      }),
    );
  }
  sub('cancel <id>', 'End a roll, and leave each tenant where it is').action(
    (id: string, { json }: RollFlags) =>
      withRolls(async (rolls) => {
        await rolls.cancel(id);
        return json ? printJson({ id }) : print(`Asked ${id} to end`);
      }),
  );
  sub('undo <id>', 'End a roll, and take its tenants back to what each ran before')
    .option('--detach', 'start the undo and leave')
    .action((id: string, flags: RollFlags) =>
      withRolls(async (rolls) => watchRoll(rolls, await rolls.undo(id), flags)),
    );
  for (const verb of ['approve', 'reject'] as const) {
    const vote = sub(`${verb} <id>`, `${verb === 'approve' ? 'Approve' : 'Reject'} the step that waits`)
      .option('--by <name>', 'who decides (default: WINDLASS_USER, or your user name)')
      .option('--comment <text>', 'kept with the decision');
    const digest = [
      '--digest <digest>',
      'the step that you have read of, as `windlass roll status` prints it',
    ] as const;
    (verb === 'approve' ? vote.requiredOption(...digest) : vote.option(...digest)).action(
      (id: string, { json, digest: given, by, comment }: RollVoteFlags) =>
        withRolls(async (rolls) => {
          const planDigest = given ?? (await rolls.get(id)).planDigest ?? 'none';
          await rolls[verb](id, { planDigest, by, comment });
          if (json) printJson({ id, approve: verb === 'approve', planDigest });
          else print(`${verb === 'approve' ? 'Approved' : 'Rejected'} ${id}`);
        }),
    );
  }
}
