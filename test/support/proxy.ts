// A loopback proxy in front of the real API server. It records every request, and breaks those that a test picks.
import { once } from 'node:events';
import { readFileSync } from 'node:fs';
import type { IncomingMessage } from 'node:http';
import http2, { type Http2ServerRequest, type Http2ServerResponse } from 'node:http2';
import https from 'node:https';
import type { AddressInfo, Socket } from 'node:net';
import { dirname, join } from 'node:path';
import { buffer } from 'node:stream/consumers';
import { sandbox, scratchFolder } from './sandbox.js';

export interface Seen {
  method: string;
  /** Without the query. */
  path: string;
  query: URLSearchParams;
  headers: Http2ServerRequest['headers'];
  body: string;
  watch: boolean;
  /** Changes the cluster: not a read, a dry run or an access review. */
  write: boolean;
  /** The API server's answer, once it has given one. */
  status?: number;
  fault?: Fault;
}

export type Fault =
  /** Answers with this status, such as 429 or 503, without asking the API server. */
  | { status: number; retryAfter?: number }
  /** Cuts the whole connection before the API server sees the request. */
  | 'drop'
  /** Lets the API server act, then resets the request without an answer. */
  | 'lose-reply'
  /** Cuts the connection in the middle of the answer. */
  | 'cut-reply'
  /** Keeps the request back until `release()`. It then arrives even if its sender has died. */
  | 'hold'
  /** Lets the API server act, and keeps the answer back until `release()`. */
  | 'hold-reply'
  /** Answers a watch with 410. */
  | 'expire';

export interface Injection {
  hits: Seen[];
  /** Resolves at the first hit; for 'hold-reply' and 'lose-reply', once the API server has acted. */
  hit: Promise<Seen>;
  /** Ends the fault, and lets what it holds go on. */
  release(): void;
}

export interface Proxy {
  /** Has the contexts of the original; the proxied one is current, and the others go direct. */
  kubeconfig: string;
  context: string;
  server: string;
  requests: Seen[];
  connections: number;
  /** Breaks the next `times` requests that `when` picks. The first injection that wants a request gets it. */
  inject(fault: Fault, when?: (request: Seen) => unknown, times?: number): Injection;
  openWatches(): number;
  /** Ends every open watch: in the ordinary way, with 410, or with a gateway's error page. */
  endWatches(how: WatchEnd): void;
  dropConnections(): void;
  close(): Promise<void>;
}

interface Rule {
  fault: Fault;
  when: (request: Seen) => unknown;
  left: number;
  hits: Seen[];
  announce: (request: Seen) => void;
  released: Promise<void>;
}

export interface ProxyOptions {
  /** Of a sandbox other than the shared one. */
  kubeconfig?: string;
  context?: string;
  /** Offers only HTTP/1.1, as some load balancers do. */
  http1?: boolean;
  /** Changes a request before it is passed on. */
  rewrite?: (request: Seen) => void;
}

const statusOf = (code: number, message: string) => ({
  kind: 'Status',
  apiVersion: 'v1',
  status: 'Failure',
  code,
  message,
});
const EXPIRED = `${JSON.stringify({ type: 'ERROR', object: statusOf(410, 'too old resource version') })}\n`;
const LAST_WORDS = { close: '', expire: EXPIRED, garble: '<h1>Bad Gateway</h1>\n' };
type WatchEnd = keyof typeof LAST_WORDS;
const JSON_TYPE = { 'content-type': 'application/json' };
const passable = (headers: object) =>
  Object.fromEntries(
    Object.entries(headers).filter(
      ([name]) => !/^(:|(host|connection|keep-alive|transfer-encoding)$)/.test(name),
    ),
  );

