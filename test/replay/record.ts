import { existsSync, mkdirSync, readFileSync, writeFileSync } from 'node:fs';
import { homedir, hostname, tmpdir } from 'node:os';
import { join, resolve } from 'node:path';
import { gzipSync } from 'node:zlib';
import { Client, Connection } from '@temporalio/client';
import { type History, historyToJSON } from '@temporalio/common/lib/proto-utils';
import * as workflows from '../../workflows/index.js';
import { branchesOf } from './branches.js';

const root = resolve(import.meta.dirname, '../..');
const LONGEST = 400;

/** The folder for this version's histories. Those of a released version stand for running workflows, and never change. */
export function recordingFolder(): string {
  const { version } = JSON.parse(readFileSync(join(root, 'package.json'), 'utf8'));
  const folder = join(import.meta.dirname, 'fixtures', version);
  if (existsSync(folder))
    throw new Error(`${folder} is there already: raise the version, or delete it if it was never released`);
  return folder;
}

/** Keeps the fewest histories of a test run that, together, go through every branch that any of them does. */
export async function recordHistories(address: string, folder: string): Promise<void> {
  const connection = await Connection.connect({ address });
  const client = new Client({ connection });
  const candidates = [];
  for await (const { workflowId, runId, type } of client.workflow.list()) {
    if (!(type in workflows)) continue;
    const history = await client.workflow.getHandle(workflowId, runId).fetchHistory();
    const size = history.events?.length ?? 0;
    if (size <= LONGEST && !isEncrypted(history))
      candidates.push({ workflowId, type, history, size, branches: branchesOf(history) });
  }
  await connection.close();

  mkdirSync(folder, { recursive: true });
  const covered = new Set<string>();
  const news = ({ branches }: { branches: Set<string> }) =>
    [...branches].filter((branch) => !covered.has(branch)).length;
  for (let number = 1; ; number++) {
    const [best] = candidates.sort((a, b) => news(b) - news(a) || a.size - b.size);
    if (!best || news(best) === 0) return;
    for (const branch of best.branches) covered.add(branch);
    const sample = {
      workflowId: best.workflowId,
      history: JSON.parse(historyToJSON(best.history), anonymous),
    };
    writeFileSync(join(folder, `${best.type}-${number}.json.gz`), gzipSync(JSON.stringify(sample)));
  }
}

function isEncrypted({ events }: History): boolean {
  const [input] = events?.[0]?.workflowExecutionStartedEventAttributes?.input?.payloads ?? [];
  return String(Buffer.from(input?.metadata?.encoding ?? [])).includes('encrypted');
}

/** Leaves out what names the recording machine. */
function anonymous(key: string, value: unknown): unknown {
  if (typeof value !== 'string') return value;
  if (key === 'stackTrace') return '';
  if (key === 'identity') return 'recorder';
  const scrub = (text: string) =>
    [root, tmpdir(), homedir()]
      .reduce((clean, path) => clean.replaceAll(`${path}/`, '/recorded/'), text)
      .replaceAll(`@${hostname()}`, '@recorder');
  return key === 'data'
    ? Buffer.from(scrub(Buffer.from(value, 'base64').toString('latin1')), 'latin1').toString('base64')
    : scrub(value);
}
