import { expect, test } from 'vitest';
import { check } from '../../../model/gates/check.js';
import { endpointFor, verifySettings } from '../../../model/gates/endpoints.js';
import { afterRound, type CheckStatus, scheduleOf } from '../../../model/gates/measurement.js';
import { httpReading, prometheusReading, testsReading } from '../../../model/gates/readings.js';
import { milliseconds } from '../../../model/text/duration.js';

const url = 'http://prometheus:9090';

test.each([
  [{}, 'exactly one of'],
  [{ http: { url }, tests: true }, 'exactly one of'],
  [{ prometheus: { url, query: 'up' } }, '"min", "max" or both'],
  [{ prometheus: { url, query: 'up', min: 2, max: 1 } }, 'at most "max"'],
  [{ http: { url: 'http://ana:secret@app/' } }, 'holds a login'],
  [{ http: { url: 'app/healthz' } }, 'http or https'],
  [{ tests: true, interval: '0s' }, 'more than no time'],
])('the check %j is refused', (given, message) => {
  expect(check.safeParse(given).error?.issues[0]?.message).toContain(message);
});

test.each([
  [{}, '0s', [0, 1000, 1]],
  [{}, '5m', [0, 30_000, 11]],
  [{}, '3d', [0, 60_000, 4321]],
  [{ interval: '1h' }, '10m', [0, 600_000, 2]],
  [{ interval: '4m', initialDelay: '1m' }, '10m', [60_000, 180_000, 4]],
  [{ initialDelay: '1m' }, '0s', [60_000, 1000, 1]],
  [{ http: undefined, tests: true }, '10m', [0, 300_000, 3]],
])('%j over %s is measured from the start to the end', (given, soak, expected) => {
  const { delayMs, everyMs, count } = scheduleOf(
    check.parse({ http: { url }, ...given }),
    milliseconds(soak),
  );
  expect([delayMs, everyMs, count]).toEqual(expected);
});

test('tests are spread out where they would overflow history', () => {
  const often = check.parse({ tests: true, interval: '1s' });
  expect(scheduleOf(often, milliseconds('3d'), 73)).toEqual({ delayMs: 0, everyMs: 3_600_000, count: 73 });
});

test.each([
  ['++', 0, 'running'],
  ['+++', 0, 'passed'],
  ['+-', 0, 'breached'],
  ['-++', 1, 'passed'],
  ['++-', 1, 'running'],
  ['---', 5, 'running'],
  ['++-+', 1, 'passed'],
  ['-+-', 1, 'breached'],
])('of three measurements, %s with a limit of %i is %s', (signs, failureLimit, outcome) => {
  const empty = { name: '', clusters: [], passed: 0, failed: 0, measurements: [] };
  const end = [...signs].reduce<CheckStatus>(
    (status, sign) =>
      afterRound(status, { count: 1, latest: [{ at: '', message: '', passed: sign === '+' }] }),
    { ...empty, outcome: 'running', planned: 3, failureLimit },
  );
  expect(end.outcome).toBe(outcome);
});

test.each([
  [{}, 204, true],
  [{}, 500, false],
  [{ status: 401 }, 401, true],
  [{ status: 401 }, 200, false],
  [{ contains: 'v2' }, 200, true],
  [{ contains: 'v3' }, 200, false],
])('an HTTP check %j of an answer %i', (given, status, passed) => {
  const reading = httpReading({ url, ...given }, { status, body: 'private v2' });
  expect([reading.passed, reading.message.includes('private')]).toEqual([passed, false]);
});

test("a login page in Prometheus's place does not pass, and neither does a release without tests", () => {
  expect(prometheusReading({ url, query: 'up', min: 1 }, { status: 200, body: '<html>' }).passed).toBe(false);
  expect(testsReading([{ cluster: 'eu', revision: 1, passed: true, tests: [] }]).passed).toBe(false);
});

test.each([
  ['http://prometheus:9090/api/v1/query?query=up', true],
  ['http://prometheus:9091/', false],
  ['https://prometheus:9090/', false],
  ['http://prometheus/', false],
  ['https://shop.apps.test/health/deep', true],
  ['https://shop.apps.test:443/health', true],
  ['https://shop.apps.test:8443/health', false],
  ['https://shop.apps.test/healthy', false],
  ['https://shop.apps.test/health/../admin', false],
  ['https://shop.apps.test/health/..%2Fadmin', false],
  ['https://other.test/.apps.test/health', false],
])('a worker may contact %s: %s', (address, allowed) => {
  const settings = verifySettings.parse({ endpoints: [url, { url: 'https://*.apps.test/health' }] });
  expect(endpointFor(settings, new URL(address)) !== undefined).toBe(allowed);
  expect(endpointFor(verifySettings.parse(undefined), new URL(address))).toBeUndefined();
});
