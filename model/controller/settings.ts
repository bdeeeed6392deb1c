import * as z from 'zod';
import { duration, milliseconds } from '../text/duration.js';

export const retrySettings = z
  .strictObject({ initial: duration.default('10s'), maximum: duration.default('5m') })
  .prefault({})
  .describe('The pause after a failure doubles from "initial" up to "maximum".');
export type RetrySettings = z.infer<typeof retrySettings>;

/** The keys that tune the controller loop, in the worker's sections for registries and followers. */
export const loopSettings = {
  quietPeriod: duration.default('200ms').describe('How long changes are gathered into one reconcile.'),
  retry: retrySettings,
  historyEvents: z
    .int()
    .min(20)
    .default(1000)
    .describe('The length of history at which it continues as new.'),
};

/** The pause after this many failures in a row. */
export function retryDelay({ initial, maximum }: RetrySettings, failures: number): number {
  const doubled = milliseconds(initial) * 2 ** Math.min(Math.max(failures - 1, 0), 30);
  return Math.max(1, Math.min(doubled, milliseconds(maximum)));
}

/** What the controller loop needs of a worker's configuration. */
export interface ControllerSettings {
  cluster: string;
  retry: RetrySettings;
  quietPeriod: string;
  historyEvents: number;
  /** The task queue that the workflow belongs on, if it was started on another. */
  moveTo?: string;
}
