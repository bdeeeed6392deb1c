// The OIDC tokens of a kubeconfig file, which kubectl and other commands read and write too.
import { randomUUID } from 'node:crypto';
import { constants } from 'node:fs';
import { access, chmod, chown, readFile, realpath, rename, rm, stat, writeFile } from 'node:fs/promises';
import { dirname } from 'node:path';
import { isAlias, isNode, isScalar, type Pair, parseDocument, visit } from 'yaml';
import { decodeLossy } from '../../source/text.js';
import { withLockAt } from '../../store/lock.js';

export type Tokens = Partial<Record<'id-token' | 'refresh-token', string>>;

type Edit = [start: number, end: number, text: string];

const permits = (path: string): Promise<boolean> =>
  access(path, constants.W_OK).then(
    () => true,
    () => false,
  );

/** Where the links lead, if the file may be written. Root may write any file, so the mode counts too. */
export async function writablePath(file: string): Promise<string | undefined> {
  const found = await stat(file).catch(() => undefined);
  return found?.isFile() && found.mode & 0o222 && (await permits(file)) ? realpath(file) : undefined;
}

/** Runs `work` while no other Windlass process does so for this file, where its folder can hold a lock. */
export async function withFileLock<T>(path: string, work: () => Promise<T>): Promise<T> {
  // Not kubectl's `.lock`: it fails where it finds one, and never removes that of a killed process.
  return (await permits(dirname(path))) ? withLockAt(`${path}.windlass-lock`, work) : work();
}

/** Whether `saveTokens` would succeed now. It writes the file back as it is, since only that shows a full disk. */
export async function canSaveTokens(path: string, spent: string): Promise<boolean> {
  const bytes = await readFile(path);
  if (!edited(bytes, spent, { 'id-token': 'new', 'refresh-token': `${spent}.new` })) return false;
  await replaceFile(path, bytes);
  return true;
}

/** Says whether it wrote. It reads the file anew, to keep what was changed while the provider answered. */
export async function saveTokens(path: string, spent: string, tokens: Tokens): Promise<boolean> {
  const after = edited(await readFile(path), spent, tokens);
  if (after) await replaceFile(path, Buffer.from(after));
  return after !== undefined;
}

function edited(bytes: Buffer, spent: string, tokens: Tokens): string | undefined {
  const before = decodeLossy(bytes);
  const after = withTokens(before, spent, tokens);
  return after === before || parseDocument(after).errors.length > 0 ? undefined : after;
}

/** Changes only the tokens' own characters. It goes by the spent token, and so also finds one behind an anchor. */
function withTokens(text: string, spent: string, tokens: Tokens): string {
  const document = parseDocument(text);
  const valueOf = (node: unknown): unknown => {
    const target = isAlias(node) ? node.resolve(document) : node;
    return isScalar(target) ? target.value : undefined;
  };
  const rangeOf = (node: unknown): number[] => (isNode(node) && node.range) || [];
  const replaced = ({ value }: Pair, token: string): Edit => {
    const [start = 0, end = 0] = rangeOf(value);
    const old = text.slice(start, end);
    // An empty value has no space around it, and a block scalar includes its line break.
    return [start, start + old.trimEnd().length, old ? JSON.stringify(token) : ` ${JSON.stringify(token)} `];
  };
  const edits: Edit[] = [];
  visit(document, {
    Map(_, { items, flow }) {
      const [id, refresh] = ['id-token', 'refresh-token'].map((name) =>
        items.find(({ key }) => valueOf(key) === name),
      );
      if (!refresh || valueOf(refresh.value) !== spent) return;
      edits.push(replaced(refresh, tokens['refresh-token'] ?? spent));
      const token = tokens['id-token'];
      if (!token) return;
      if (id) return void edits.push(replaced(id, token));
      const [start = 0] = rangeOf(refresh.key);
      const indent = ' '.repeat(start - text.lastIndexOf('\n', start) - 1);
      const next = flow ? ', ' : `${text.includes('\r\n') ? '\r\n' : '\n'}${indent}`;
      edits.push([start, start, `${flow ? '"id-token"' : 'id-token'}: ${JSON.stringify(token)}${next}`]);
    },
  });
  return edits
    .sort(([a], [b]) => b - a)
    .reduce((result, [start, end, part]) => result.slice(0, start) + part + result.slice(end), text);
}

async function replaceFile(path: string, bytes: Buffer): Promise<void> {
  const { mode, uid, gid, size } = await stat(path);
  const draft = `${path}.${randomUUID()}.draft`;
  try {
    await writeFile(draft, bytes, { flush: true, mode: 0o600 });
    await chown(draft, uid, gid);
    await chmod(draft, mode);
    await rename(draft, path);
  } catch (error) {
    await rm(draft, { force: true }).catch(() => undefined);
    if (!['EBUSY', 'EACCES', 'EPERM', 'EROFS'].includes((error as NodeJS.ErrnoException).code ?? ''))
      throw error;
    // A file that is mounted by itself, or is another user's, cannot be replaced. One write covers all that it held.
    const padding = Buffer.alloc(Math.max(0, size - bytes.length), '\n');
    await writeFile(path, Buffer.concat([bytes, padding]), { flag: 'r+', flush: true });
  }
}
