import { expect, test } from 'vitest';
import { parseAllDocuments } from 'yaml';
import { packPaths } from '../../client/pack/pack.js';
import { findTool } from '../../embedded/tools/find.js';
import { asYaml, renderOffline } from '../../worker/render-offline.js';
import { configMap, deployment, secret } from '../support/objects.js';
import { projectText, render } from '../support/render.js';
import { kube } from '../support/sandbox.js';

test("Secrets' values are masked unless asked for", async () => {
  const stdin = Buffer.from(
    'apiVersion: v1\nkind: Secret\nmetadata: {name: s}\nstringData: {password: hunter22}',
  );
  const input = { source: { pack: await packPaths(['-'], { stdin }) }, request: { name: 'app' }, findTool };
  expect(asYaml(await renderOffline(input))).toBe(
    'apiVersion: v1\nkind: Secret\nmetadata:\n  name: s\n  namespace: default\ndata:\n  password: (masked)\n',
  );
  expect(asYaml(await renderOffline({ ...input, showSecrets: true }))).toContain(btoa('hunter22'));
});

test('a render warns of a Secret that nothing supplies, until it is declared', async () => {
  const api = JSON.stringify(deployment('api', { container: { envFrom: [{ secretRef: { name: 'db' } }] } }));
  const findings = async (more: object) =>
    (
      await render({
        'api.json': api,
        'windlass.yaml': projectText({ sources: [{ manifests: 'api.json' }], ...more }),
      })
    ).findings;
  expect(await findings({})).toMatchObject([{ check: 'secret-supply', severity: 'warn' }]);
  expect(await findings({ secrets: [{ name: 'db', supply: 'external' }] })).toEqual([]);
});

test('a password is masked with a warning in a release that has no Secret, unless it is asked for', async () => {
  const api = deployment('api', { container: { env: [{ name: 'DB_PASSWORD', value: 'hunter22' }] } });
  const source = { pack: await packPaths(['-'], { stdin: Buffer.from(JSON.stringify(api)) }) };
  const input = { source, request: { name: 'app' }, findTool };
  const [masked, shown] = [await renderOffline(input), await renderOffline({ ...input, showSecrets: true })];
  expect(JSON.stringify(masked)).not.toContain('hunter22');
  expect(masked.findings).toMatchObject([{ severity: 'warn', fix: 'to apply it, pass --show-secrets' }]);
  expect([asYaml(shown), shown.findings]).toEqual([expect.stringContaining('hunter22'), []]);
});

test("a copy of a Secret's value is masked too, and only objects without a mask can be piped to kubectl", async () => {
  const rendered = async (...objects: object[]) => {
    const stdin = Buffer.from(objects.map((object) => JSON.stringify(object)).join('\n---\n'));
    const source = { pack: await packPaths(['-'], { stdin }) };
    return asYaml(await renderOffline({ source, request: { name: 'app' }, findTool }));
  };
  const copy = configMap('copy', { login: 'me hunter22', password: 'other' });
  expect(await rendered(copy, secret('s', { a: 'hunter22' }))).toContain(
    'login: me (masked)\n  password: (masked)',
  );
  expect(await rendered(copy)).toContain('login: me hunter22\n  password: (masked)');
  expect(await rendered(configMap('plain'))).not.toContain('masked');

  const masked = parseAllDocuments(await rendered(copy, secret('s', { a: 'hunter22' }), configMap('plain')));
  const tryOut = async (name: string) => {
    const object = masked.map((each) => each.toJS()).find(({ metadata }) => metadata.name === name);
    object.metadata.namespace = 'default';
    return (await kube()).create(object, { dryRun: true });
  };
  await expect(tryOut('copy')).rejects.toThrow('pass --show-secrets');
  await expect(tryOut('s')).rejects.toThrow('base64');
  expect(await tryOut('plain')).toMatchObject({ kind: 'ConfigMap' });
});
