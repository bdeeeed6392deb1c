import { SubjectAlternativeNameExtension, X509CertificateGenerator } from '@peculiar/x509';
import { execa } from 'execa';
import { createHash, KeyObject, webcrypto } from 'node:crypto';
import { once } from 'node:events';
import http from 'node:http';
import https from 'node:https';
import type { AddressInfo, Socket } from 'node:net';
import { join } from 'node:path';
import { text } from 'node:stream/consumers';
import { expect, onTestFinished, test } from 'vitest';
import { resolveDigest } from '../../../activities/oci/resolve-digest.js';
import { listen } from '../../support/registry.js';
import { scratchFolder } from '../../support/sandbox.js';

/** No resolver knows it: only the proxy leads there. */
const HOST = 'registry.invalid';
const MANIFEST = JSON.stringify({ schemaVersion: 2, manifests: [] });
const DIGEST = `sha256:${createHash('sha256').update(MANIFEST).digest('hex')}`;

async function startProxy(tunnel: (socket: Socket) => void) {
  const asked: http.IncomingMessage[] = [];
  const server = http.createServer().on('connect', (request, socket: Socket) => {
    asked.push(request);
    tunnel(socket.on('error', () => undefined));
  });
  await once(server.listen(0, '127.0.0.1'), 'listening');
  onTestFinished(() => void server.close());
  return { asked, url: `http://me:hunter22@127.0.0.1:${(server.address() as AddressInfo).port}` };
}

async function selfSigned(): Promise<{ cert: string; key: string }> {
  const algorithm = { name: 'ECDSA', namedCurve: 'P-256', hash: 'SHA-256' };
  const keys = await webcrypto.subtle.generateKey(algorithm, true, ['sign', 'verify']);
  const extensions = [new SubjectAlternativeNameExtension([{ type: 'dns', value: HOST }])];
  const certificate = await X509CertificateGenerator.createSelfSigned(
    { name: `CN=${HOST}`, keys, signingAlgorithm: algorithm, extensions },
    webcrypto as never,
  );
  const key = KeyObject.from(keys.privateKey).export({ type: 'pkcs8', format: 'pem' }).toString();
  return { cert: certificate.toString('pem'), key };
}

test('a registry, its token service and its redirects are reached through HTTPS_PROXY, with TLS checked', async () => {
  const pair = await selfSigned();
  const answer = async (request: http.IncomingMessage, response: http.ServerResponse) => {
    const { url, headers } = request;
    const form = new URLSearchParams(await text(request));
    if (url === '/moved') response.end(headers.authorization ? '' : MANIFEST);
    else if (form.get('refresh_token') === 'mine') response.end('{"access_token": "granted"}');
    else if (headers.authorization === 'Bearer granted')
      response.writeHead(307, { location: `https://${HOST}:8443/moved` }).end();
    else response.writeHead(401, { 'www-authenticate': `Bearer realm="https://${HOST}/token"` }).end();
  };
  const registry = https.createServer(pair, (request, response) => void answer(request, response));
  const proxy = await startProxy((socket) => {
    socket.write('HTTP/1.1 200 OK\r\n\r\n');
    registry.emit('connection', socket);
  });
  const folder = scratchFolder({
    'ca.pem': pair.cert,
    'config.json': JSON.stringify({ auths: { [HOST]: { identitytoken: 'mine' } } }),
  });
  const env = { HTTPS_PROXY: proxy.url, DOCKER_CONFIG: folder };
  await expect(resolveDigest(`${HOST}/app`, { env })).rejects.toThrow(/SELF_SIGNED/);

  // Node reads further authorities only when it starts.
  const module = new URL('../../../dist/activities/oci/resolve-digest.js', import.meta.url);
  const script = `import('${module}').then((m) => m.resolveDigest('${HOST}/app')).then(console.log)`;
  const trusting = { env: { ...env, NODE_EXTRA_CA_CERTS: join(folder, 'ca.pem') }, extendEnv: false };
  expect((await execa(process.execPath, ['-e', script], trusting)).stdout).toBe(DIGEST);
  expect(new Set(proxy.asked.map(({ url, headers }) => `${url} ${headers['proxy-authorization']}`))).toEqual(
    new Set([443, 8443].map((port) => `${HOST}:${port} Basic ${btoa('me:hunter22')}`)),
  );
});

test("a proxy's refusal says nothing of the image, and loopback does not go through it", async () => {
  const proxy = await startProxy((socket) => socket.end('HTTP/1.1 403 Forbidden\r\n\r\n'));
  const env = { HTTPS_PROXY: proxy.url, HTTP_PROXY: proxy.url, DOCKER_CONFIG: scratchFolder() };
  await expect(resolveDigest(`${HOST}/app`, { env })).rejects.toMatchObject({
    type: 'Unreachable',
    message: expect.stringMatching(/\(the proxy [\d.:]+ answered 403\)$/),
  });
  const local = await listen((_, response) => response.end(MANIFEST));
  onTestFinished(local.close);
  expect(await resolveDigest(`${local.host}/app`, { env })).toBe(DIGEST);
  expect(proxy.asked).toHaveLength(1);
});
