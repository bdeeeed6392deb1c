import { expect, test } from 'vitest';
import type { Lookups } from '../../../model/preflight/lookups.js';
import { configMap, deployment } from '../../support/objects.js';
import { findingsIn, unchanged } from './world.js';

const reads = (name: string) => ({ envFrom: [{ configMapRef: { name } }] });
const broken = deployment('api', { container: reads('settings'), podSpec: { serviceAccountName: 'api' } });
const brief = (findings: Awaited<ReturnType<typeof findingsIn>>) =>
  findings.map(({ severity, check, object }) => `${severity} ${check} ${object}`);

test('a failed look-up warns about its own object, and hides no other finding', async () => {
  const get: Lookups['get'] = async ({ metadata }) => {
    if (metadata.name === 'hidden') throw new Error('forbidden');
    return undefined;
  };
  const plan = [deployment('a', { container: reads('hidden') }), broken];
  const findings = await findingsIn({ plan, answers: { get } });
  expect(brief(findings)).toEqual([
    'block other-references Deployment/shop/api',
    'block references Deployment/shop/api',
    'warn references Deployment/shop/a',
  ]);
  expect(findings[2]).toMatchObject({ cluster: 'main', message: 'could not be checked: forbidden' });
});

test.each([
  ['references', 'Deployment/shop/api', true],
  ['references', 'Deployment/api', true],
  ['references', '*', true],
  ['references', 'Deployment/other/api', false],
  ['quota', 'Deployment/shop/api', false],
])('a waiver of %s for %s lifts the block: %s', async (check, object, lifted) => {
  const waivers = [{ check, object, reason: 'made by hand' }];
  const findings = await findingsIn({ plan: [broken], declare: { preflight: { waivers } } });
  expect(findings.map(({ severity, waived }) => [severity, waived])).toEqual([
    ['block', undefined],
    lifted ? ['warn', 'made by hand'] : ['block', undefined],
  ]);
});

test("a misspelt waiver is pointed out, and one of the plan's own checks is not", async () => {
  const waivers = ['image-exist', 'immutable-fields', 'dry-run', 'annotations'].map((check) => ({
    check,
    object: '*',
  }));
  expect(await findingsIn({ plan: [], declare: { preflight: { waivers } } })).toMatchObject([
    { severity: 'warn', fix: 'did you mean "image-exists"?' },
  ]);
});

test('an unchanged release that refers only to itself asks nothing of the world', async () => {
  const asked: string[] = [];
  const names = ['get', 'list', 'plural', 'served', 'rules', 'allowed', 'dryRunPod', 'image'];
  const answers = Object.fromEntries(names.map((name) => [name, async () => asked.push(name)]));
  const plan = [configMap('settings'), deployment('api', { container: reads('settings') })].map(unchanged);
  expect(await findingsIn({ plan, answers })).toEqual([]);
  expect(asked).toEqual([]);
});

test('a malformed pod template is left to the plan, and stops no check', async () => {
  const podSpec = {
    volumes: 'none',
    containers: [null, { env: [7], resources: [], image: 3 }],
    nodeSelector: 1,
  };
  const findings = await findingsIn({ plan: [deployment('odd', { replicas: 'many', podSpec }), broken] });
  expect(brief(findings).filter((line) => !line.endsWith('/api'))).toEqual([]);
  expect(findings).toHaveLength(2);
});
