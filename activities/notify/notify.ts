import { createHmac } from 'node:crypto';
import { milliseconds } from '../../model/text/duration.js';
import { WindlassError } from '../../model/failure.js';
import { temporalLink } from '../../model/run/links.js';
import { type NotificationEvent, notification } from '../../model/run/notification.js';
import type { RunStatus } from '../../model/run/status.js';
import { request } from '../../network/fetch.js';
import { readSecretFile } from '../../source/text.js';
import type { Dependencies } from '../dependencies.js';
import { callingRun } from '../lifecycle.js';

export function notify(
  deps: Dependencies,
  { event, status }: { event: NotificationEvent; status: RunStatus },
): Promise<void> {
  const { pageUrl } = deps.config;
  return callWebhook(deps, (run, temporalUrl) =>
    notification(event, { ...status, ...run }, { pageUrl, temporalUrl }),
  );
}

/** One attempt to tell the configured webhook of a workflow. A child of that workflow retries it. */
export async function callWebhook(
  { config, temporal }: Dependencies,
  bodyOf: (subject: { id: string; runId: string }, temporalUrl: string) => object,
): Promise<void> {
  if (!config.notifications) return;
  const { url, secretFile, uiUrl, timeout } = config.notifications;
  const caller = callingRun();
  // Anyone can start the workflow that calls this, so the run that it speaks of is its parent, by Temporal's word.
  const { parentExecution } = await temporal.workflow.getHandle(caller.id, caller.runId).describe();
  if (!parentExecution) throw new WindlassError('PolicyDenied', 'only a run can send a notification');
  const subject = { id: parentExecution.workflowId ?? '', runId: parentExecution.runId ?? '' };
  const { namespace } = temporal.options;
  const body = JSON.stringify(bodyOf(subject, temporalLink({ uiUrl, namespace }, subject)));
  const secret = await readSecretFile('notifications.secretFile', secretFile);
  const headers = signedHeaders(caller.runId, body, secret);

  // The rest of a webhook's URL is often its password, and errors reach history.
  const webhook = `the webhook at ${new URL(url).host}`;
  const signal = AbortSignal.timeout(milliseconds(timeout));
  const response = await request(url, { method: 'POST', headers, body, signal, redirect: 'manual' }).catch(
    ({ name, cause }: Error & { cause?: { code?: string } }) => {
      throw new WindlassError('Unreachable', `${webhook} did not answer (${cause?.code ?? name})`);
    },
  );
  await response.body?.cancel();
  if (response.ok) return;
  const passing = response.status >= 500 || response.status === 408 || response.status === 429;
  throw new WindlassError(passing ? 'Unreachable' : 'Refused', `${webhook} answered ${response.status}`);
}

/** As the Standard Webhooks specification has them. The id is the same in every attempt. */
function signedHeaders(id: string, body: string, secret: string): Record<string, string> {
  const timestamp = String(Math.floor(Date.now() / 1000));
  const key = secret.startsWith('whsec_') ? Buffer.from(secret.slice('whsec_'.length), 'base64') : secret;
  const signature = createHmac('sha256', key).update(`${id}.${timestamp}.${body}`).digest('base64');
  return {
    'content-type': 'application/json',
    'webhook-id': id,
    'webhook-timestamp': timestamp,
    'webhook-signature': `v1,${signature}`,
  };
}
