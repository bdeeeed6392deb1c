import type { Command } from 'commander';
import { initProject } from '../../client/pack/init.js';
import { print } from '../terminal/output.js';

export function define(command: Command): void {
  command
    .argument('[folder]', 'the folder to look at', '.')
    .option('--name <name>', "the name of the release (default: the folder's)")
    .option('--force', 'replace an existing windlass.yaml')
    .action(async (folder: string, options: { name?: string; force?: boolean }) => {
      const { file, found, environments } = await initProject(folder, options);
      print(`Wrote ${file}`);
      for (const { path, source, environment } of found) {
        print(`  ${Object.keys(source).join().padEnd(10)} ${path}${environment ? ` (${environment})` : ''}`);
      }
      print(`Next: windlass render ${environments[0]}, then windlass deploy ${environments[0]}`);
    });
}
