import { expect, test } from 'vitest';
import { fromSnakeCase } from '../../../model/workloads/snake-case.js';

test.each([
  ['api_version', 'apiVersion'],
  ['image_pull_policy', 'imagePullPolicy'],
  ['cluster_ip', 'clusterIP'],
  ['external_ips', 'externalIPs'],
  ['ip_family_policy', 'ipFamilyPolicy'],
  ['host_pid', 'hostPID'],
  ['downward_api', 'downwardAPI'],
  ['non_resource_urls', 'nonResourceURLs'],
  ['target_cpu_utilization_percentage', 'targetCPUUtilizationPercentage'],
  ['alreadyCamel', 'alreadyCamel'],
  ['LOG_LEVEL', 'LOG_LEVEL'],
  ['example.com/a_b', 'example.com/a_b'],
])('the field %s is %s', (written, meant) => {
  expect(fromSnakeCase({ spec: [{ [written]: 'a_value' }] })).toEqual({ spec: [{ [meant]: 'a_value' }] });
});

test('field_path becomes a field reference, unless it is already inside one', () => {
  const fieldRef = { fieldPath: 'metadata.name' };
  expect(fromSnakeCase({ value_from: { field_path: 'metadata.name' } })).toEqual({ valueFrom: { fieldRef } });
  expect(fromSnakeCase({ value_from: { field_ref: { field_path: 'metadata.name' } } })).toEqual({
    valueFrom: { fieldRef },
  });
  expect(fromSnakeCase({ items: [{ path: 'name', field_path: 'metadata.name' }] })).toEqual({
    items: [{ path: 'name', fieldRef }],
  });
});

test.each([
  ['labels', 'labels'],
  ['annotations', 'annotations'],
  ['selector', 'selector'],
  ['match_labels', 'matchLabels'],
  ['node_selector', 'nodeSelector'],
  ['data', 'data'],
  ['string_data', 'stringData'],
  ['binary_data', 'binaryData'],
])('keys inside %s stay untouched', (written, meant) => {
  const own = { cost_center: 'a', match_labels: 'b', field_path: 'c' };
  expect(fromSnakeCase({ [written]: own })).toEqual({ [meant]: own });
});

test("a label selector's own fields are converted, and so is a list that is named data", () => {
  expect(
    fromSnakeCase({ selector: { match_labels: { a_b: 'c' }, match_expressions: [{ key: 'a_b' }] } }),
  ).toEqual({
    selector: { matchLabels: { a_b: 'c' }, matchExpressions: [{ key: 'a_b' }] },
  });
  expect(fromSnakeCase({ data: [{ secret_key: 'a' }] })).toEqual({ data: [{ secretKey: 'a' }] });
});

test('two spellings of one field, and endless nesting, are refused', () => {
  expect(() => fromSnakeCase({ spec: { clusterIP: 'a', cluster_ip: 'b' } })).toThrow(
    'spec.cluster_ip: two fields both mean clusterIP',
  );
  const endless: any = {};
  endless.self = endless;
  expect(() => fromSnakeCase(endless)).toThrow('limit of 200');
});
