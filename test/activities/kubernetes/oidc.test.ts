import { execa } from 'execa';
import { chmodSync, lstatSync, readdirSync, readFileSync, renameSync, statSync, symlinkSync } from 'node:fs';
import http from 'node:http';
import { delimiter, dirname, join } from 'node:path';
import { text } from 'node:stream/consumers';
import { setTimeout as sleep } from 'node:timers/promises';
import { expect, test, type TestContext } from 'vitest';
import { parse } from 'yaml';
import { connect } from '../../../activities/kubernetes/connect.js';
import { listen } from '../../../embedded/process/ports.js';
import { scratchFolder } from '../../support/sandbox.js';

const CONTEXTS = `current-context: here
contexts: [{ name: here, context: { cluster: c, user: ada } }]
clusters: [{ name: c, cluster: { server: 'https://127.0.0.1:1' } }]
`;

/** Takes each refresh token once. The first is `${issuer}/0`. */
async function rotatingProvider({ onTestFinished }: TestContext) {
  const part = (value: object) => Buffer.from(JSON.stringify(value)).toString('base64url');
  const jwt = (exp: number) =>
    `${part({ alg: 'RS256' })}.${part({ iss: issuer, aud: 'cli', sub: 'ada', iat: 1, exp })}.x`;
  const state = {
    grants: 0,
    expiry: 2 ** 32,
    delayMs: 0,
    rotates: true,
    refusal: [400, 'invalid_grant'] as [number, string],
  };
  const live = () => `${issuer}/${state.rotates ? state.grants : 0}`;
  const server = http.createServer(async (request, response) => {
    const answer = (status: number, body: object) =>
      response.writeHead(status, { 'content-type': 'application/json' }).end(JSON.stringify(body));
    if (request.method === 'GET') return answer(200, { issuer, token_endpoint: `${issuer}/token` });
    if (new URLSearchParams(await text(request)).get('refresh_token') !== live())
      return answer(state.refusal[0], { error: state.refusal[1] });
    state.grants++;
    const tokens = { id_token: jwt(state.expiry), refresh_token: live() };
    await sleep(state.delayMs);
    return answer(200, { token_type: 'bearer', access_token: 'a', ...tokens });
  });
  onTestFinished(() => void server.close());
  const issuer = `http://127.0.0.1:${await listen(server)}`;
  const users = (tokens = `id-token: ${jwt(1)} # expired\n        refresh-token: ${issuer}/0`) => `# Mine.
users:
-   name: ada
    user:
     auth-provider:
      name:   oidc
      config:
        idp-issuer-url: ${issuer}
        client-id: 'cli'
        ${tokens}
`;
  return { issuer, jwt, state, users };
}

const fileOf = (config: string) => join(scratchFolder({ config }), 'config');
const tokenOf = async (kubeconfig: string) =>
  JSON.parse(await (await connect({ kubeconfig })).kubeconfigFor()).users[0].user.token;

async function inNewProcess(KUBECONFIG: string): Promise<string> {
  const script = `import { connect } from '#built/activities/kubernetes/connect.js';
    console.log(await (await connect()).kubeconfigFor());`;
  return (await execa(process.execPath, ['--input-type=module', '-e', script], { env: { KUBECONFIG } }))
    .stdout;
}

test('renewed tokens go to the file that defines the user, and nothing else of it changes', async (context) => {
  const { issuer, jwt, state, users } = await rotatingProvider(context);
  const [contexts, file, shadowed] = [fileOf(CONTEXTS), fileOf(users()), fileOf(users())];
  const link = join(scratchFolder(), 'link');
  symlinkSync(file, link);
  chmodSync(file, 0o660);
  const kubeconfig = [contexts, link, shadowed].join(delimiter);
  const earlier = await connect({ kubeconfig });

  expect(await tokenOf(kubeconfig)).toBe(jwt(2 ** 32));
  expect([contexts, file, shadowed].map((each) => readFileSync(each, 'utf8'))).toEqual([
    CONTEXTS,
    users(`id-token: "${jwt(2 ** 32)}" # expired\n        refresh-token: "${issuer}/1"`),
    users(),
  ]);
  expect([statSync(file).mode & 0o777, lstatSync(link).isSymbolicLink()]).toEqual([0o660, true]);
  expect(readdirSync(dirname(file))).toEqual(['config']);
  expect(await earlier.kubeconfigFor()).toContain(jwt(2 ** 32));
  expect(state.grants).toBe(1);
});

