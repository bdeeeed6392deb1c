import * as z from 'zod';
import { artifactRef } from '../run/artifact.js';
import { milliseconds } from '../text/duration.js';
import type { Check } from './check.js';

export const KEPT_MEASUREMENTS = 10;
const DEFAULT_INTERVAL_MS = { least: 1000, most: 60_000 };

export const measurement = z.object({
  at: z.string(),
  passed: z.boolean(),
  /** The series that is nearest to its bound or furthest beyond it, or the HTTP status. */
  value: z.number().optional(),
  message: z.string(),
  /** Of tests that failed: their events and logs. */
  report: artifactRef.optional(),
});
export type Measurement = z.infer<typeof measurement>;
export type Reading = Omit<Measurement, 'at'>;

/** How one check stands. */
export const checkStatus = z.object({
  name: z.string(),
  clusters: z.array(z.string()),
  /** `stopped` is by a cancel, a newer run, or the breach of another check. */
  outcome: z.enum(['running', 'passed', 'breached', 'stopped']),
  /** How many measurements cover the soak, and how many have passed and failed. */
  planned: z.int(),
  passed: z.int(),
  failed: z.int(),
  failureLimit: z.int(),
  /** The last ten, oldest first. */
  measurements: z.array(measurement),
});
export type CheckStatus = z.infer<typeof checkStatus>;

/** Measurements in a row, of which only the last can have failed. `latest` is cut like those of a status. */
export interface Round {
  count: number;
  latest: Measurement[];
}

export interface Schedule {
  delayMs: number;
  everyMs: number;
  count: number;
}

/**
 * A soak is counted in measurements and not by the clock, so time in which no worker measures does not count. The first
 * is at its start and the last at its end.
 */
export function scheduleOf(
  { interval, initialDelay, tests }: Check,
  soakMs: number,
  most = Infinity,
): Schedule {
  const delayMs = milliseconds(initialDelay ?? '0s');
  const span = Math.max(0, soakMs - delayMs);
  const { least, most: longest } = DEFAULT_INTERVAL_MS;
  const usual = Math.max(least, tests ? span / 2 : Math.min(span / 10, longest));
  const wanted = interval ? milliseconds(interval) : usual;
  const gaps = Math.min(Math.ceil(span / Math.ceil(wanted)), Math.max(1, most - 1));
  return { delayMs, everyMs: Math.ceil(gaps > 0 ? span / gaps : wanted), count: gaps + 1 };
}

/** A check passes only on a measurement that passed, so after a failure within the limit it measures again. */
export function afterRound(before: CheckStatus, { count, latest }: Round): CheckStatus {
  const endedWell = latest.at(-1)?.passed === true;
  const failed = before.failed + Number(!endedWell);
  const passed = before.passed + count - Number(!endedWell);
  const isDone = endedWell && passed + failed >= before.planned;
  return {
    ...before,
    passed,
    failed,
    outcome: failed > before.failureLimit ? 'breached' : isDone ? 'passed' : 'running',
    measurements: [...before.measurements, ...latest].slice(-KEPT_MEASUREMENTS),
  };
}

/** `errors: 0.25 is above 0.1 (3 of 11 measured, 1 failed, limit 2)`. */
export function describeCheck(status: CheckStatus): string {
  const { name, measurements, passed, failed, planned, failureLimit } = status;
  const taken = passed + failed;
  const failures = failed > 0 ? `, ${failed} failed, limit ${failureLimit}` : '';
  const last = measurements.at(-1)?.message ?? 'not measured yet';
  return `${name}: ${last} (${taken} of ${Math.max(planned, taken)} measured${failures})`;
}
