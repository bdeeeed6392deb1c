import { readFile, stat } from 'node:fs/promises';
import { basename, dirname, join } from 'node:path';
import { invalidInput } from '../../../model/failure.js';
import type { Fields } from '../../../model/kubernetes/object.js';
import { LIMITS, RENDER_TOO_LARGE } from '../../../model/limits.js';
import type { ProgramSource } from '../../../model/project/source-type.js';
import { admitProgram } from '../../render/program.js';
import type { Renderer } from '../../render/renderer.js';
import { withFiles } from '../../render/scratch.js';
import { networkEnv, runTool } from '../../render/tool.js';
import { fetchError, isTransient } from '../../render/tool-error.js';

/** Linux starts no program with an argument of 128 KiB, and macOS none with 1 MiB of them. */
const KIB = { one: 120, all: 900 };
const FETCHING_A_MODULE = /^failed to (download|pull|clone|get package|select latest version)/im;

export const render: Renderer<ProgramSource> = async (source, context) => {
  const program = admitProgram('KCL', source, context);
  if (context.hasDecryptedValues) {
    const cause =
      'would get decrypted values, and KCL takes values on its command line, which other users can see';
    const fix = `keep the secrets in an encrypted manifest, or name their file under a chart's own "valuesFiles"`;
    throw invalidInput({ place: program.shown, cause, fix });
  }
  const options = optionsOf(program.inputs, program.shown);
  const isFile = context.tree.files.has(program.key);
  if (!isFile && context.tree.under(program.key).size === 0)
    throw invalidInput({ place: program.shown, cause: 'no such file or folder in the source' });

  return withFiles(context.tree.files, async (folder) => {
    const entry = join(folder, program.key);
    // Standard output also has what the program prints, and JSON output is invalid for several documents.
    const output = join(folder, `${basename(folder)}.yaml`);
    const args = ['run', entry, '--format', 'yaml', '--output', output, '--no_style', ...options];
    const env = { ...networkEnv(), KCL_PKG_PATH: join(context.home, 'cache', 'kcl') };
    const { ok, stderr } = await runTool(context, 'kcl', args, { cwd: isFile ? dirname(entry) : entry, env });
    if (!ok) {
      const passing = FETCHING_A_MODULE.test(stderr) && isTransient(stderr);
      throw passing ? fetchError(program.shown, stderr) : program.failure(stderr, folder);
    }
    const { size } = await stat(output).catch(() => ({ size: 0 }));
    if (size > LIMITS.renderBytes) throw invalidInput({ place: program.shown, ...RENDER_TOO_LARGE });
    return size === 0 ? [] : program.pieces(await readFile(output));
  });
};

/** KCL reads each value as JSON first, so the tag 3826648 is text only in quotes. A null would hide an option's default. */
function optionsOf(inputs: Fields, place: string): string[] {
  let total = 0;
  return Object.entries(inputs).flatMap(([name, value]) => {
    if (value === null) return [];
    if (!/^[^=\0]+$/.test(name)) {
      throw invalidInput({
        place,
        cause: `${JSON.stringify(name)} cannot be the name of a KCL option`,
        fix: 'rename the value',
      });
    }
    const option = `${name}=${JSON.stringify(value)}`;
    const size = Buffer.byteLength(option) / 1024;
    if (size > KIB.one || (total += size) > KIB.all) {
      const cause = `the value "${name}" passes the limit of ${KIB.one} KiB for one KCL option, or ${KIB.all} KiB for all`;
      throw invalidInput({ place, cause, fix: 'put it in a file that the program reads' });
    }
    return ['-D', option];
  });
}
