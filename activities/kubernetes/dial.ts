import { once } from 'node:events';
import http from 'node:http';
import https from 'node:https';
import net from 'node:net';
import tls from 'node:tls';
import { urlToHttpOptions } from 'node:url';
import { hostOf, portOf, proxyFor } from '../../network/proxy.js';
import { secureContext } from '../../network/trust.js';
import { type Access, pemOf } from './access.js';
import type { Credential } from './credentials.js';

/** Opens a connection to a server, through its proxy if it has one, offering the given protocols. */
export async function dial(
  cluster: Access['cluster'],
  { cert, key }: Pick<Credential, 'cert' | 'key'>,
  protocols: string[],
  timeoutMs: number,
): Promise<net.Socket> {
  const server = new URL(cluster.server);
  const ca = pemOf(cluster['certificate-authority-data'], cluster['certificate-authority']);
  const proxy = proxyFor(server, cluster['proxy-url'] ?? undefined, process.env);
  const signal = AbortSignal.timeout(timeoutMs);
  let socket: net.Socket | undefined;
  try {
    if (proxy?.protocol.startsWith('socks')) socket = await throughSocks(proxy, server, timeoutMs);
    else if (proxy) socket = await throughConnect(proxy, server, signal);
    else await once((socket = net.connect(portOf(server), hostOf(server))), 'connect', { signal });
    socket.setNoDelay(true);
    if (server.protocol === 'http:') return socket;
    const name = cluster['tls-server-name'] || hostOf(server);
    socket = tls.connect({
      socket,
      host: name,
      servername: net.isIP(name) ? undefined : name,
      secureContext: secureContext({ ca, cert, key }),
      rejectUnauthorized: !cluster['insecure-skip-tls-verify'],
      ALPNProtocols: protocols,
    });
    await once(socket, 'secureConnect', { signal });
    return socket;
  } catch (error) {
    socket?.destroy();
    throw signal.aborted ? new Error(`no connection within ${timeoutMs} ms`) : error;
  }
}

async function throughConnect(proxy: URL, server: URL, signal: AbortSignal): Promise<net.Socket> {
  const target = `${server.hostname}:${portOf(server)}`;
  const headers: http.OutgoingHttpHeaders = { host: target };
  const { auth } = urlToHttpOptions(proxy);
  if (auth) headers['proxy-authorization'] = `Basic ${Buffer.from(auth).toString('base64')}`;
  const host = hostOf(proxy);
  const request = (proxy.protocol === 'https:' ? https : http).request({
    host,
    port: portOf(proxy),
    // Node would otherwise check the proxy's certificate against the Host header, which names the cluster.
    servername: net.isIP(host) ? '' : host,
    method: 'CONNECT',
    path: target,
    headers,
    agent: false,
    ...(proxy.protocol === 'https:' && { secureContext: secureContext() }),
    signal,
  });
  const [response, socket] = (await once(request.end(), 'connect')) as [http.IncomingMessage, net.Socket];
  if (response.statusCode === 200) return socket;
  socket.destroy();
  throw new Error(`the proxy ${proxy.host} answered ${response.statusCode}`);
}

async function throughSocks(proxy: URL, server: URL, timeout: number): Promise<net.Socket> {
  const { SocksClient } = await import('socks');
  const login = { userId: decodeURIComponent(proxy.username), password: decodeURIComponent(proxy.password) };
  const { socket } = await SocksClient.createConnection({
    command: 'connect',
    proxy: { type: 5, host: hostOf(proxy), port: portOf(proxy), ...login },
    destination: { host: hostOf(server), port: portOf(server) },
    timeout,
  });
  return socket;
}
