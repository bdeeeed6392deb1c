// The real docker-registry on loopback, three times over one store: open, with basic auth, and with a token service.
import { X509CertificateGenerator } from '@peculiar/x509';
import { execa, execaSync } from 'execa';
import { createHash, KeyObject, randomUUID, sign, webcrypto } from 'node:crypto';
import { once } from 'node:events';
import { createServer, type IncomingMessage, type ServerResponse } from 'node:http';
import type { AddressInfo } from 'node:net';
import { dirname, join } from 'node:path';
import { text } from 'node:stream/consumers';
import { fileURLToPath } from 'node:url';
import { sandbox, scratchFolder } from './sandbox.js';

export const USER = { username: 'puller', password: 'open-sesame' };
export const BASIC = btoa(`${USER.username}:${USER.password}`);
export const IDENTITY_TOKEN = 'refresh-me';
const PASSWORD_HASH = '$2b$04$zycag1oSdW8LRoORpw9w.uOQgORfPLaRjhUFveWQZd70N6Z9qPyDO';
const OCI = 'application/vnd.oci.image';

function findRegistry(): string | undefined {
  const script = fileURLToPath(new URL('../../.ci/install-system', import.meta.url));
  const { failed, stdout, stderr } = execaSync(script, { reject: false, timeout: 120_000 });
  if (!failed) return stdout;
  if (process.env.CI)
    throw new Error(`docker-registry could not be installed, and CI may not skip it: ${stderr}`);
  console.warn('docker-registry is not on PATH and could not be fetched: the tests that need it are skipped');
  return undefined;
}

/** Use with `test.skipIf(!registryProgram)`. */
export const registryProgram = findRegistry();

export interface Listener {
  /** `127.0.0.1:port`. */
  host: string;
  requests: IncomingMessage[];
  close(): void;
}

export async function listen(
  handle: (request: IncomingMessage, response: ServerResponse) => unknown,
): Promise<Listener> {
  const requests: IncomingMessage[] = [];
  const server = createServer((request, response) => {
    requests.push(request);
    handle(request, response);
  });
  await once(server.listen(0, '127.0.0.1'), 'listening');
  const host = `127.0.0.1:${(server.address() as AddressInfo).port}`;
  return { host, requests, close: () => server.close().closeAllConnections() };
}

/** Lets anyone pull `public/*`, and the one user everything. */
async function startTokenService(): Promise<Listener & { certificate: string }> {
  const algorithm = { name: 'ECDSA', namedCurve: 'P-256', hash: 'SHA-256' };
  const keys = await webcrypto.subtle.generateKey(algorithm, true, ['sign', 'verify']);
  const certificate = await X509CertificateGenerator.createSelfSigned(
    { name: 'CN=tokens', keys, signingAlgorithm: algorithm },
    webcrypto as never,
  );
  const encode = (value: object) => Buffer.from(JSON.stringify(value)).toString('base64url');
  const listener = await listen(async (request, response) => {
    const given = new URLSearchParams((await text(request)) || request.url!.split('?')[1]);
    const presented = request.headers.authorization ?? given.get('refresh_token');
    const known = presented === `Basic ${BASIC}` || presented === IDENTITY_TOKEN;
    if (presented && !known) return response.writeHead(401).end();

    const [type, name = ''] = given.get('scope')!.split(':');
    const access = known || name.startsWith('public/') ? [{ type, name, actions: ['pull'] }] : [];
    const exp = Math.floor(Date.now() / 1000) + 600;
    const header = encode({ typ: 'JWT', alg: 'ES256', x5c: [certificate.toString('base64')] });
    const claims = encode({ iss: 'tokens', aud: given.get('service'), exp, jti: randomUUID(), access });
    const key = { key: KeyObject.from(keys.privateKey), dsaEncoding: 'ieee-p1363' } as const;
    const signature = sign('sha256', Buffer.from(`${header}.${claims}`), key).toString('base64url');
    const field = request.method === 'POST' ? 'access_token' : 'token';
    return response.end(JSON.stringify({ [field]: `${header}.${claims}.${signature}` }));
  });
  return { ...listener, certificate: certificate.toString('pem') };
}

