import { fileURLToPath } from 'node:url';
import { expect, test } from 'vitest';
import { openClusters } from '../../../activities/clusters.js';
import type { Dependencies } from '../../../activities/dependencies.js';
import { packTemplate, renderTemplate } from '../../../activities/render/template.js';
import { display } from '../../../model/kubernetes/object.js';
import { template as templateSchema } from '../../../model/project/source.js';
import { workerConfig } from '../../../model/settings/worker.js';
import { findTool } from '../../../embedded/tools/find.js';
import { loadConfig } from '../../../worker/config.js';
import { commitAll } from '../../support/git.js';
import { listen } from '../../support/registry.js';
import { hasKcl, hasNickel } from '../../support/renderers.js';
import { sandbox, scratchFolder } from '../../support/sandbox.js';

const tenant = {
  name: 'acme',
  group: '',
  fullName: 'acme',
  replicas: 2,
  version: 'v1',
  pool: 'standard',
  keyspace: { id: 'ks1', token: 'a: b' },
};

async function render(folder: string, template: unknown, values: object = {}): Promise<any[]> {
  const config = workerConfig.parse({ version: 1, render: { programs: true, gitRemotes: ['*'] } });
  const clusters = await openClusters(config, 'queue', sandbox().env);
  const deps = { config, clusters, findTool, home: scratchFolder() } as Dependencies;
  const parsed = templateSchema.parse(template);
  const pack = await packTemplate({ settings: config.render, home: deps.home, findTool }, folder, parsed);
  const { items } = await renderTemplate(deps, {
    ...{ pack, template: parsed, values: { ...values, tenant } },
    ...{
      release: { name: 'acme', namespace: 'pool' },
      cluster: sandbox().contexts[0],
      upgrade: false,
      runId: 'run',
    },
  });
  return items.map(({ object }) => object);
}

const head = 'apiVersion: v1\nkind: Secret\n';
const manifest = `${head}metadata: { name: "\${tenant.name}" }\nstringData: { token: "\${tenant.keyspace.token}" }\n`;
const chart = {
  'chart/Chart.yaml': 'apiVersion: v2\nname: db\nversion: 1.0.0\n',
  'chart/templates/secret.yaml': `${head}metadata: { name: {{ .Values.tenant.name }} }\nstringData: { token: {{ quote .Values.tenant.keyspace.token }} }\n`,
};
const program = (tenant: string) =>
  `{apiVersion = "v1", kind = "Secret", metadata.name = ${tenant}.name, stringData.token = ${tenant}.keyspace.token}`;
const rendered = [
  { kind: 'Secret', metadata: { name: 'acme', namespace: 'pool' }, data: { token: btoa('a: b') } },
];

test.for<[string, Record<string, string>, unknown, boolean?]>([
  ['a folder of manifests', { 'db/secret.yaml': manifest }, './db'],
  ['a chart', chart, './chart'],
  ['a list of sources', chart, [{ helm: { name: 'db', chart: 'chart' } }]],
  [
    'a kustomization',
    { 'db/secret.yaml': manifest, 'db/kustomization.yaml': 'resources: [secret.yaml]\n' },
    'db',
  ],
  ['a KCL program', { 'db.k': `_t = option("tenant")\nmanifests = [${program('_t')}]\n` }, 'db.k', hasKcl],
  [
    'a Nickel program',
    { 'db.ncl': `let t = (import "windlass-inputs.json").tenant in { manifests = [${program('t')}] }` },
    'db.ncl',
    hasNickel,
  ],
])(
  "%s is a template, and gets the tenant's values",
  async ([, files, template, installed = true], { skip }) => {
    skip(!installed);
    expect(await render(scratchFolder(files), template)).toMatchObject(rendered);
  },
);

test('a template may fetch a schema that render.chartUrls does not list', async ({ onTestFinished }) => {
  const { host, close } = await listen((_, response) => response.end('{"required": ["tenant"]}'));
  onTestFinished(close);
  const folder = scratchFolder({ ...chart, 'chart/values.schema.json': `{"$ref": "http://${host}/a.json"}` });
  expect(await render(folder, './chart')).toMatchObject(rendered);
});

test('a path in a git repository is a template', async () => {
  const url = scratchFolder(chart);
  const ref = commitAll(url);
  expect(await render('/', { git: { url, ref, path: 'chart' } })).toMatchObject(rendered);
});

test("the example's chart binds its servers to the keyspace, with a metrics agent if asked", async () => {
  const { tenants } = await loadConfig(
    fileURLToPath(new URL('../../../examples/tidb/worker.yaml', import.meta.url)),
  );
  const { template, values } = tenants!.pools[0]!;
  const plain = await render(tenants!.folder, template, values);
  expect(plain.find(({ kind }) => kind === 'StatefulSet').spec.replicas).toBe(2);
  expect(plain.find(({ kind }) => kind === 'ConfigMap').data['tidb.toml']).toContain('keyspace-name = "ks1"');
  const watched = await render(tenants!.folder, template, { ...values, metricsAgent: { enabled: true } });
  expect(
    watched
      .map(display)
      .filter((name) => !plain.map(display).includes(name))
      .sort(),
  ).toEqual(['ConfigMap/pool/acme-metrics', 'Deployment/pool/acme-metrics']);
});
