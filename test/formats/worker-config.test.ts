import { readFileSync } from 'node:fs';
import { join } from 'node:path';
import { expect, test } from 'vitest';
import { parse } from 'yaml';
import { loadConfig } from '../../worker/config.js';
import { scratchFolder } from '../support/sandbox.js';

const sample = join(import.meta.dirname, 'fixtures/worker-config-v1/worker.yaml');
const load = (text: string) => loadConfig(join(scratchFolder({ 'worker.yaml': text }), 'worker.yaml'));

test('a worker configuration of version 1 opens, with every setting kept', async () => {
  expect(await loadConfig(sample)).toMatchObject(parse(readFileSync(sample, 'utf8')));
});

test('a newer worker configuration is refused by name, whatever else it holds', async () => {
  await expect(load('version: 2\nfleets: []')).rejects.toMatchObject({
    type: 'NewerFormat',
    message: expect.stringMatching(/the worker configuration .*worker.yaml has format version 2/),
  });
});

test.each([
  ['clusters:\n  eu:\n    polcy: {}', /worker.yaml:4.*clusters\.eu\.polcy.*unknown field/],
  ['lease: 30', /worker.yaml:2.*lease/],
  ['store: {retention: 0s}', /store\.retention.*more than no time/],
  ['clusters: {eu: {inCluster: true, context: eu}}', /clusters\.eu\.inCluster.*cannot go with/],
  ['codec: {listen: "127.0.0.1:0"}', /codec.*never open to all/],
  ['http: {listen: "9090"}', /http\.listen.*host:port/],
  [
    'notifications: {url: "file:///etc", secretFile: a, uiUrl: "http://ui"}',
    /notifications\.url.*http or https/,
  ],
])('%j is refused with the key and the cause', async (text, message) => {
  await expect(load(`version: 1\n${text}`)).rejects.toThrow(message);
});
