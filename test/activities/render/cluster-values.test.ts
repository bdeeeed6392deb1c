import { expect, test } from 'vitest';
import { loadJobs } from '../../../activities/render/load.js';
import { packProject } from '../../../client/pack/pack.js';
import { deployRequest } from '../../../model/run/request.js';
import { decodePack } from '../../../source/pack/format.js';
import { asYaml } from '../../../worker/render-offline.js';
import { chartFiles, configMapText, projectText, refusal, render } from '../../support/render.js';
import { scratchFolder } from '../../support/sandbox.js';

const inventing = (name: string) =>
  chartFiles(name, {
    'templates/values.yaml': configMapText(
      name,
      'data: {values: {{ toJson .Values | quote }}, made: "{{ randAlpha 20 }}"}',
    ),
  });
const chart = (name: string) => ({ helm: { name, chart: name } });
const CHARTS = { ...inventing('web'), ...inventing('db') };

/** By cluster, for one chart. */
const seen = ({ clusters }: Awaited<ReturnType<typeof render>>, name: string, field = 'values') =>
  Object.fromEntries(
    clusters.flatMap(({ cluster, objects }) =>
      objects
        .filter(({ metadata }) => metadata.name === name)
        .map(({ data }: any) => [cluster, field === 'values' ? JSON.parse(data.values) : data[field]]),
    ),
  );

const stages = [
  { clusters: ['plain', { name: 'eu', valuesFiles: ['eu.yaml'], values: { web: { size: 3 } } }] },
  { clusters: [{ name: 'twin', values: { web: { region: 'in-europe', size: 3 } } }] },
];
const FILES = {
  ...CHARTS,
  'eu.yaml': 'web: {region: in-europe, size: 2}',
  'windlass.yaml': projectText({
    sources: [chart('web'), chart('db')],
    environments: { prod: { values: { web: { region: 'any', size: 1 } }, stages } },
  }),
};

test.concurrent(
  "a cluster's values override the environment's, and clusters that a chart cannot tell apart share its render",
  async () => {
    const rendered = await render(FILES);
    const europe = { region: 'in-europe', size: 3 };
    expect(seen(rendered, 'web')).toEqual({ plain: { region: 'any', size: 1 }, eu: europe, twin: europe });
    const { plain, eu, twin } = seen(rendered, 'web', 'made');
    expect([eu === twin, eu === plain]).toEqual([true, false]);
    expect(new Set(Object.values(seen(rendered, 'db', 'made'))).size).toBe(1);
    expect(asYaml(rendered)).toMatch(/# cluster: "plain"[^]*any[^]*# cluster: "eu"[^]*in-europe/);
  },
);

test.concurrent("they stay with a cluster that is picked out, under the caller's", async () => {
  const rendered = await render(FILES, { cluster: 'eu', values: { web: { size: 9 } } });
  expect(seen(rendered, 'web')).toEqual({ eu: { region: 'in-europe', size: 9 } });
});

test.concurrent(
  "in a stack they stand under a release's or a chart's name, and an included project has its own",
  async () => {
    const stack = (values: object) => ({
      ...CHARTS,
      'inner/windlass.yaml': projectText({
        name: 'data',
        sources: [{ helm: { name: 'db', chart: '../db' } }],
        environments: {
          prod: { stages: [{ clusters: ['us', { name: 'eu', values: { a: 'inner', b: 'inner' } }] }] },
        },
      }),
      'windlass.yaml': projectText({
        releases: [
          { name: 'shop', sources: [chart('web')], environments: { prod: { values: { a: 'entry' } } } },
          { project: 'inner' },
        ],
        environments: { prod: { stages: [{ clusters: ['us', { name: 'eu', values }] }] } },
      }),
    });
    const rendered = await render(stack({ shop: { a: 'eu' }, db: { b: 'eu' } }));
    expect(seen(rendered, 'web')).toEqual({ us: { a: 'entry' }, eu: { a: 'eu' } });
    expect(seen(rendered, 'db')).toEqual({ us: {}, eu: { a: 'inner', b: 'eu' } });
    expect((await refusal(render(stack({ shp: {} })))).message).toContain(
      'has keys that no release reads: shp',
    );
  },
);

test.concurrent('a key that no source reads is refused', async () => {
  const files = { ...FILES, 'eu.yaml': 'wbe: {size: 2}' };
  expect((await refusal(render(files))).message).toContain('has keys that no source reads: wbe');
});

test('stages, which reach history, have only the names of their clusters', async () => {
  const pack = decodePack(await packProject(undefined, 'prod', { cwd: scratchFolder(FILES) }));
  const [{ job }] = loadJobs(pack, {});
  expect(job.stages?.map(({ clusters }) => clusters)).toEqual([['plain', 'eu'], ['twin']]);
  expect(deployRequest.safeParse({ source: { manifests: [] }, stages: job.stages }).success).toBe(true);
  expect(deployRequest.safeParse({ source: { manifests: [] }, stages }).success).toBe(false);
});
