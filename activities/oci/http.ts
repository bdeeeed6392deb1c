import { messageOf } from '../../model/failure.js';
import { at } from '../../model/object.js';
import { forbiddenDestination } from '../../model/preflight/registry/hosts.js';

/** The distribution specification asks clients to take manifests of this size. */
const LARGEST_BODY = 4 * 1024 * 1024;
const MOST_REDIRECTS = 5;
const REDIRECTS = [301, 302, 303, 307, 308];

export interface Reach {
  /** Nothing beyond loopback is contacted. */
  offline: boolean;
  timeoutMs: number;
  signal?: AbortSignal;
}

export interface Request {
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
  /** It comes from wherever a redirect led, and that place was given no credentials. */
  redirected: boolean;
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

export async function send(reach: Reach, request: Request): Promise<Reply> {
  const timeout = AbortSignal.timeout(reach.timeoutMs);
  const signal = reach.signal ? AbortSignal.any([reach.signal, timeout]) : timeout;
  const { accept = 'application/json', local } = request;
  let { url, authorization, form } = request;
  try {
    for (let hops = 0; hops <= MOST_REDIRECTS; hops++) {
      const forbidden = forbiddenDestination(url, { offline: reach.offline, local });
      if (forbidden) throw new NoAnswer(forbidden);
      const headers = { accept, 'user-agent': 'windlass', ...(authorization && { authorization }) };
      const response = await fetch(url, {
        method: form ? 'POST' : 'GET',
        body: form,
        headers,
        signal,
        redirect: 'manual',
      });
      const location = response.headers.get('location');
      if (!location || !REDIRECTS.includes(response.status)) return await replyOf(response, hops > 0);
      await response.body?.cancel();
      [url, authorization, form] = [new URL(location, url), undefined, undefined];
    }
    throw new NoAnswer(`${request.url.host} redirects more than ${MOST_REDIRECTS} times`);
  } catch (error) {
    reach.signal?.throwIfAborted();
    if (error instanceof NoAnswer) throw error;
    if (timeout.aborted) throw new NoAnswer(`${url.host} did not answer in time`, 'TIMEOUT');
    // Only the cause is repeated: the message of a refused header would quote its value.
    const code = at<string>(error, 'cause', 'code');
    throw new NoAnswer(
      `${url.host} cannot be reached (${code ?? messageOf(at(error, 'cause') ?? 'bad request')})`,
      code,
    );
  }
}

async function replyOf({ status, headers, body }: Response, redirected: boolean): Promise<Reply> {
  const chunks: Uint8Array[] = [];
  let size = 0;
  for await (const chunk of (body ?? []) as AsyncIterable<Uint8Array>) {
    size += chunk.length;
    if (size > LARGEST_BODY) throw new NoAnswer('the answer is larger than 4 MiB');
    chunks.push(chunk);
  }
  const bytes = Buffer.concat(chunks);
  return {
    status,
    challenge: headers.get('www-authenticate') ?? '',
    bytes,
    json: jsonIn(bytes.toString()),
    redirected,
  };
}

/** Undefined in place of the parser's error, which would quote what may be a credential. */
export function jsonIn(text: string): unknown {
  try {
    return JSON.parse(text);
  } catch {
    return undefined;
  }
}
