import { setTimeout as sleep } from 'node:timers/promises';
import { invalidInput, WindlassError } from '../../model/failure.js';
import type { Check } from '../../model/gates/check.js';
import type { VerifySettings } from '../../model/gates/endpoints.js';
import {
  KEPT_MEASUREMENTS,
  type Measurement,
  type Reading,
  type Round,
} from '../../model/gates/measurement.js';
import { failedReading, httpReading, prometheusReading } from '../../model/gates/readings.js';
import { milliseconds, timerDelay } from '../../model/text/duration.js';
import type { Dependencies } from '../dependencies.js';
import { abortSignal, showProgress } from '../lifecycle.js';
import { accessTo, get } from './get.js';

const DEFAULT_TIMEOUT = '10s';

/** Refuses, before anything is written, a check that this worker could never make. It contacts nothing. */
export async function admitChecks({ config }: Dependencies, checks: Check[]): Promise<void> {
  for (const check of checks) await accessTo(config.verify, addressOf(check));
}

/**
 * Takes `count` measurements, or fewer if one fails. A failure so reaches history at once, and an attempt that is lost
 * has seen only passes, which the next one makes again.
 */
export async function measure(
  { config }: Dependencies,
  { check, count, waitMs, everyMs }: { check: Check; count: number; waitMs: number; everyMs: number },
): Promise<Round> {
  let latest: Measurement[] = [];
  for (let taken = 1, due = Date.now() + waitMs; ; taken++) {
    while (due > Date.now()) await sleep(timerDelay(due - Date.now()), undefined, { signal: abortSignal() });
    due = Date.now() + everyMs;
    const found = { at: new Date().toISOString(), ...(await read(config.verify, check)) };
    latest = [...latest, found].slice(-KEPT_MEASUREMENTS);
    showProgress(found);
    if (!found.passed || taken >= count) return { count: taken, latest };
  }
}

async function read(settings: VerifySettings, check: Check): Promise<Reading> {
  const { prometheus, http, timeout = DEFAULT_TIMEOUT } = check;
  const url = addressOf(check);
  const deadline = AbortSignal.timeout(timerDelay(milliseconds(timeout)));
  const signal = AbortSignal.any([abortSignal(), deadline]);
  try {
    if (prometheus) return prometheusReading(prometheus, await get(settings, url, { signal }));
    const { status = 200, contains } = http ?? {};
    const options = { signal, follow: status < 300 || status >= 400, read: contains !== undefined };
    return httpReading({ url: url.href, ...http }, await get(settings, url, options));
  } catch (error) {
    abortSignal().throwIfAborted();
    if (deadline.aborted) return failedReading(`${url.host} did not answer within ${timeout}`);
    if (error instanceof WindlassError) return failedReading(error.message);
    // The client's own message may quote a header.
    const { name, cause } = error as Error & { cause?: { code?: string } };
    return failedReading(`${url.host} did not answer (${cause?.code ?? name})`);
  }
}

function addressOf({ prometheus, http }: Check): URL {
  const given = (prometheus ?? http)?.url ?? '';
  if (!URL.canParse(given)) throw invalidInput({ place: 'verify', cause: `"${given}" is no URL` });
  const url = new URL(given);
  if (!prometheus) return url;
  url.pathname = `${url.pathname.replace(/\/$/, '')}/api/v1/query`;
  url.searchParams.set('query', prometheus.query);
  return url;
}
