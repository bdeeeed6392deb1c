import { execa } from 'execa';
import { readFile, writeFile } from 'node:fs/promises';
import { join } from 'node:path';
import colors from 'picocolors';
import { builtModule } from '../../embedded/process/background.js';
import { findTool } from '../../embedded/tools/find.js';
import { shellWord } from '../../model/text/shell.js';

export const interactive = process.stdin.isTTY && process.stdout.isTTY && process.stderr.isTTY;

export function announce(title: string): void {
  console.log(`\n${colors.bold(colors.cyan(title))}`);
}

/** Runs the demo's commands as a user would, in a copy of the example, and shows each. */
export class DemoShell {
  constructor(
    private readonly cwd: string,
    private readonly env: Record<string, string | undefined>,
  ) {}

  /** Throws unless the command ends with `exitCode`. Without a terminal, approves the plan that it asks about. */
  async windlass(args: string[], exitCode = 0): Promise<void> {
    console.log(colors.dim(`$ windlass ${args.map(shellWord).join(' ')}`));
    const options = { cwd: this.cwd, env: this.env, reject: false };
    const words = [builtModule('cli/windlass.js'), ...args];
    const stdio = interactive ? 'inherit' : (['ignore', 'pipe', 'inherit'] as const);
    const command = execa(process.execPath, words, { ...options, stdio });
    if (!interactive) {
      for await (const line of command.iterable()) {
        console.log(line);
        const [, id, planDigest] = /^ +windlass reject (\S+) --digest (\S+)$/.exec(String(line)) ?? [];
        if (id && planDigest) await this.approve(id, planDigest);
      }
    }
    const ended = await command;
    if (ended.exitCode !== exitCode) {
      throw new Error(`windlass ${args[0]} ended with ${ended.signal ?? `exit code ${ended.exitCode}`}`);
    }
  }

  private async approve(id: string, planDigest: string): Promise<void> {
    const input = JSON.stringify({ planDigest, by: 'the demo' });
    const args = ['workflow', 'signal', '--workflow-id', id, '--name', 'approve', '--input'];
    console.log(colors.dim(`$ temporal ${args.join(' ')} '${input}'`));
    await execa(await findTool('temporal'), [...args, input], { env: this.env });
  }

  /** Changes a file of the copy, and resolves to the function that changes it back. */
  async edit(path: string, ...changes: [from: string | RegExp, to: string][]): Promise<() => Promise<void>> {
    const file = join(this.cwd, path);
    const before = await readFile(file, 'utf8');
    await writeFile(
      file,
      changes.reduce((text, [from, to]) => text.replace(from, to), before),
    );
    return () => writeFile(file, before);
  }
}
