// What a stack's file means, as `windlass render` shows it.
import { describe, expect, test } from 'vitest';
import { configMap, deployment } from '../../support/objects.js';
import { chart, charted, newStack, plain, yaml } from './support.js';

const SHOWS_VALUES =
  'apiVersion: v1\nkind: ConfigMap\nmetadata:\n  name: {{ .Release.Name }}\ndata: {{ .Values | toJson }}\n';
const billing = (more: object = {}) =>
  JSON.stringify({
    ...{
      version: 1,
      name: 'billing',
      sources: [{ helm: { name: 'api', chart: 'api' } }],
      valuesFiles: ['base.yaml'],
    },
    ...{ environments: { prod: { namespace: 'money', values: { tier: 'own prod' } } }, ...more },
  });
const files = {
  ...chart('operator', SHOWS_VALUES),
  ...chart('apps/billing/api', SHOWS_VALUES),
  'apps/billing/api/Chart.yaml': 'apiVersion: v2\nname: api\nversion: 1.0.0\n',
  'apps/billing/base.yaml': 'tier: own base\nsize: own base\n',
  'apps/billing/windlass.yaml': billing(),
  'a.yaml': yaml(deployment('a', { image: 'example.com/a' })),
  'b.yaml': yaml(configMap('b')),
};

describe.concurrent("a stack's file", () => {
  test('gives each release its namespace, its values and its images', async () => {
    const { json } = newStack(
      [
        charted('operator', {
          namespace: 'ops',
          values: { a: 'entry', b: 'entry', c: 'entry' },
          environments: { prod: { values: { c: 'entry prod' } } },
        }),
        { project: 'apps/billing', needs: ['operator'] },
        plain('a', { images: { a: { repository: 'example.com/a' } } }),
      ],
      files,
      {
        values: { operator: { a: 'stack', z: 'stack' } },
        environments: {
          prod: {
            namespace: 'shop',
            values: { operator: { b: 'prod', c: 'prod' }, billing: { size: 'prod' } },
          },
        },
      },
    );
    const { clusters } = await json('render', 'prod', '--set', 'api.extra=set', '--image-tag', 'v7');
    expect(
      clusters.map(({ release, objects: [{ metadata, data, spec }] }: any) => [
        release,
        metadata.namespace,
        data ?? spec.template.spec.containers[0].image,
      ]),
    ).toEqual([
      ['operator', 'ops', { a: 'entry', b: 'prod', c: 'entry prod', z: 'stack' }],
      ['billing', 'money', { tier: 'own prod', size: 'prod', extra: 'set' }],
      ['a', 'shop', 'example.com/a:v7'],
    ]);
  });

  const both = [plain('a'), plain('b')];
  const included = [{ project: 'apps/billing' }];
  test.for<[RegExp, object[], object?, string[]?, object?]>([
    [/cycle: a -> b -> a/, [plain('a', { needs: ['b'] }), plain('b', { needs: ['a'] })]],
    [
      /a needs "billng", which is no release.*\n.*did you mean "billing"/,
      [plain('a', { needs: ['billng'] }), ...included],
    ],
    [/two are named "a"/, [plain('a'), plain('a')]],
    [/windlass.yaml:\d+: releases\[0\]: expected a "name" or a "project"/, [{ needs: [] }]],
    [/windlass.yaml:\d+: sources: belongs to one release/, both, { sources: [{ manifests: ['a.yaml'] }] }],
    [/environments.prd: is no environment of the stack/, [plain('a', { environments: { prd: {} } })]],
    [/apps\/nowhere\/windlass.yaml/, [{ project: 'apps/nowhere' }]],
    [
      /apps\/billing\/windlass.yaml: has no environment "staging"/,
      included,
      { environments: { staging: {} } },
    ],
    [
      /has soak for "eu", and the stack has not/,
      included,
      { environments: { prod: { cluster: 'eu' } } },
      [],
      { environments: { prod: { stages: [{ clusters: ['eu'], soak: '1h' }] } } },
    ],
    [/is a stack itself/, included, {}, [], { sources: [], releases: [{ name: 'inner' }] }],
    [
      /no release reads: operatr\n.*did you mean "operator"/,
      [charted('operator')],
      {},
      ['--set', 'operatr.a=1'],
    ],
    [/--release: the stack has no release "c"/, both, {}, ['--release', 'a', 'c']],
    [/--image-tag: no image is declared/, both, {}, ['--image-tag', 'v1']],
    [/--target: reaches into one release/, both, {}, ['--target', 'a']],
  ])('exits 2 with %s', async ([message, releases, more, flags = [], inner]) => {
    const { cli } = newStack(releases, { ...files, 'apps/billing/windlass.yaml': billing(inner) }, more);
    expect(await cli('plan', ...flags)).toMatchObject({
      exitCode: 2,
      stderr: expect.stringMatching(message),
    });
  });
});
