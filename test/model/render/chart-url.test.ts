import { expect, test } from 'vitest';
import { checkChartUrl } from '../../../model/render/chart-url.js';

const ALLOWED = ['https://*.example.com/stable/*', 'oci://registry.example:5000/*'];

test.each([
  'https://charts.example.com/stable/index.yaml',
  'https://me:secret@charts.example.com/stable/a.json?v=1',
  'oci://registry.example:5000/team/web',
])('%s may be fetched', (url) => {
  expect(() => checkChartUrl(url, ALLOWED)).not.toThrow();
  expect(() => checkChartUrl(url, [])).toThrow('render.chartUrls');
});

test.each([
  'http://charts.example.com/stable/index.yaml',
  'https://charts.example.com:8443/stable/index.yaml',
  'https://charts.example.com/private?/stable/index.yaml',
  'https://charts.example.com/stable/../private/index.yaml',
  'https://charts.example.com/stable/%2E%2e%2fprivate/index.yaml',
  'https://other.test/.example.com/stable/index.yaml',
  'https://other.test#.example.com/stable/index.yaml',
  'https://other.test\\@charts.example.com/stable/index.yaml',
  'https://charts.example.com@other.test/stable/index.yaml',
  'oci://registry.example/team/web',
])('%s may not', (url) => {
  expect(() => checkChartUrl(url, ALLOWED)).toThrow('render.chartUrls');
  expect(() => checkChartUrl(url, ['*'])).not.toThrow();
});
