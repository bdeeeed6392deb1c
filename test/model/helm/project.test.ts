import { expect, test } from 'vitest';
import { type ChartOrigin, projectFor } from '../../../model/helm/project.js';
import { helmRevision } from '../../../model/helm/record.js';

const revision = helmRevision.parse({
  ...{ name: 'web', version: 40, info: { status: 'deployed' } },
  chart: { metadata: { name: 'nginx', version: '1.2.3', dependencies: [{ name: 'common' }] } },
});
const projectOf = (origin: ChartOrigin, more = {}) =>
  projectFor({ name: 'web', namespace: 'shop' }, revision, { origin, revisions: 1, ...more }).project;
const repo = 'https://charts.example.com';

test.for<[ChartOrigin, object]>([
  [{ repo }, { chart: 'nginx', repo, version: '1.2.3' }],
  [
    { repo, chart: 'fork', version: '2.0.0' },
    { chart: 'fork', repo, version: '2.0.0' },
  ],
  [{ chart: 'oci://example.com/nginx' }, { chart: 'oci://example.com/nginx', version: '1.2.3' }],
  [{ chart: 'nginx.tgz' }, { chart: 'nginx.tgz' }],
])('the record supplies what %j leaves out', ([origin, chart]) => {
  expect(projectOf(origin).sources).toEqual([
    { helm: { name: 'web', ...chart, valuesFiles: ['web.values.yaml'] } },
  ]);
});

test('a version without a repository is refused', () => {
  expect(() => projectOf({ chart: 'nginx', version: '1.0.0' })).toThrow('--version: needs --repo');
});

test('the project keeps as many revisions as Helm did, and the cluster that was named', () => {
  expect(projectOf({ repo }, { revisions: 40, cluster: 'EU_1' })).toMatchObject({
    keepRevisions: 40,
    environments: { 'eu-1': { cluster: 'EU_1' } },
  });
});
