import { existsSync } from 'node:fs';
import { readFile, stat, writeFile } from 'node:fs/promises';
import { basename, dirname, join } from 'node:path';
import { invalidInput } from '../../../model/failure.js';
import { LIMITS, RENDER_TOO_LARGE } from '../../../model/limits.js';
import type { ProgramSource } from '../../../model/project/source-type.js';
import { admitProgram } from '../../render/program.js';
import type { Renderer } from '../../render/renderer.js';
import { checkInMemory, withFiles } from '../../render/scratch.js';
import { networkEnv, runTool } from '../../render/tool.js';
import { fetchError, isTransient } from '../../render/tool-error.js';
import { optionsOf } from './options.js';

const FETCHING_A_MODULE = /^failed to (download|pull|clone|get package|select latest version)/im;

export const render: Renderer<ProgramSource> = async (source, context) => {
  const program = admitProgram('KCL', source, context);
  const { settings, flags } = optionsOf(program, context.decryption);
  const isFile = context.tree.files.has(program.key);
  if (!isFile && context.tree.under(program.key).size === 0)
    throw invalidInput({ place: program.shown, cause: 'no such file or folder in the source' });

  return withFiles(context.tree.files, async (folder) => {
    const entry = join(folder, program.key);
    const cwd = isFile ? dirname(entry) : entry;
    if (context.hasDecryptedValues)
      await checkInMemory(folder, program.shown, 'keep the secrets in an encrypted manifest');
    const settingsFile = join(cwd, `${basename(folder)}-options.yaml`);
    await writeFile(settingsFile, settings);
    // Once it is given a settings file, kcl no longer looks for the project's own.
    const files = [join(cwd, 'kcl.yaml'), settingsFile].filter(existsSync);
    const options = [...files.flatMap((file) => ['-Y', file]), ...flags];
    // Standard output also has what the program prints, and JSON output is invalid for several documents.
    const output = join(folder, `${basename(folder)}.yaml`);
    const args = ['run', entry, '--format', 'yaml', '--output', output, '--no_style', ...options];
    const env = { ...networkEnv(), KCL_PKG_PATH: join(context.home, 'cache', 'kcl') };
    const { ok, stderr } = await runTool(context, 'kcl', args, { cwd, env });
    if (!ok) {
      const passing = FETCHING_A_MODULE.test(stderr) && isTransient(stderr);
      throw passing ? fetchError(program.shown, stderr) : program.failure(stderr, folder);
    }
    const { size } = await stat(output).catch(() => ({ size: 0 }));
    if (size > LIMITS.renderBytes) throw invalidInput({ place: program.shown, ...RENDER_TOO_LARGE });
    return size === 0 ? [] : program.pieces(await readFile(output));
  });
};
