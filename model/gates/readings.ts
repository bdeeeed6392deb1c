// What an answer means. Whatever is not a proof of health fails.
import * as z from 'zod';
import type { ClusterTests } from '../release/tests.js';
import { counted } from '../text/words.js';
import type { HttpCheck, PrometheusCheck } from './check.js';
import type { Reading } from './measurement.js';

const LONGEST_MESSAGE = 300;

export interface HttpAnswer {
  status: number;
  body: string;
}

const sample = z.tuple([z.number(), z.string()]);
const series = z.object({ metric: z.record(z.string(), z.string()), value: sample });
const prometheusAnswer = z.discriminatedUnion('status', [
  z.object({ status: z.literal('error'), error: z.string() }),
  z.object({
    status: z.literal('success'),
    data: z.union([
      z.object({ resultType: z.literal('vector'), result: z.array(series) }),
      z.object({ resultType: z.literal('scalar'), result: sample }),
      z.object({ resultType: z.enum(['vector', 'matrix', 'string']).transform(() => 'other' as const) }),
    ]),
  }),
]);

export function failedReading(message: string): Reading {
  return { passed: false, message: message.slice(0, LONGEST_MESSAGE) };
}

export function prometheusReading(bounds: PrometheusCheck, { status, body }: HttpAnswer): Reading {
  const { data: answer } = prometheusAnswer.safeParse(jsonIn(body));
  if (answer?.status === 'error') return failedReading(`Prometheus refused the query: ${answer.error}`);
  if (!answer || status !== 200) return failedReading(`answered ${status}, with no result of a query`);
  const { data } = answer;
  if (data.resultType === 'other') return failedReading('expected an instant vector of numbers, or a scalar');
  const all = data.resultType === 'scalar' ? [{ metric: {}, value: data.result }] : data.result;

  const { min = -Infinity, max = Infinity } = bounds;
  const judged = all.map(({ metric, value: [, text] }) => {
    const value = Number(text || NaN);
    return {
      metric,
      text,
      value,
      room: Number.isFinite(value) ? Math.min(value - min, max - value) : -Infinity,
    };
  });
  if (judged.length === 0) return failedReading('no data');
  const { metric, text, value, room } = judged.reduce((worst, each) =>
    each.room < worst.room ? each : worst,
  );
  const labels = Object.entries(metric).map(([name, label]) => `${name}=${JSON.stringify(label)}`);
  const which = all.length > 1 ? ` for {${labels.join(', ')}}, the worst of ${all.length} series` : '';
  if (!Number.isFinite(value)) return failedReading(`${text} is no measurement${which}`);
  const breach = room >= 0 ? '' : value > max ? ` is above ${max}` : ` is below ${min}`;
  return { passed: !breach, value, message: `${value}${breach}${which}`.slice(0, LONGEST_MESSAGE) };
}

/** The body is never quoted, since the message reaches history. */
export function httpReading({ status: wanted, contains }: HttpCheck, { status, body }: HttpAnswer): Reading {
  const fits = wanted === undefined ? status >= 200 && status < 300 : status === wanted;
  const lacks = contains !== undefined && !body.includes(contains);
  const flaw = !fits ? `, and not ${wanted ?? '2xx'}` : lacks ? ', without the expected text' : '';
  return { passed: !flaw, value: status, message: `answered ${status}${flaw}` };
}

export function testsReading(results: readonly ClusterTests[]): Reading {
  for (const { tests, cluster, report } of results) {
    const failed = tests.find(({ outcome }) => outcome === 'failed');
    if (failed)
      return { ...failedReading(`${failed.object} failed in ${cluster}: ${failed.message}`), report };
  }
  const { length } = results.flatMap(({ tests }) => tests);
  return length > 0
    ? { passed: true, message: `${counted(length, 'test')} passed` }
    : failedReading('no test hooks');
}

function jsonIn(body: string): unknown {
  try {
    return JSON.parse(body);
  } catch {
    return undefined;
  }
}
