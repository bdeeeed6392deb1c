import { existsSync, readFileSync, writeFileSync } from 'node:fs';
import { checkFormat } from '../model/failure.js';
import { chartOf } from './chart.js';
import type { Recorded } from './result.js';
import { tablesOf } from './tables.js';

const FORMAT = 1;
const PAGE = new URL('../../docs/performance.md', import.meta.url);
const CHART = new URL('performance.svg', PAGE);
const GENERATED = /(<!-- results -->\n)[^]*(<!-- end of results -->)/;

/** By scenario. */
export type Results = Record<string, Recorded[]>;

export function readResults(file: string): Results {
  if (!existsSync(file)) return {};
  const { version, scenarios } = JSON.parse(readFileSync(file, 'utf8')) as {
    version: number;
    scenarios: Results;
  };
  checkFormat(file, version, FORMAT);
  return scenarios;
}

export function mergeResults(file: string, results: Results): void {
  const scenarios = { ...readResults(file), ...results };
  writeFileSync(file, `${JSON.stringify({ version: FORMAT, scenarios }, null, 2)}\n`);
}

/** Rewrites the chart, and what stands between the two marks of the page. */
export async function writeReport(results: readonly Recorded[]): Promise<void> {
  if (results.length === 0) throw new Error('there are no results to report: run the benchmark first');
  writeFileSync(CHART, chartOf(results));
  const section = `\n![Median times of Windlass and its peers](performance.svg)\n\n${tablesOf(results)}\n`;
  const page = readFileSync(PAGE, 'utf8').replace(
    GENERATED,
    (_, start: string, end: string) => start + section + end,
  );
  const { format, resolveConfig } = await import('prettier');
  writeFileSync(PAGE, await format(page, { ...(await resolveConfig(PAGE)), parser: 'markdown' }));
}