test.for<[string, (refresh: string) => string, ((text: string) => string)?]>([
  ['no id-token', (refresh) => `refresh-token: ${refresh}`],
  ['an empty id-token', (refresh) => `id-token:\n        refresh-token: ${refresh}`],
  ['a comment for an id-token', (refresh) => `id-token: # none\n        refresh-token: ${refresh}`],
  ['a block scalar', (refresh) => `refresh-token: >-\n          ${refresh}\n        id-token: ''`],
  ['a merge', (refresh) => `<<: &login { refresh-token: '${refresh}' }`],
  ['CRLF', (refresh) => `refresh-token: ${refresh}`, (yaml) => yaml.replaceAll('\n', '\r\n')],
  ['JSON', (refresh) => `refresh-token: ${refresh}`, (yaml) => JSON.stringify(parse(yaml))],
])('tokens are written to a kubeconfig with %s', async ([form, tokens, convert = String], context) => {
  const { issuer, jwt, users } = await rotatingProvider(context);
  const file = fileOf(convert(CONTEXTS + users(tokens(`${issuer}/0`))));
  await tokenOf(file);
  const written = readFileSync(file, 'utf8');
  const config = form === 'JSON' ? JSON.parse(written) : parse(written, { merge: true });
  expect(config.users[0].user['auth-provider'].config).toMatchObject({
    'id-token': jwt(2 ** 32),
    'refresh-token': `${issuer}/1`,
  });
});

test('two processes at once spend the refresh token once', async (context) => {
  const { jwt, state, users } = await rotatingProvider(context);
  state.delayMs = 1000;
  const file = fileOf(CONTEXTS + users());
  for (const stdout of await Promise.all([inNewProcess(file), inNewProcess(file)]))
    expect(stdout).toContain(jwt(2 ** 32));
  expect(state.grants).toBe(1);
});

test('the token of a read-only file is not spent, and works once the file can be written', async (context) => {
  const { jwt, state, users } = await rotatingProvider(context);
  const file = fileOf(CONTEXTS + users());
  chmodSync(file, 0o400);
  await expect(tokenOf(file)).rejects.toMatchObject({
    type: 'Refused',
    message: expect.stringMatching(/config cannot take new tokens[^]*fix: .*refresh-token-reusable/),
  });
  expect(state.grants).toBe(0);
  chmodSync(file, 0o600);
  expect(await tokenOf(file)).toBe(jwt(2 ** 32));
});

test('a token is not spent if the write would fail, though the mode allows it', async (context) => {
  const { issuer, state, users } = await rotatingProvider(context);
  const file = fileOf(CONTEXTS + users(`id-token: ''\n        refresh-token: ${issuer}/0`));
  // The name leaves no room for that of a draft.
  const long = join(dirname(file), 'c'.repeat(230));
  renameSync(file, long);
  await expect(tokenOf(long)).rejects.toThrow('cannot take new tokens');
  expect(state.grants).toBe(0);
});

const reusable = (issuer: string) => `refresh-token: ${issuer}/0\n        refresh-token-reusable: 'true'`;

test('a read-only file with a reusable token serves one process after another', async (context) => {
  const { issuer, jwt, state, users } = await rotatingProvider(context);
  state.rotates = false;
  const file = fileOf(CONTEXTS + users(reusable(issuer)));
  chmodSync(file, 0o400);
  expect(await inNewProcess(file)).toContain(jwt(2 ** 32));
  expect(await inNewProcess(file)).toContain(jwt(2 ** 32));
  expect(state.grants).toBe(2);
});

test('if a reusable token is replaced all the same, all connections go on with the newest', async (context) => {
  const { issuer, jwt, state, users } = await rotatingProvider(context);
  const file = fileOf(CONTEXTS + users(reusable(issuer)));
  chmodSync(file, 0o400);
  // So near to its end that the next connection renews it.
  state.expiry = Math.floor(Date.now() / 1000) + 9;
  await tokenOf(file);
  state.expiry = 2 ** 32;
  expect(await Promise.all([tokenOf(file), tokenOf(file)])).toEqual([jwt(2 ** 32), jwt(2 ** 32)]);
  expect([state.grants, readFileSync(file, 'utf8')]).toEqual([2, CONTEXTS + users(reusable(issuer))]);
});

test.for([
  [400, 'invalid_grant', 'Refused', /^context "here": .*\(invalid_grant\)\n {2}fix: log in again/],
  [400, 'invalid_request', 'Refused', /fix: log in again/],
  [503, 'temporarily_unavailable', 'Unreachable', /renewing the OIDC token failed/],
] as const)('a provider that answers %i %s is %s', async ([status, error, type, message], context) => {
  const { state, users } = await rotatingProvider(context);
  state.refusal = [status, error];
  const kubeconfig = fileOf(CONTEXTS + users('refresh-token: dead'));
  await expect((await connect({ kubeconfig })).version()).rejects.toMatchObject({
    type,
    message: expect.stringMatching(message),
  });
});
