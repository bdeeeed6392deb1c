import { sleep } from '@temporalio/workflow';
import { milliseconds } from '../../../model/text/duration.js';
import type { Gate } from './gate.js';

/** An unchanged stage soaks for what is left since it was last written: to start a run again is no way round a soak. */
export const soak: Gate = {
  async after(run, { operation, verifies, settings: { soak: duration }, clusters }) {
    // What a rollback or a repair applies has run before, and whoever asks for one cannot wait.
    if (!duration || verifies || operation === 'rollback' || operation === 'repair') return;
    const whole = milliseconds(duration);
    const changed = clusters.some(({ outcome }) => outcome === 'succeeded');
    const soaked = changed ? 0 : Math.min(...clusters.map(({ planned }) => planned.age ?? 0));
    if (soaked >= whole || !(changed || run.hasChangesToCome)) return;
    await run.phase('soak', `Soak for ${changed ? '' : 'the rest of '}${duration}`, (summary) =>
      run.unlessSuperseded(run.clusters, () => sleep(whole - soaked, { summary })),
    );
  },
};
