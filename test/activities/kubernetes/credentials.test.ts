import { execa } from 'execa';
import { once } from 'node:events';
import { readFileSync, writeFileSync } from 'node:fs';
import http from 'node:http';
import net, { type AddressInfo } from 'node:net';
import { delimiter, dirname, join } from 'node:path';
import { text } from 'node:stream/consumers';
import { beforeAll, expect, test, type TestContext } from 'vitest';
import type { Cluster } from '../../../activities/kubernetes/cluster.js';
import { connect, Connections, listContexts } from '../../../activities/kubernetes/connect.js';
import { idToken } from '../../../activities/kubernetes/oidc.js';
import { proxyFor } from '../../../network/proxy.js';
import { at, refTo } from '../../../model/kubernetes/object.js';
import { listen } from '../../../embedded/process/ports.js';
import { findTool } from '../../../embedded/tools/find.js';
import { eventually } from '../../support/eventually.js';
import { startProxy } from '../../support/proxy.js';
import { freshNamespace, kube, sandbox, scratchFolder } from '../../support/sandbox.js';

let namespace: string;
let server: URL;
let admin: { token: string };
const tokens: Record<string, string> = {};
const pem = (name: string) => readFileSync(join(dirname(sandbox().kubeconfig), name), 'utf8');
const account = (name: string) => `system:serviceaccount:${namespace}:${name}`;

beforeAll(async () => {
  const cluster = await kube();
  namespace = await freshNamespace('credentials');
  server = new URL(cluster.server);
  admin = JSON.parse(await cluster.kubeconfigFor()).users[0].user;
  for (const name of ['first', 'second']) {
    const ref = refTo('v1', 'ServiceAccount', name, namespace);
    await cluster.apply({ ...ref });
    const request = { apiVersion: 'authentication.k8s.io/v1', kind: 'TokenRequest', spec: {} };
    const path = `/api/v1/namespaces/${namespace}/serviceaccounts/${name}/token`;
    tokens[name] = JSON.parse(
      await kubectlIn(sandbox().kubeconfig, ['create', '--raw', path, '-f', '-'], request),
    ).status.token;
  }
});

async function kubectlIn(kubeconfig: string, args: string[], input?: object): Promise<string> {
  const flags = ['--kubeconfig', kubeconfig, '--cache-dir', scratchFolder()];
  return (await execa(await findTool('kubectl'), [...flags, ...args], { input: JSON.stringify(input ?? {}) }))
    .stdout;
}

/** A kubeconfig whose certificate authority is a file beside it. */
function kubeconfigOf(user: object, cluster: object = {}, files: Record<string, string> = {}): string {
  const config = {
    'current-context': 'here',
    contexts: [{ name: 'here', context: { cluster: 'c', user: 'u' } }],
    clusters: [
      { name: 'c', cluster: { server: server.origin, 'certificate-authority': 'ca.crt', ...cluster } },
    ],
    users: [{ name: 'u', user }],
  };
  return join(scratchFolder({ config: JSON.stringify(config), 'ca.crt': pem('ca.crt'), ...files }), 'config');
}

async function userOf(cluster: Cluster) {
  const review = await cluster.create({ apiVersion: 'authentication.k8s.io/v1', kind: 'SelfSubjectReview' });
  return at<{ username: string; groups: string[] }>(review, 'status', 'userInfo')!;
}
const nameOf = async (cluster: Cluster) => (await userOf(cluster)).username;
const loginOf = async (kubeconfig: string) => nameOf(await connect({ kubeconfig }));

test('a pod uses its mounted token, and reads it again when the server refuses the old one', async (context) => {
  const folder = scratchFolder({ token: `${tokens.first}\n`, 'ca.crt': pem('ca.crt'), namespace });
  const proxy = await startProxy();
  context.onTestFinished(() => proxy.close());
  const before = { ...process.env };
  Object.assign(process.env, {
    KUBERNETES_SERVICE_HOST: '127.0.0.1',
    KUBERNETES_SERVICE_PORT: new URL(proxy.server).port,
  });
  const connecting = connect({ inCluster: folder, tuning: { rereadCredentialsMs: Infinity } });
  for (const name of ['KUBERNETES_SERVICE_HOST', 'KUBERNETES_SERVICE_PORT']) {
    if (name in before) process.env[name] = before[name];
    else delete process.env[name];
  }
  const cluster = await connecting;
  expect([await nameOf(cluster), cluster.namespace]).toEqual([account('first'), namespace]);
  expect(await cluster.identity()).toBe(proxy.server);

  writeFileSync(join(folder, 'token'), tokens.second!);
  expect(await nameOf(cluster)).toBe(account('first'));
  proxy.inject({ status: 401 });
  expect(await nameOf(cluster)).toBe(account('second'));
  await expect(connect({ inCluster: scratchFolder() })).rejects.toMatchObject({ type: 'InvalidInput' });
});

