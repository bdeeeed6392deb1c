// A server in front of a worker that has been told of none.
import { readFileSync } from 'node:fs';
import { join } from 'node:path';
import { afterAll, beforeAll, describe, expect, test } from 'vitest';
import type { Backend } from '../../client/backend.js';
import { followersOf } from '../../client/followers.js';
import { connect } from '../../client/index.js';
import { execute } from '../../client/start.js';
import { uploadBytes } from '../../client/store.js';
import { openSealedValues, patchedSpec, sealedSpec } from '../../client/tenant-values.js';
import { refTo } from '../../model/kubernetes/object.js';
import { serverConfig } from '../../model/settings/server.js';
import { SEAL_VALUES, SEALED_VALUES, sealedIn } from '../../model/tenant/sealed-values.js';
import { grantsOf } from '../../server/auth/grants.js';
import { openServerKeys } from '../../server/keys.js';
import { actingFor } from '../../server/runs/mediator.js';
import type { ServerServices } from '../../server/services.js';
import { readKeyFile, rotateKeyFile } from '../../store/key-file.js';
import { lastingCipher } from '../../store/lasting.js';
import { eventually } from '../support/eventually.js';
import { commitAll, serveGit } from '../support/git.js';
import { configMap } from '../support/objects.js';
import { CLIENT_ID, startProvider, type TestProvider } from '../support/oidc.js';
import { startPool, type TestPool } from '../support/pool.js';
import { scratchFolder, uniqueName } from '../support/sandbox.js';
import { newServerKey, sha256Of, startTestServer, type TestServer } from '../support/server.js';
import { has } from '../support/tools.js';
import { linkFor } from '../support/windlass.js';

const team = uniqueName('defaults');
const namespaces = [`${team}*`];
const grants = [{ to: ['group:sre', 'user:bo'], may: ['view', 'deploy'], namespaces }];
let pool: TestPool, provider: TestProvider, server: TestServer, keyFile: string, direct: Backend;

const startServer = () =>
  startTestServer({
    worker: pool.worker(),
    tokens: {
      admin: [{ may: ['view', 'tenants'], namespaces }],
      viewer: [
        { may: ['view'], namespaces },
        { may: ['tenants'], clusters: ['elsewhere'], namespaces },
      ],
    },
    server: {
      ...{ keyFile, grants, oidc: { issuer: provider.issuer, clientId: CLIENT_ID } },
      tokens: [{ name: 'gitops', sha256: sha256Of('gitops'), groups: ['sre'] }],
    },
  });

beforeAll(async () => {
  const template =
    "{ apiVersion: v1, kind: ConfigMap, metadata: { name: '{{ .Values.tenant.name }}' }, data: { db: '{{ toJson .Values.db }}' } }";
  [pool, provider, { keyFile }] = await Promise.all([
    startPool({ 'templates/all.yaml': template }, {}, { render: { gitRemotes: ['git://127.0.0.1:*/*'] } }),
    startProvider(),
    newServerKey(),
  ]);
  provider.open();
  [server, direct] = await Promise.all([startServer(), linkFor(pool.worker())]);
});
afterAll(() => (provider?.close(), Promise.all([server?.stop(), pool?.stop()])));

const clientAs = (token: string) => connect({ env: {}, server: server.url, token });

/** What a server with this key file signs for a member of the group. */
async function backendOf(keyFile: string): Promise<Backend> {
  const { server: settings } = serverConfig.parse({ version: 1, server: { keyFile, grants } });
  const services = { backend: direct, settings, keys: await openServerKeys(settings, {}) } as ServerServices;
  const ana = { name: 'user:ana', groups: ['sre'] };
  return actingFor(services, { ...ana, grants: grantsOf(settings, ana) }, 'deploy');
}

