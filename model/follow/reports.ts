// What GitHub, GitLab and a Slack-style webhook are sent. It leaves the organisation, so it quotes no manifest.
import type { Outcome } from '../run/status.js';
import { isAllowedRemote, pathOfRemote } from '../render/git-remote.js';
import type { CommitStatusSettings } from './settings.js';

/** A commit's status is often public, so its words are fixed. */
const STATES: Record<Outcome, [github: string, gitlab: string, description: string]> = {
  running: ['pending', 'running', 'Deploying'],
  planned: ['pending', 'running', 'Planned'],
  'awaiting-approval': ['pending', 'running', 'Waiting for approval'],
  succeeded: ['success', 'success', 'Deployed'],
  unchanged: ['success', 'success', 'Nothing to change'],
  failed: ['failure', 'failed', 'Failed'],
  'rolled-back': ['failure', 'failed', 'Failed, and rolled back'],
  blocked: ['failure', 'failed', 'Blocked; nothing was written'],
  rejected: ['failure', 'failed', 'Rejected'],
  expired: ['error', 'canceled', 'Not approved in time'],
  superseded: ['error', 'canceled', 'Superseded by a newer run'],
  cancelled: ['error', 'canceled', 'Cancelled'],
};

export const describeOutcome = (outcome: Outcome): string => STATES[outcome][2];

export interface CommitReport {
  url: string;
  commit: string;
  outcome: Outcome;
  /** Tells this follower's status from the commit's others. */
  context: string;
  run: string;
}

export interface ChatReport {
  text: string;
  run?: string;
}

export interface Post {
  url: string;
  headers: Record<string, string>;
  body: object;
}

export function hostingOf(all: CommitStatusSettings[], url: string): CommitStatusSettings | undefined {
  return all.find(({ remotes }) => isAllowedRemote(url, remotes));
}

/** The address is the configured one. The remote gives only the repository's path, and that is escaped. */
export function commitStatusPost(
  { provider, apiUrl }: CommitStatusSettings,
  { url, commit, outcome, context }: CommitReport,
  { token, link }: { token: string; link?: string },
): Post {
  const [github, gitlab, description] = STATES[outcome];
  const api = apiUrl.replace(/\/+$/, '');
  const path = pathOfRemote(url).replace(/^\/+|(\.git)?\/*$/g, '');
  const statuses = `statuses/${encodeURIComponent(commit)}`;
  if (provider === 'github') {
    return {
      url: `${api}/repos/${path.split('/').map(encodeURIComponent).join('/')}/${statuses}`,
      headers: {
        authorization: `Bearer ${token}`,
        accept: 'application/vnd.github+json',
        'x-github-api-version': '2022-11-28',
      },
      body: { state: github, description, context, target_url: link },
    };
  }
  // A GitLab that is served under a path has that in its remotes too, but not in the names of its projects.
  const root = new URL(api).pathname.replace(/^\/|api\/v4$/g, '');
  const project = url.startsWith('http') && path.startsWith(root) ? path.slice(root.length) : path;
  return {
    url: `${api}/projects/${encodeURIComponent(project)}/${statuses}`,
    headers: { 'private-token': token },
    body: { state: gitlab, description, name: context, target_url: link },
  };
}

/** With these three escaped, nobody's words can make a link or call on a channel. */
export function chatBody(text: string, link?: string): { text: string } {
  const escaped = text.replaceAll('&', '&amp;').replaceAll('<', '&lt;').replaceAll('>', '&gt;');
  return { text: link ? `${escaped} <${link}|See the run>` : escaped };
}