test('a token file is read again as it ages, and a token that stays wrong is final', async () => {
  const kubeconfig = kubeconfigOf({ tokenFile: 'token' }, {}, { token: tokens.first! });
  const cluster = await connect({ kubeconfig, tuning: { rereadCredentialsMs: 0 } });
  expect(await nameOf(cluster)).toBe(account('first'));
  writeFileSync(join(dirname(kubeconfig), 'token'), tokens.second!);
  expect(await nameOf(cluster)).toBe(account('second'));
  await expect(loginOf(kubeconfigOf({ token: 'wrong' }))).rejects.toMatchObject({
    reason: 'unauthorized',
    message: expect.stringMatching(/cluster ".+" does not accept the credentials.*\n {2}fix: /),
    retryable: false,
  });
});

test('a client certificate logs in, from files or inline', async () => {
  const files = { 'me.crt': pem('tls.crt'), 'me.key': pem('tls.key') };
  const inline = { 'client-certificate-data': btoa(pem('tls.crt')), 'client-key-data': btoa(pem('tls.key')) };
  expect(
    await loginOf(kubeconfigOf({ 'client-certificate': 'me.crt', 'client-key': 'me.key' }, {}, files)),
  ).toBe('Windlass sandbox');
  expect(await loginOf(kubeconfigOf(inline))).toBe('Windlass sandbox');
  await expect(loginOf(kubeconfigOf({ 'client-certificate': 'lost.crt' }))).rejects.toThrow(
    /lost\.crt: .*ENOENT/,
  );
});

test('an exec plugin runs once for many requests, and again when its credential expires', async () => {
  const script = 'echo "$KUBERNETES_EXEC_INFO" >> "$HERE/calls"; cat "$HERE/credential"';
  const here = scratchFolder();
  const offer = (status: object) => writeFileSync(join(here, 'credential'), JSON.stringify({ status }));
  const apiVersion = 'client.authentication.k8s.io/v1';
  const exec = {
    apiVersion,
    command: 'sh',
    args: ['-c', script],
    env: [{ name: 'HERE', value: here }],
    provideClusterInfo: true,
  };
  const cluster = await connect({ kubeconfig: kubeconfigOf({ exec }) });
  const calls = () => readFileSync(join(here, 'calls'), 'utf8').trim().split('\n');

  offer({ token: tokens.first, expirationTimestamp: '2020-01-01T00:00:00Z' });
  expect(await nameOf(cluster)).toBe(account('first'));
  expect(JSON.parse(calls()[0]!)).toMatchObject({
    apiVersion,
    spec: { interactive: false, cluster: { server: server.origin } },
  });
  const before = calls().length;
  offer({ clientCertificateData: pem('tls.crt'), clientKeyData: pem('tls.key') });
  expect(new Set(await Promise.all([1, 2, 3, 4].map(() => nameOf(cluster))))).toEqual(
    new Set(['Windlass sandbox']),
  );
  await nameOf(cluster);
  expect(calls().length).toBe(before + 1);
});

test.each([
  [
    { command: 'windlass-no-such-plugin', installHint: 'Install it.' },
    'ToolMissing',
    /not installed\. Install it\.$/,
  ],
  [
    { command: 'sh', args: ['-c', 'echo hunter2; echo log in first >&2; exit 1'] },
    'Unreachable',
    /failed: log in first$/,
  ],
  [{ command: 'sh', args: ['-c', 'exit 7'] }, 'Unreachable', /failed: exit code 7$/],
  [{ command: '/dev/null' }, 'ToolMissing', /cannot be started \(EACCES\)$/],
  [
    { command: 'echo', args: ['hunter2'] },
    'Refused',
    /printed no ExecCredential with a token or a certificate$/,
  ],
])('a plugin that fails is explained without its output: %j', async (exec, type, message) => {
  await expect(loginOf(kubeconfigOf({ exec }))).rejects.toMatchObject({
    type,
    message: expect.stringMatching(message),
  });
});

test.each([
  ['itself', { command: 'sleep', args: ['600'] }],
  ['in a program that it started', { command: 'sh', args: ['-c', '(while echo; do sleep 1; done); true'] }],
])('a plugin that hangs %s is given up on', async (_, exec) => {
  const cluster = await connect({ kubeconfig: kubeconfigOf({ exec }), tuning: { requestMs: 500 } });
  await expect(cluster.version()).rejects.toThrow(/did not answer in time/);
});

