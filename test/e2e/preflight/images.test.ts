import { afterAll, beforeAll, describe, expect, test } from 'vitest';
import { deployment, secret } from '../../support/objects.js';
import {
  BASIC,
  registryProgram,
  startRegistries,
  USER,
  type TestRegistries,
} from '../../support/registry.js';
import { freshNamespace, uniqueName } from '../../support/sandbox.js';
import { expectBlocked, expectPasses } from './gate.js';

const options = { declare: { preflight: { checkLocalImages: true } } };

describe.skipIf(!registryProgram).concurrent('with a real registry', () => {
  let real: TestRegistries;
  beforeAll(async () => {
    real = await startRegistries();
    await real.push('public/app:1', 'linux/amd64', 'linux/arm64');
    await real.push('public/app:arm', 'linux/arm64');
    await real.push('public/app:arms', 'linux/arm64', 'linux/arm/v7');
    await real.push('team/app:1', 'linux/amd64');
  });
  afterAll(() => real.stop());

  test('an absent tag blocks, and the one that was pushed passes without a warning', async () => {
    const ns = await freshNamespace('image');
    const app = (tag: string) => [deployment('api', { image: `${real.bearer}/public/app:${tag}` })];
    await expectBlocked(
      ns,
      app('2'),
      [/^image-exists .* does not have \(HTTP 404 MANIFEST_UNKNOWN\)/],
      options,
    );
    expect((await expectPasses(ns, app('1'), options)).filter((line) => line.startsWith('image-'))).toEqual(
      [],
    );
  });

  test("a private image blocks until the pod's or its account's pull secret opens it", async () => {
    const ns = uniqueName('private');
    const imagePullSecrets = [{ name: 'pull' }];
    const bundle = (password: string) => {
      const auths = Object.fromEntries(
        [real.basic, real.bearer].map((host) => [host, { ...USER, password }]),
      );
      return [
        secret(
          'pull',
          { '.dockerconfigjson': JSON.stringify({ auths }) },
          { type: 'kubernetes.io/dockerconfigjson' },
        ),
        { apiVersion: 'v1', kind: 'ServiceAccount', metadata: { name: 'b' }, imagePullSecrets },
        deployment('a', { image: `${real.basic}/team/app:1`, podSpec: { imagePullSecrets } }),
        deployment('b', { image: `${real.bearer}/team/app:1`, podSpec: { serviceAccountName: 'b' } }),
      ];
    };
    const denied = /^image-exists .* either it does not exist, or no credentials allow the pull/;
    const status = await expectBlocked(ns, bundle('stale-password'), [denied, denied], options);
    expect(JSON.stringify(status)).not.toContain('stale-password');
    expect((await expectPasses(ns, bundle(USER.password), options)).join()).not.toMatch(
      new RegExp(`image-|${BASIC}`),
    );
  });

  test('an image for other processors blocks, unless that platform is declared', async () => {
    const ns = uniqueName('platform');
    const objects = ['arm', 'arms'].map((tag) =>
      deployment(tag, { image: `${real.open}/public/app:${tag}` }),
    );
    const mismatch = /^image-architecture .* built for linux\/arm64.*, but its nodes are linux\/amd64/;
    await expectBlocked(ns, objects, [mismatch, mismatch], options);
    await expectPasses(ns, objects, {
      declare: { preflight: { checkLocalImages: true, platform: 'linux/arm64' } },
    });
  });
});
