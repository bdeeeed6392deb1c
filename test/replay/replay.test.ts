import { readdirSync, readFileSync } from 'node:fs';
import { join } from 'node:path';
import { gunzipSync } from 'node:zlib';
import { historyFromJSON } from '@temporalio/common/lib/proto-utils';
import { Worker } from '@temporalio/worker';
import { expect, test } from 'vitest';
import { branchesOf } from './branches.js';

const fixtures = join(import.meta.dirname, 'fixtures');
const workflowBundle = { codePath: join(import.meta.dirname, '../../dist/workflow-bundle.js') };
const sinks = { metrics: { runEnded: { fn() {} }, phaseTook: { fn() {} } } };

const samples = readdirSync(fixtures, { recursive: true, encoding: 'utf8' })
  .filter((file) => file.endsWith('.json.gz'))
  .map((file) => ({ file, text: gunzipSync(readFileSync(join(fixtures, file))).toString() }));

function opened(text: string) {
  const { workflowId, history } = JSON.parse(text);
  return { workflowId, history: historyFromJSON(history) };
}

test("the histories of every released version replay on today's workflows, and a forged one does not", async () => {
  const honest = samples.find(({ text }) => text.includes('"applyStep"'))!;
  const forged = { file: 'forged', text: honest.text.replaceAll('"applyStep"', '"pruneStep"') };
  const errors = [];
  const all = [...samples, forged];
  for await (const { error } of Worker.runReplayHistories(
    { workflowBundle, sinks },
    all.map(({ text }) => opened(text)),
  ))
    errors.push(error);
  expect(all.map(({ file }, index) => [file, errors[index]?.message])).toEqual([
    ...samples.map(({ file }) => [file, undefined]),
    ['forged', expect.stringMatching(/nondeterminism/i)],
  ]);
});

test('they go through every workflow type, and the main branches of each', () => {
  const covered = new Set(samples.flatMap(({ text }) => [...branchesOf(opened(text).history)]));
  const each = (prefix: string, words: string) => words.split(' ').map((word) => `${prefix} ${word}`);
  const wanted = [
    ...each(
      'deploy: ends',
      'planned succeeded unchanged blocked rejected expired superseded cancelled failed rolled-back',
    ),
    ...each('deploy: activity', 'runHooks pruneStep awaitTurn confirmStage'),
    ...['deploy: signal approve', 'deploy: update decide', 'deploy: ends in error'],
    ...['rollback: ends succeeded', 'destroy: ends succeeded', 'notification: activity notify'],
    ...['inspectRelease: activity inspectDrift', 'consistencyScan: ends completed'],
    ...each(
      'tenantCluster: phase',
      'Pending Creating Running Scaling Upgrading Unavailable PendingDelete Deleting',
    ),
    ...['tenantCluster: continues as new', 'tenantCluster: resumes a run'],
    ...['mcpRegistry: signal apply', 'mcpRegistry: child deploy', 'mcpRegistry: ends completed'],
  ];
  expect(wanted.filter((branch) => !covered.has(branch))).toEqual([]);
});
