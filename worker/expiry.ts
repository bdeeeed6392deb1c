import { setTimeout as sleep } from 'node:timers/promises';
import type { Client } from '@temporalio/client';
import { milliseconds, timerDelay } from '../model/text/duration.js';
import { quoted, RUN_TYPES } from '../model/run/messages.js';
import { openBlobs } from '../store/blobs/open.js';
import { expireArtifacts } from '../store/expiry.js';
import type { Service } from './services.js';

/** Tenants and registries never close. What they render is held by the deploy that they start. */
const HOLDERS = [...RUN_TYPES, 'inspectRelease', 'testRelease', 'consistencyScan'];

/** Sweeps the store at start, and then at intervals. Workers need not coordinate: removing twice does no harm. */
export const artifactExpiry: Service = async ({ deps: { artifacts, config, home, temporal }, env, log }) => {
  const { location, retention, sweepEvery } = config.store;
  const blobs = openBlobs({ location, home, env });
  const stopping = new AbortController();
  const { signal } = stopping;

  async function sweepForEver() {
    while (!signal.aborted) {
      try {
        const holding = (openAt: Date) => earliestStart(temporal, openAt);
        const removed = await expireArtifacts(blobs, milliseconds(retention), holding, signal);
        if (removed > 0) log.info('removed expired artifacts', { removed });
        await artifacts.announceKey();
      } catch (error) {
        if (!signal.aborted) log.warn('could not remove expired artifacts', { error });
      }
      const pause = timerDelay(milliseconds(sweepEvery));
      await sleep(pause, undefined, { signal }).catch(() => {});
    }
  }
  void sweepForEver();
  return async () => stopping.abort();
};

async function earliestStart(temporal: Client, openAt: Date): Promise<Date | undefined> {
  const open = `ExecutionStatus = 'Running' OR CloseTime > ${quoted(openAt.toISOString())}`;
  const query = `WorkflowType IN (${HOLDERS.map(quoted).join(', ')}) AND (${open})`;
  let earliest: Date | undefined;
  for await (const { startTime } of temporal.workflow.list({ query })) {
    if (!earliest || startTime < earliest) earliest = startTime;
  }
  return earliest;
}
