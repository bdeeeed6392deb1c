import { once } from 'node:events';
import http, { type IncomingMessage } from 'node:http';
import https from 'node:https';
import { jsonIn } from '../../model/data/json.js';
import { messageOf } from '../../model/failure.js';
import { at } from '../../model/kubernetes/object.js';
import { classifyRefusal, parseChallenges, type Refusal } from '../../model/preflight/registry/answer.js';
import { forbiddenDestination, type RegistryCredential } from '../../model/preflight/registry/credentials.js';
import { proxyFor } from '../../network/proxy.js';
import { secureContext } from '../../network/trust.js';
import { dial } from '../kubernetes/dial.js';

/** The distribution specification asks clients to take manifests of this size. */
const LARGEST_BODY = 4 * 1024 * 1024;
const MOST_REDIRECTS = 5;
const REDIRECTS = [301, 302, 303, 307, 308];

export interface Reach {
  /** Nothing beyond loopback is contacted. */
  offline: boolean;
  /** Gives HTTPS_PROXY and NO_PROXY. */
  env: NodeJS.ProcessEnv;
  timeoutMs: number;
  signal?: AbortSignal;
}

export interface RegistryRequest {
  url: URL;
  /** Whether the registry that is being asked is on loopback. No other may lead there, or to plain HTTP. */
  local: boolean;
  accept?: string;
  authorization?: string;
  form?: URLSearchParams;
}

export interface Reply {
  status: number;
  challenge: string;
  bytes: Buffer;
  /** The body, if it is JSON. */
  json: unknown;
  /** Where it comes from, if redirects led to another origin. That place was given no credentials. */
  elsewhere?: URL;
}

/** There was no usable answer. The message holds no credentials, and no URL but a host. */
export class NoAnswer extends Error {
  constructor(
    message: string,
    readonly code = '',
  ) {
    super(message);
  }
}

export async function send(reach: Reach, request: RegistryRequest): Promise<Reply> {
  const timeout = AbortSignal.timeout(reach.timeoutMs);
  const signal = reach.signal ? AbortSignal.any([reach.signal, timeout]) : timeout;
  let hop = request;
  let strayed = false;
  try {
    for (let hops = 0; hops <= MOST_REDIRECTS; hops++) {
      const forbidden = forbiddenDestination(hop.url, { offline: reach.offline, local: request.local });
      if (forbidden) throw new NoAnswer(forbidden);
      const response = await exchange({ ...reach, signal }, hop);
      const { statusCode = 0, headers } = response;
      if (!headers.location || !REDIRECTS.includes(statusCode))
        return await replyOf(response, strayed ? hop.url : undefined);
      response.destroy();
      const url = new URL(headers.location, hop.url);
      strayed ||= url.origin !== request.url.origin;
      const { local, accept, authorization } = request;
      hop = { url, local, accept, authorization: strayed ? undefined : authorization };
    }
    throw new NoAnswer(`${request.url.host} redirects more than ${MOST_REDIRECTS} times`);
  } catch (error) {
    reach.signal?.throwIfAborted();
    if (error instanceof NoAnswer) throw error;
    if (timeout.aborted) throw new NoAnswer(`${hop.url.host} did not answer in time`, 'TIMEOUT');
    const { code } = error as NodeJS.ErrnoException;
    throw new NoAnswer(`${hop.url.host} cannot be reached (${code ?? messageOf(error)})`, code);
  }
}

/** Not `fetch`, which takes no proxy. Through one, TLS is still with the registry: the proxy sees no credential. */
async function exchange({ env, timeoutMs, signal }: Reach, hop: RegistryRequest): Promise<IncomingMessage> {
  const { url, accept = 'application/json', authorization, form } = hop;
  const proxy = proxyFor(url, undefined, env);
  const server = { server: url.origin, 'proxy-url': proxy?.href };
  const tunnel = proxy && (await dial(server, {}, ['http/1.1'], timeoutMs));
  const sent = (url.protocol === 'https:' ? https : http).request(url.origin, {
    createConnection: tunnel && (() => tunnel),
    method: form ? 'POST' : 'GET',
    path: url.pathname + url.search,
    headers: { host: url.host, accept, 'user-agent': 'windlass' },
    signal,
    ...(url.protocol === 'https:' && { secureContext: secureContext({}, env) }),
  });
  // Once the answer has begun, its body reports an error itself.
  sent.on('error', () => undefined);
  if (authorization) sent.setHeader('authorization', authorization);
  if (form) sent.setHeader('content-type', 'application/x-www-form-urlencoded');
  const [response] = await once(sent.end(form?.toString()), 'response');
  return response as IncomingMessage;
}

async function replyOf(response: IncomingMessage, elsewhere: URL | undefined): Promise<Reply> {
  const { statusCode: status = 0, headers } = response;
  const chunks: Uint8Array[] = [];
  let size = 0;
  for await (const chunk of response as AsyncIterable<Buffer>) {
    size += chunk.length;
    if (size > LARGEST_BODY) throw new NoAnswer('the answer is larger than 4 MiB');
    chunks.push(chunk);
  }
  const bytes = Buffer.concat(chunks);
  const challenge = headers['www-authenticate'] ?? '';
  return { status, challenge, bytes, json: jsonIn(bytes.toString()), elsewhere };
}

/** The Authorization header that answers a registry's 401, or the reason why there is none. */
export async function authorize(
  reach: Reach,
  local: boolean,
  unauthorized: Reply,
  repository: string,
  credential: RegistryCredential | undefined,
): Promise<string | Refusal> {
  const challenges = parseChallenges(unauthorized.challenge);
  const basic = credential && 'basic' in credential ? `Basic ${credential.basic}` : undefined;
  const bearer = challenges.find(({ scheme }) => scheme === 'bearer')?.parameters;
  if (!bearer) {
    const wantsBasic = challenges.some(({ scheme }) => scheme === 'basic');
    return wantsBasic && basic ? basic : classifyRefusal(unauthorized.status, unauthorized.json);
  }

  const realm = bearer.get('realm') ?? '';
  if (!URL.canParse(realm)) throw new NoAnswer('the registry names no token service');
  const url = new URL(realm);
  const form =
    credential && 'identityToken' in credential ? refreshForm(credential.identityToken) : undefined;
  const parameters = form ?? url.searchParams;
  const service = bearer.get('service');
  if (service) parameters.set('service', service);
  // The challenge's own scope is not used: a token is asked for nothing but this pull.
  parameters.set('scope', `repository:${repository}:pull`);

  const reply = await send(reach, { url, local, form, authorization: basic });
  if (reply.status === 200) {
    const token = at(reply.json, 'token') || at(reply.json, 'access_token');
    if (typeof token === 'string' && /^[\x21-\x7e]+$/.test(token)) return `Bearer ${token}`;
    throw new NoAnswer('the token service gave no token');
  }
  const refusal = classifyRefusal(reply.status, reply.json);
  // Without a registry's code, a 404 says that the service is misplaced, and nothing about the image.
  const telling = !reply.elsewhere && (refusal.state === 'denied' || at(reply.json, 'errors'));
  return { state: telling ? refusal.state : 'unknown', detail: `${refusal.detail} from the token service` };
}

function refreshForm(token: string): URLSearchParams {
  return new URLSearchParams({ grant_type: 'refresh_token', refresh_token: token, client_id: 'windlass' });
}