export async function startProxy(options: ProxyOptions = {}): Promise<Proxy> {
  const original = options.kubeconfig ?? sandbox().kubeconfig;
  const config = JSON.parse(readFileSync(original, 'utf8'));
  const context: string = options.context ?? config['current-context'];
  const entry = config.clusters.find(({ name }: { name: string }) => name === context).cluster;
  const upstream: string = entry.server;
  const [ca, cert, key] = ['ca.crt', 'tls.crt', 'tls.key'].map((name) =>
    readFileSync(join(dirname(original), name)),
  );
  const agent = new https.Agent({ ca, keepAlive: true });
  const rules = new Set<Rule>();
  const sockets = new Map<number | undefined, Socket>();
  const watches = new Set<(how: WatchEnd) => void>();

  async function serve(request: Http2ServerRequest, response: Http2ServerResponse): Promise<void> {
    const socket = sockets.get(request.socket.remotePort);
    const seen = await record(request);
    proxy.requests.push(seen);
    options.rewrite?.(seen);
    const rule = [...rules].find(
      ({ fault, when, left }) => left > 0 && (fault !== 'expire' || seen.watch) && when(seen),
    );
    const fault = (seen.fault = rule?.fault);
    if (rule) {
      rule.left--;
      rule.hits.push(seen);
      if (fault !== 'hold-reply' && fault !== 'lose-reply') rule.announce(seen);
    }
    if (fault === 'drop') return void socket?.destroy();
    if (fault === 'expire') return void response.writeHead(200, JSON_TYPE).end(EXPIRED);
    if (typeof fault === 'object') {
      const headers =
        fault.retryAfter === undefined ? JSON_TYPE : { ...JSON_TYPE, 'retry-after': fault.retryAfter };
      return void response
        .writeHead(fault.status, headers)
        .end(JSON.stringify(statusOf(fault.status, 'injected')));
    }
    let left = false;
    response.on('close', () => (left = true));
    if (fault === 'hold') await rule?.released;

    const onward = https.request(upstream + request.url, {
      agent,
      method: seen.method,
      // HTTP/2 needs no length, and Node would send the body of a DELETE without one.
      headers: { ...passable(seen.headers), 'content-length': Buffer.byteLength(seen.body) },
    });
    onward.on('error', () => response.destroy());
    const [answer] = (await once(onward.end(seen.body || undefined), 'response')) as [IncomingMessage];
    answer.on('error', () => response.destroy());
    seen.status = answer.statusCode;
    rule?.announce(seen);
    if (fault === 'hold-reply') await rule?.released;
    if (left || fault === 'lose-reply') return void [answer.destroy(), response.destroy()];
    response.on('close', () => answer.destroy());
    response.writeHead(answer.statusCode ?? 502, passable(answer.headers));
    if (fault === 'cut-reply') {
      answer.once('data', (chunk: Buffer) => response.write(chunk.subarray(0, 10), () => socket?.end()));
    } else if (seen.watch) relayWatch(answer, response);
    else answer.pipe(response);
  }

  /** Passes on whole lines, so that a 410 can be put between two events. */
  function relayWatch(answer: IncomingMessage, response: Http2ServerResponse): void {
    let rest = '';
    const end = (how: WatchEnd) => {
      if (watches.delete(end)) response.end(LAST_WORDS[how]);
    };
    watches.add(end);
    response.on('close', () => watches.delete(end));
    response.write('');
    answer.on('end', () => end('close'));
    answer.setEncoding('utf8').on('data', (chunk: string) => {
      const whole = (rest += chunk).lastIndexOf('\n') + 1;
      if (watches.has(end)) response.write(rest.slice(0, whole));
      rest = rest.slice(whole);
    });
  }

  const handle = (request: any, response: any) =>
    void serve(request, response).catch(() => response.destroy());
  const server = options.http1
    ? https.createServer({ cert, key }, handle)
    : http2.createSecureServer({ cert, key, allowHTTP1: true, maxSessionMemory: 256 }, handle);
  server.on('connection', (socket: Socket) => {
    const port = socket.remotePort;
    proxy.connections++;
    sockets.set(
      port,
      socket.on('close', () => sockets.delete(port)),
    );
  });
  await once(server.listen(0, '127.0.0.1'), 'listening');
  entry.server = `https://127.0.0.1:${(server.address() as AddressInfo).port}`;

  const proxy: Proxy = {
    kubeconfig: join(
      scratchFolder({ kubeconfig: JSON.stringify({ ...config, 'current-context': context }) }),
      'kubeconfig',
    ),
    context,
    server: entry.server,
    requests: [],
    connections: 0,
    inject(fault, when = () => true, times = 1) {
      const rule = { fault, when, left: times, hits: [] as Seen[] } as Rule;
      let letGo: () => void;
      rule.released = new Promise((resolve) => (letGo = resolve));
      rules.add(rule);
      const hit = new Promise<Seen>((resolve) => (rule.announce = resolve));
      return { hits: rule.hits, hit, release: () => void [rules.delete(rule), letGo()] };
    },
    openWatches: () => watches.size,
    endWatches: (how) => watches.forEach((end) => end(how)),
    dropConnections: () => sockets.forEach((socket) => socket.destroy()),
    async close() {
      const closed = new Promise((resolve) => server.close(resolve));
      proxy.dropConnections();
      agent.destroy();
      await closed;
    },
  };
  return proxy;
}

async function record(request: Http2ServerRequest): Promise<Seen> {
  const { pathname, searchParams: query } = new URL(request.url, 'https://proxy');
  const body = (await buffer(request)).toString();
  const dryRun = query.has('dryRun') || (request.method === 'DELETE' && body.includes('"dryRun"'));
  return {
    method: request.method,
    path: decodeURIComponent(pathname),
    query,
    headers: { ...request.headers },
    body,
    watch: query.has('watch'),
    write:
      request.method !== 'GET' && !dryRun && !/^\/apis\/auth(orization|entication)\.k8s\.io\//.test(pathname),
  };
}
