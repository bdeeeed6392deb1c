import { writeFile } from 'node:fs/promises';
import { devNull, tmpdir } from 'node:os';
import { join } from 'node:path';
import { memoised } from '../../model/data/keyed.js';
import { invalidInput, type Problem, WindlassError } from '../../model/failure.js';
import { Masker } from '../../model/mask/masker.js';
import type { SopsKeys } from '../../model/render/sops-keys.js';
import type { Part } from '../../source/documents/encrypted.js';
import type { RenderHost, ToolHost, ToolResult } from '../render/renderer.js';
import { withScratch } from '../render/scratch.js';
import { isTransient } from '../render/tool-error.js';
import { runTool } from '../render/tool.js';

const LONGEST_REASON = 1500;
const NO_KEY = /^Failed to get the data key/m;
const ALTERED = /MAC mismatch|Cannot decrypt MAC|Error decrypting tree/i;
/** A machine with no login tries a metadata service last, and reports that as a failure of the network. */
const NO_LOGIN = /credential|IMDS/i;

/** No later render can do better, so a stack does not put it off. */
export class DecryptionError extends WindlassError {
  constructor(problem: Problem) {
    super('InvalidInput', invalidInput(problem).message, [problem]);
  }
}

export function withSops(host: ToolHost): ToolHost & Pick<RenderHost, 'sops'> {
  return { ...host, sops: memoised((part: Part, keys?: SopsKeys) => runSops(host, part, keys)) };
}

/** Runs sops with these keys or, without any, with the user's own. The plaintext comes through a pipe. */
function runSops(host: ToolHost, { format, text }: Part, keys?: SopsKeys): Promise<ToolResult> {
  return withScratch(2 * text.length, async (folder) => {
    const file = join(folder, 'encrypted');
    await writeFile(file, text);
    const args = [`--config=${devNull}`, '--decrypt', `--input-type=${format}`, `--output-type=${format}`];
    if (!keys) {
      const env = { TMPDIR: tmpdir(), ...process.env } as Record<string, string>;
      return runTool(host, 'sops', [...args, file], { cwd: process.cwd(), env });
    }
    const { withKeyService } = await import('./key-service.js');
    return withKeyService(host, keys, folder, (address) =>
      runTool(host, 'sops', [...args, '--enable-local-keyservice=false', `--keyservice=${address}`, file], {
        cwd: folder,
      }),
    );
  });
}

export const lacksKey = ({ ok, stderr }: ToolResult): boolean => !ok && NO_KEY.test(stderr);

export function sopsError(place: string, stderr: string, ownKeys: boolean): WindlassError {
  // What sops says of this has a hash of the plaintext, or quotes a value.
  if (ALTERED.test(stderr)) {
    const cause = 'fails its MAC check: it was changed after SOPS had encrypted it';
    return new DecryptionError({ place, cause, fix: 'restore it, and change it only with "sops edit"' });
  }
  const reason = new Masker()
    .text(stderr.replace(/^Failed to get.*\s+|\s+Recovery failed[^]*|\s+- \|(?= )|\s+\|(?= )/g, ''))
    .replace(/Group \d+: FAILED\n|(?<=:) FAILED|rpc error: code = \w+ desc = |AGE-SECRET-KEY-\w+/g, '')
    .slice(0, LONGEST_REASON);
  if (!NO_KEY.test(stderr)) return new DecryptionError({ place, cause: `sops cannot read it: ${reason}` });
  if (isTransient(reason) && !NO_LOGIN.test(reason))
    return new WindlassError('Unreachable', `${place}: its key cannot be reached\n${reason}`);
  const fix = ownKeys
    ? 'set SOPS_AGE_KEY_FILE, or log in to its KMS, so that "sops decrypt" can read it'
    : "encrypt it to a key that render.sops, in the worker's configuration, lists for this namespace";
  return new DecryptionError({ place, cause: `none of the keys at hand decrypts it\n${reason}`, fix });
}
