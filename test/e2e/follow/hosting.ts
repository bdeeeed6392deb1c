// Loopback stand-ins for a git host, the commit status APIs of GitHub and GitLab, and a Slack incoming webhook.
import { spawnSync } from 'node:child_process';
import { once } from 'node:events';
import { createServer, type IncomingMessage } from 'node:http';
import type { AddressInfo } from 'node:net';
import { buffer } from 'node:stream/consumers';

type Answer = [status: number, body?: string | Buffer, headers?: Record<string, string>];

async function serve(answer: (request: IncomingMessage, body: Buffer) => Answer) {
  const server = createServer(async (request, response) => {
    const [status, body, headers] = answer(request, await buffer(request));
    response.writeHead(status, headers).end(body);
  });
  await once(server.listen(0, '127.0.0.1'), 'listening');
  return {
    url: `http://127.0.0.1:${(server.address() as AddressInfo).port}`,
    close: () => void server.close().closeAllConnections(),
  };
}

export interface Hosted {
  folder: string;
  /** Asked for as the user's name. */
  login?: string;
  /** `fetches` lets the refs be listed, and nothing else. */
  down?: 'all' | 'fetches';
  polls: number;
  fetches: number;
}

/** Git's own smart HTTP, for the repositories in the map, by their path. */
export function serveRepositories(all: Map<string, Hosted>) {
  return serve(({ url = '', method, headers }, input) => {
    const [, path = '', rest, query = ''] = /^\/(.*)\.git(\/[^?]*)\??(.*)$/.exec(url) ?? [];
    const hosted = all.get(path);
    if (!hosted) return [404];
    const login = Buffer.from(headers.authorization?.slice('Basic '.length) ?? '', 'base64').toString();
    if (hosted.login && login !== `${hosted.login}:`)
      return [401, '', { 'www-authenticate': 'Basic realm="git"' }];
    const fetches = input.includes('command=fetch');
    if (hosted.down === 'all' || (hosted.down && fetches)) return [503];
    if (fetches) hosted.fetches++;
    if (input.includes('command=ls-refs')) hosted.polls++;
    const env = {
      ...{ PATH: process.env.PATH, GIT_PROJECT_ROOT: hosted.folder, GIT_HTTP_EXPORT_ALL: '1' },
      ...{ PATH_INFO: `/.git${rest}`, QUERY_STRING: query, REQUEST_METHOD: method },
      ...{ CONTENT_TYPE: headers['content-type'], GIT_PROTOCOL: String(headers['git-protocol']) },
    };
    const { stdout } = spawnSync('git', ['http-backend'], { env, input });
    const end = stdout.indexOf('\r\n\r\n');
    const type = /Content-Type: (.*)/.exec(String(stdout.subarray(0, end)))?.[1] ?? '';
    return [200, stdout.subarray(end + 4), { 'content-type': type }];
  });
}

export interface CommitStatus {
  repository: string;
  commit: string;
  state: string;
  description: string;
  target_url?: string;
}

/** Keeps what it accepts and the headers of all requests. `script` has the answers that a repository gets first. */
async function serveStatuses(
  route: RegExp,
  refusal: (request: IncomingMessage, status: any, before: any[]) => Answer | undefined,
) {
  const statuses: CommitStatus[] = [];
  const headers: string[] = [];
  const script = new Map<string, Answer[]>();
  const server = await serve((request, body) => {
    headers.push(...request.rawHeaders);
    const [, path, commit] = route.exec(request.url ?? '') ?? [];
    if (request.method !== 'POST' || !path) return [404];
    const status = { ...JSON.parse(String(body)), repository: decodeURIComponent(path), commit };
    const refused = script.get(status.repository)?.shift() ?? refusal(request, status, statuses);
    if (!refused) statuses.push(status);
    return refused ?? [201, '{}'];
  });
  const of = (commit: string) => statuses.filter((status) => status.commit === commit);
  return { ...server, of, headers, script };
}

export const serveGitHub = (token: string) =>
  serveStatuses(
    /^\/repos\/([^/]+\/[^/]+)\/statuses\/([0-9a-f]{40})$/,
    ({ headers }, { state, description }) => {
      if (!headers['user-agent']) return [403];
      if (headers.authorization !== `Bearer ${token}`) return [401];
      const isValid = ['error', 'failure', 'pending', 'success'].includes(state) && description.length <= 140;
      return isValid ? undefined : [422];
    },
  );

export const serveGitLab = (token: string) =>
  serveStatuses(
    /^\/api\/v4\/projects\/([^/]+)\/statuses\/([0-9a-f]{40})$/,
    ({ headers }, { state, commit }, before) => {
      if (headers['private-token'] !== token) return [401];
      if (!['pending', 'running', 'success', 'failed', 'canceled', 'skipped'].includes(state)) return [400];
      const repeats =
        state === 'running' && before.findLast((each) => each.commit === commit)?.state === state;
      return repeats ? [400, '{"message":"Cannot transition status via :run from :running"}'] : undefined;
    },
  );

export async function serveSlack(path: string) {
  const texts: string[] = [];
  const server = await serve(({ url, headers }, body) => {
    if (url !== path) return [404, 'no_service'];
    const { text } = headers['content-type'] === 'application/json' ? JSON.parse(String(body)) : { text: '' };
    if (!text) return [400, 'no_text'];
    texts.push(text);
    return [200, 'ok'];
  });
  return { ...server, about: (words: string) => texts.filter((text) => text.includes(words)) };
}
