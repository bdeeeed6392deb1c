// One attempt to tell a git host or a chat. Secrets are read here, for each attempt, and leave only in the request.
import { Context } from '@temporalio/activity';
import { invalidInput, WindlassError } from '../../model/failure.js';
import {
  chatBody,
  type ChatReport,
  type CommitReport,
  commitStatusPost,
  hostingOf,
  type Post,
} from '../../model/follow/reports.js';
import { FOLLOWER } from '../../model/follow/resource.js';
import { checkRemote } from '../../model/render/git-remote.js';
import { pageLink, temporalLink } from '../../model/run/links.js';
import { request } from '../../network/fetch.js';
import { readSecretFile } from '../../source/text.js';
import type { Dependencies } from '../dependencies.js';
import { settingsOf } from './settings.js';

const TIMEOUT_MS = 10_000;

export async function reportCommitStatus(deps: Dependencies, report: CommitReport): Promise<void> {
  const hosting = hostingOf(settingsOf(deps).commitStatus, report.url);
  if (!hosting) return;
  // With ".." in its path, a remote could steer the request to another part of the API.
  checkRemote({ url: report.url }, hosting.remotes);
  const token = await readToken(hosting.tokenFile);
  await send(commitStatusPost(hosting, report, { token, link: linkTo(deps, report.run) }));
}

export async function reportToSlack(deps: Dependencies, { text, run }: ChatReport): Promise<void> {
  const { slack } = settingsOf(deps);
  if (!slack) return;
  const url = await readWebhookUrl(slack.urlFile);
  await send({ url, headers: {}, body: chatBody(text, run && linkTo(deps, run)) });
}

export const readToken = (file: string): Promise<string> =>
  readSecretFile('followers.commitStatus.tokenFile', file);

export async function readWebhookUrl(file: string): Promise<string> {
  const place = 'followers.slack.urlFile';
  const url = await readSecretFile(place, file);
  if (/^https?:\/\/\S+$/.test(url) && URL.canParse(url)) return url;
  throw invalidInput({ place, cause: `${file} does not hold an http or https URL` });
}

function linkTo(deps: Dependencies, id: string): string | undefined {
  const { pageUrl, notifications } = deps.config;
  if (pageUrl) return pageLink(pageUrl, 'runs', id);
  const uiUrl = settingsOf(deps).uiUrl ?? notifications?.uiUrl;
  return uiUrl && temporalLink({ uiUrl, namespace: deps.temporal.options.namespace }, { id });
}

/** Errors reach history, so they name only the host. A redirect is not followed, since the token would go along. */
async function send({ url, headers, body }: Post): Promise<void> {
  if (Context.current().info.workflowType !== FOLLOWER.workflowType)
    throw new WindlassError('PolicyDenied', 'only a follower can send a report');
  const { host } = new URL(url);
  const response = await request(url, {
    method: 'POST',
    headers: { ...headers, 'content-type': 'application/json', 'user-agent': 'windlass' },
    body: JSON.stringify(body),
    redirect: 'manual',
    signal: AbortSignal.timeout(TIMEOUT_MS),
  }).catch(({ name, cause }: Error & { cause?: { code?: string } }) => {
    throw new WindlassError('Unreachable', `${host} did not answer (${cause?.code ?? name})`);
  });
  const { status } = response;
  const answer = await response.text().catch(() => '');
  // GitLab refuses the state that a commit has already.
  if (response.ok || (status === 400 && answer.includes('Cannot transition status'))) return;
  // GitHub's rate limits answer 403, and GitLab answers 409 while it writes another status of the commit.
  const isLimited =
    response.headers.has('retry-after') || response.headers.get('x-ratelimit-remaining') === '0';
  const passing = status >= 500 || [408, 409, 429].includes(status) || isLimited;
  throw new WindlassError(passing ? 'Unreachable' : 'Refused', `${host} answered ${status}`);
}