test('an expired OIDC token is renewed once, and the new refresh token is kept', async ({
  onTestFinished,
}) => {
  const part = (value: object) => Buffer.from(JSON.stringify(value)).toString('base64url');
  const jwt = (exp: number) =>
    `${part({ alg: 'RS256' })}.${part({ iss: issuer, aud: 'cli', sub: 'ada', iat: 1, exp })}.x`;
  const grants: (string | null)[] = [];
  const provider = http.createServer(async (request, response) => {
    response.setHeader('content-type', 'application/json');
    if (request.method === 'GET')
      return response.end(JSON.stringify({ issuer, token_endpoint: `${issuer}/token` }));
    grants.push(new URLSearchParams(await text(request)).get('refresh_token'));
    response.end(
      JSON.stringify({
        token_type: 'bearer',
        access_token: 'a',
        id_token: jwt(2 ** 32),
        refresh_token: 'second',
      }),
    );
  });
  onTestFinished(() => void provider.close());
  const issuer = `http://127.0.0.1:${await listen(provider)}`;
  const config = {
    'id-token': jwt(1),
    'refresh-token': 'first',
    'idp-issuer-url': issuer,
    'client-id': 'cli',
    'refresh-token-reusable': 'true',
  };
  expect([await idToken(config), await idToken(config)]).toEqual([jwt(2 ** 32), jwt(2 ** 32)]);
  expect([grants, config['refresh-token']]).toEqual([['first'], 'second']);
});

test('an OIDC provider sends its unexpired token, and a removed provider is refused by name', async () => {
  const config = { 'id-token': tokens.first };
  expect(await loginOf(kubeconfigOf({ 'auth-provider': { name: 'oidc', config } }))).toBe(account('first'));
  await expect(loginOf(kubeconfigOf({ 'auth-provider': { name: 'gcp' } }))).rejects.toThrow(
    /"gcp"\n.*exec plugin/,
  );
});

test('the server is checked against tls-server-name and the authority, unless that is turned off', async () => {
  expect(await loginOf(kubeconfigOf(admin, { 'tls-server-name': 'localhost' }))).toBe('sandbox-admin');
  await expect(loginOf(kubeconfigOf(admin, { 'tls-server-name': 'other.example.com' }))).rejects.toThrow(
    /altnames/,
  );
  await expect(loginOf(kubeconfigOf(admin, { 'certificate-authority': null }))).rejects.toThrow(
    /certificate/,
  );
  const unchecked = { 'certificate-authority': null, 'insecure-skip-tls-verify': true };
  expect(await loginOf(kubeconfigOf(admin, unchecked))).toBe('sandbox-admin');
});

/** Whatever a client asks for, a tunnel leads to the sandbox. So a name that resolves nowhere proves it was used. */
const ONLY_BY_PROXY = { server: 'https://cluster.invalid:6443', 'tls-server-name': 'localhost' };

function tunnel(client: net.Socket, greeting: string | Buffer): void {
  const onward = net.connect(Number(server.port), server.hostname, () => client.write(greeting));
  client.on('close', () => onward.destroy()).on('error', () => {});
  client.pipe(onward.on('error', () => {})).pipe(client);
}

async function listening(proxy: net.Server, { onTestFinished }: TestContext): Promise<string> {
  const sockets: net.Socket[] = [];
  await once(proxy.on('connection', (socket) => sockets.push(socket)).listen(0, '127.0.0.1'), 'listening');
  onTestFinished(() => void [proxy.close(), sockets.forEach((socket) => socket.destroy())]);
  return `127.0.0.1:${(proxy.address() as AddressInfo).port}`;
}

test('requests go through an HTTP proxy, with its password', async (context) => {
  const proxy = http.createServer().on('connect', ({ url, headers }, socket: net.Socket) => {
    const welcome =
      url === 'cluster.invalid:6443' && headers['proxy-authorization'] === `Basic ${btoa('me:p@ss')}`;
    if (welcome) tunnel(socket, 'HTTP/1.1 200 OK\r\n\r\n');
    else socket.end('HTTP/1.1 407 No\r\n\r\n');
  });
  const address = await listening(proxy, context);
  const through = (login: string) =>
    loginOf(kubeconfigOf(admin, { ...ONLY_BY_PROXY, 'proxy-url': `http://${login}@${address}` }));
  expect(await through('me:p%40ss')).toBe('sandbox-admin');
  await expect(through('me:wrong')).rejects.toThrow(new RegExp(`: the proxy ${address} answered 407$`));
});

