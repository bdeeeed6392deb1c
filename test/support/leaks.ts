import type { Client } from '@temporalio/client';
import { expect } from 'vitest';
import { eventually } from './eventually.js';
import { historyText } from './server.js';
import { linkFor } from './windlass.js';

/** A text in base64 at each of its three offsets, less the characters that its neighbours change. */
const inBase64 = (text: string): string[] =>
  ['', 'x', 'xx'].map((lead) => Buffer.from(`${lead}${text}`).toString('base64').slice(4, -4));

export const foundIn = (text: string, secrets: string[]): string[] =>
  secrets.filter((secret) => [secret, ...inBase64(secret)].some((form) => text.includes(form)));

/** The history of each run of a workflow, and of the deploys that it has started. */
export async function historiesOf(workflowId: string, client?: Client): Promise<string> {
  const { workflow } = client ?? (await linkFor()).temporal;
  return eventually(async () => {
    const query = `WorkflowId = '${workflowId}' OR WorkflowId STARTS_WITH '${workflowId}:'`;
    const texts = new Map<string, string>();
    for await (const run of workflow.list({ query }))
      texts.set(run.runId, await historyText(run.workflowId, run.runId, client));
    expect([...texts.keys()]).toContain((await workflow.getHandle(workflowId).describe()).runId);
    return [...texts.values()].join('\n');
  });
}