describe("a tenant's sealed values", () => {
  const name = { namespace: team, name: 'acme' };
  const values = { db: { login: uniqueName('login') } };
  const patch = { values: { db: { region: 'eu' } } };
  const ciphertext = async () => sealedIn((await pool.tenants.get(name)).spec?.values)!;

  test('are read by the server that had them sealed, and by no other caller or server', async () => {
    const { tenants } = await clientAs(server.tokens.admin!);
    expect((await tenants.settled(await tenants.create({ ...name, spec: { values } }))).spec).toEqual({
      values,
    });
    const [sealed, other] = [await ciphertext(), await backendOf((await newServerKey()).keyFile)];
    for (const backend of [direct, other])
      await expect(openSealedValues(backend, name, sealed)).rejects.toThrow(
        /only the tenant's server may read/,
      );
    await expect(openSealedValues(other, name, sealed.replace(/^\w+\./, ''))).rejects.toThrow(
      'are sealed for',
    );
  });

  test('stay sealed for a caller who may only view the tenant', async () => {
    const { tenants } = await clientAs(server.tokens.viewer!);
    expect((await tenants.get(name)).spec).toEqual({ values: { [SEALED_VALUES]: await ciphertext() } });
  });

  test('are not mixed with the values of another caller or server, who could then have them printed', async () => {
    const spec = { values: { [SEALED_VALUES]: await ciphertext() } };
    const other = await backendOf((await newServerKey()).keyFile);
    await expect(patchedSpec(other, name, spec, patch)).rejects.toThrow(
      /only the tenant's server may change/,
    );
    expect(await patchedSpec(other, name, spec, { values: {} })).toEqual(spec);
    await expect(pool.tenants.patch({ ...name, spec: patch })).rejects.toThrow('go through the server');
    await expect(
      pool.tenants.plan({ ...name, spec: { values: { ...spec.values, ...patch.values } } }),
    ).rejects.toThrow('have keys beside');
    const own = await sealedSpec(direct, name, patch);
    await expect(patchedSpec(direct, name, own, spec)).rejects.toThrow(/only the tenant's server may change/);
  });

  test("are sealed in a server's name only on its signature, so a guess cannot be compared with them", async () => {
    const upload = await uploadBytes(direct, Buffer.from(JSON.stringify({ tenant: name, values })));
    const { mediator } = await backendOf(keyFile);
    const [owner, forAnother] = [{ upload }, {}].map((request) => mediator!.ownValues(SEAL_VALUES, request));
    for (const request of [{ upload }, { upload, owner: forAnother }])
      await expect(execute(direct, SEAL_VALUES, request)).rejects.toThrow('only a server may');
    expect(sealedIn(await execute(direct, SEAL_VALUES, { upload, owner }))).toBe(await ciphertext());
    expect(sealedIn((await sealedSpec(direct, name, { values })).values)).not.toBe(await ciphertext());
  });

  test("outlast every rotation of the server's key file", async () => {
    const rotated = join(scratchFolder({ 'keys.json': readFileSync(keyFile) }), 'keys.json');
    for (let turn = 0; turn < 3; turn++) await rotateKeyFile(rotated, 0);
    expect(await openSealedValues(await backendOf(rotated), name, await ciphertext())).toEqual(values);
  });

  test('that have no owner still deploy, and are read by nobody until they are applied again', async () => {
    const old = { namespace: team, name: 'old' };
    const { fingerprint } = await readKeyFile(join(pool.worker().home, 'keys.json'));
    const sealed = lastingCipher([fingerprint]).seal(`values of ${team}/old`, JSON.stringify(values));
    const spec = { values: { [SEALED_VALUES]: sealed } };
    await pool.tenants.settled(await pool.tenants.create({ ...old, spec }));
    expect(await pool.cluster.get(refTo('v1', 'ConfigMap', 'old', pool.namespace))).toMatchObject({
      data: { db: JSON.stringify(values.db) },
    });
    await expect(openSealedValues(direct, old, sealed)).rejects.toThrow(/only the tenant's server/);
    const { tenants } = await clientAs(server.tokens.admin!);
    expect((await tenants.get(old)).spec).toEqual(spec);
    expect((await tenants.apply({ ...old, spec: { values } })).spec).toEqual({ values });
  });
});

describe.skipIf(!(await has('git')))('a follower', () => {
  const folder = scratchFolder({ 'app.yaml': JSON.stringify(configMap('followed')) });
  beforeAll(() => void commitAll(folder));
  const optionsFor = (url: string) => ({
    git: { url },
    name: 'app',
    namespace: uniqueName(team),
    every: '1h',
  });
  const person = async (sub: string) =>
    clientAs(await provider.sign({ aud: CLIENT_ID, sub, groups: ['sre'] }));

  test("is refused, with the fix, where it would rest on a login's groups", async () => {
    using remote = await serveGit(folder);
    await expect((await person('ana')).followers.start(optionsFor(remote.url))).rejects.toMatchObject({
      type: 'PolicyDenied',
      message: expect.stringMatching(/only by the groups of this login.*\n {2}fix: .*a grant to user:ana/),
    });
  });

  test("goes on by a person's own grant or a token's groups, and pauses if it has rested on a login's", async () => {
    using remote = await serveGit(folder);
    const starters = [(await person('bo')).followers, (await clientAs('gitops')).followers];
    const ids: string[] = [];
    for (const followers of [...starters, followersOf(await backendOf(keyFile))]) {
      const { id } = await followers.start(optionsFor(remote.url));
      expect((await followers.settled(id)).phase).toBe('Synced');
      ids.push(id);
    }
    await server.stop();
    server = await startServer();
    const { followers } = await clientAs('gitops');
    await eventually(async () =>
      expect(await Promise.all(ids.map((id) => followers.get(id)))).toMatchObject([
        { phase: 'Synced' },
        { phase: 'Synced' },
        { phase: 'Paused', reason: 'GrantWithdrawn', message: expect.stringContaining('start it again') },
      ]),
    );
    for (const id of ids) await followers.stop(id);
  });
});