test('requests go through a SOCKS5 proxy', async (context) => {
  const proxy = net.createServer((socket) =>
    socket.once('data', () => {
      socket.write(Buffer.from([5, 0]));
      socket.once('data', () => tunnel(socket, Buffer.from([5, 0, 0, 1, 0, 0, 0, 0, 0, 0])));
    }),
  );
  const through = { ...ONLY_BY_PROXY, 'proxy-url': `socks5://${await listening(proxy, context)}` };
  expect(await loginOf(kubeconfigOf(admin, through))).toBe('sandbox-admin');
});

test.each([
  ['https://api.example.com', '', true],
  ['https://127.0.0.1:6443', '', false],
  ['http://api.example.com', '', false],
  ['https://api.example.com', '*', false],
  ['https://api.example.com', 'other, example.com', false],
  ['https://api.example.com', '.example.com', false],
  ['https://api.notexample.com', 'example.com', true],
  ['https://api.example.com:6443', 'api.example.com:6443', false],
  ['https://api.example.com:6443', 'api.example.com:443', true],
  ['https://10.96.0.1', '10.0.0.0/8', false],
  ['https://11.96.0.1', '10.0.0.0/8,10.0.0.0/99,fd00::/8', true],
  ['https://[fd00::1]', 'fd00::/8', false],
])('HTTPS_PROXY applies to %s with NO_PROXY "%s": %s', (address, NO_PROXY, used) => {
  const chosen = proxyFor(new URL(address), undefined, { https_proxy: 'proxy.example.com:3128', NO_PROXY });
  expect(chosen?.href).toBe(used ? 'http://proxy.example.com:3128/' : undefined);
});

test('a ServiceAccount or a user with groups is impersonated, also by a program that gets our kubeconfig', async () => {
  const asUser = await connect({
    kubeconfig: kubeconfigOf({ ...admin, as: 'jane', 'as-groups': ['a', 'b'] }),
  });
  expect(await userOf(asUser)).toMatchObject({
    username: 'jane',
    groups: ['a', 'b', 'system:authenticated'],
  });
  const asAccount = asUser.as(`${namespace}/first`);
  expect(await userOf(asAccount)).toMatchObject({
    username: account('first'),
    groups: expect.not.arrayContaining(['a']),
  });
  expect(await nameOf((await kube()).as(`${namespace}/second`))).toBe(account('second'));
  const exported = join(scratchFolder({ config: await asAccount.kubeconfigFor() }), 'config');
  expect(await kubectlIn(exported, ['auth', 'whoami'])).toContain(account('first'));
});

test('kubeconfigs merge as for kubectl, and a change of the file makes a new connection', async () => {
  const first = kubeconfigOf({ token: tokens.first });
  const kubeconfig = [
    join(scratchFolder(), 'missing'),
    first,
    kubeconfigOf({ token: 'shadowed' }),
    sandbox().kubeconfig,
  ].join(delimiter);
  const { current, names } = await listContexts(kubeconfig);
  expect([current, names.sort()]).toEqual(['here', ['here', ...sandbox().contexts]]);

  const connections = new Connections();
  const before = await connections.get({ kubeconfig });
  expect(await connections.get({ kubeconfig })).toBe(before);
  writeFileSync(first, readFileSync(kubeconfigOf({ token: tokens.second })));
  await eventually(async () =>
    expect(await nameOf(await connections.get({ kubeconfig }))).toBe(account('second')),
  );
  expect(await nameOf(before)).toBe(account('first'));
});

test('a bad kubeconfig is named with its cause, and is never quoted', async () => {
  const broken = join(scratchFolder({ config: 'users:\n- token: "hunter2\n  x: [' }), 'config');
  await expect(connect({ kubeconfig: broken })).rejects.toThrow(
    /config:\d+: cannot be read as a kubeconfig \(\w+\)$/,
  );
  await expect(connect({ kubeconfig: kubeconfigOf({}), context: 'there' })).rejects.toThrow(
    /no context "there"\n.*one of: here/,
  );
  await expect(connect({ kubeconfig: kubeconfigOf({}, { server: null }) })).rejects.toThrow(
    /names no cluster/,
  );
  await expect(connect({ kubeconfig: kubeconfigOf({ token: 1 }) })).rejects.toThrow(
    /users\[0\]\.user\.token/,
  );
  expect(await listContexts(join(scratchFolder(), 'missing'))).toEqual({ names: [] });
});
