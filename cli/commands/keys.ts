import type { Command } from 'commander';
import type { KeyIds } from '../../worker/keys.js';
import { wholeNumber } from '../flags/parsers.js';
import { print } from '../terminal/output.js';

const keys = () => import('../../worker/keys.js');

function show({ current, next, previous }: KeyIds): void {
  print([`current   ${current}`, `next      ${next}`, ...previous.map((id) => `previous  ${id}`)].join('\n'));
}

export function define(command: Command): void {
  command
    .command('create <file>')
    .description('Make the key file that all workers of one store share')
    .action(async (file: string) => show(await (await keys()).createKeys(file)));
  command
    .command('rotate <file>')
    .description('Make the next key the current one')
    .option('--keep <count>', 'how many earlier keys stay for reading', wholeNumber, 2)
    .action(async (file: string, { keep }: { keep: number }) =>
      show(await (await keys()).rotateKeys(file, keep)),
    );
  command
    .command('show <file>')
    .description('Print the ids of the keys, which are not secret')
    .action(async (file: string) => show(await (await keys()).showKeys(file)));
}
