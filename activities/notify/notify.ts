import { createHmac } from 'node:crypto';
import { activityInfo } from '@temporalio/activity';
import { milliseconds } from '../../model/duration.js';
import { WindlassError } from '../../model/failure.js';
import { type NotificationEvent, notification } from '../../model/notification.js';
import type { RunStatus } from '../../model/status.js';
import { readSecretFile } from '../../store/secret-file.js';
import type { Dependencies } from '../dependencies.js';
import { callingRun } from '../lifecycle.js';

/** One attempt to tell the configured webhook. The workflow retries it, and goes on whatever comes of it. */
export async function notify(
  { config, temporal }: Dependencies,
  { event, status }: { event: NotificationEvent; status: RunStatus },
): Promise<void> {
  if (!config.notifications) return;
  const { url, secretFile, uiUrl, timeout } = config.notifications;
  // A workflow can speak only of itself.
  const run = callingRun();
  const body = JSON.stringify(
    notification(event, { ...status, ...run }, { uiUrl, namespace: temporal.options.namespace }),
  );
  const secret = await readSecretFile('notifications.secretFile', secretFile);
  const headers = signedHeaders(`${run.runId}_${activityInfo().activityId}`, body, secret);

  // The rest of a webhook's URL is often its password, and errors reach history.
  const webhook = `the webhook at ${new URL(url).host}`;
  const signal = AbortSignal.timeout(milliseconds(timeout));
  const response = await fetch(url, { method: 'POST', headers, body, signal, redirect: 'manual' }).catch(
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