async function serve(
  store: string,
  auth?: object,
  tls?: object,
): Promise<{ host: string; stop(): Promise<unknown> }> {
  const storage = { filesystem: { rootdirectory: store } };
  const config = {
    version: '0.1',
    log: { accesslog: { disabled: true } },
    storage,
    auth,
    http: { addr: '127.0.0.1:0', tls },
  };
  const file = join(scratchFolder({ 'config.yml': JSON.stringify(config) }), 'config.yml');
  const child = execa(registryProgram!, ['serve', file], { reject: false });
  const host = await new Promise<string>((resolve, reject) => {
    let log = '';
    child.stderr.on('data', (chunk) => {
      const address = /listening on ([\d.]+:\d+)[",]/.exec((log += chunk))?.[1];
      if (address) resolve(address);
    });
    void child.then(() => reject(new Error(`docker-registry ended:\n${log}`)));
  });
  return { host, stop: async () => child.kill('SIGKILL') && (await child) };
}

async function push(host: string, image: string, platforms: string[]): Promise<string> {
  const [repository, tag] = image.split(':');
  const base = `http://${host}/v2/${repository}`;
  const put = async (mediaType: string, content: object, urlFor: (digest: string) => string) => {
    const body = JSON.stringify(content);
    const digest = `sha256:${createHash('sha256').update(body).digest('hex')}`;
    const response = await fetch(urlFor(digest), {
      method: 'PUT',
      body,
      headers: { 'content-type': mediaType },
    });
    if (!response.ok) throw new Error(`pushing ${image}: ${await response.text()}`);
    return { mediaType, digest, size: body.length };
  };
  const putManifest = (kind: string, content: object, reference?: string) => {
    const mediaType = `${OCI}.${kind}.v1+json`;
    const manifest = { schemaVersion: 2, mediaType, ...content };
    return put(mediaType, manifest, (digest) => `${base}/manifests/${reference ?? digest}`);
  };

  const manifests = [];
  for (const name of platforms) {
    const [os, architecture, variant] = name.split('/');
    const platform = { os, architecture, variant };
    const upload = (await fetch(`${base}/blobs/uploads/`, { method: 'POST' })).headers.get('location');
    const config = await put(`${OCI}.config.v1+json`, platform, (digest) => `${upload}&digest=${digest}`);
    const manifest = await putManifest(
      'manifest',
      { config, layers: [] },
      platforms.length > 1 ? undefined : tag,
    );
    manifests.push({ ...manifest, platform });
  }
  return (manifests.length > 1 ? await putManifest('index', { manifests }, tag) : manifests[0]!).digest;
}

export interface TestRegistries {
  /** Hosts, with their ports. */
  open: string;
  basic: string;
  bearer: string;
  tokenService: Listener;
  /** Starts one more, which speaks TLS with the sandbox's certificate. `authority` is the file that vouches for it. */
  serveTls(): Promise<{ host: string; authority: string }>;
  /** Takes `repository:tag`, and gives the digest. Several platforms make an index. */
  push(image: string, ...platforms: string[]): Promise<string>;
  stop(): Promise<void>;
}

export async function startRegistries(): Promise<TestRegistries> {
  const tokenService = await startTokenService();
  const folder = scratchFolder({
    htpasswd: `${USER.username}:${PASSWORD_HASH}\n`,
    'tokens.pem': tokenService.certificate,
  });
  const store = join(folder, 'store');
  const realm = `http://${tokenService.host}/token`;
  const [open, basic, bearer] = await Promise.all([
    serve(store),
    serve(store, { htpasswd: { realm: 'tests', path: join(folder, 'htpasswd') } }),
    serve(store, {
      token: { realm, service: 'tests', issuer: 'tokens', rootcertbundle: join(folder, 'tokens.pem') },
    }),
  ]);
  const servers = [open, basic, bearer];
  return {
    ...{ open: open.host, basic: basic.host, bearer: bearer.host, tokenService },
    push: (image, ...platforms) => push(open.host, image, platforms),
    async serveTls() {
      const file = (name: string) => join(dirname(sandbox().kubeconfig), name);
      const secure = await serve(store, undefined, { certificate: file('tls.crt'), key: file('tls.key') });
      servers.push(secure);
      return { host: secure.host, authority: file('ca.crt') };
    },
    async stop() {
      tokenService.close();
      await Promise.all(servers.map((each) => each.stop()));
    },
  };
}
