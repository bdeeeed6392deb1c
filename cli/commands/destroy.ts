import type { Command } from 'commander';
import { type ReleaseFlags, addReleaseFlags, locateWhole } from '../flags/release.js';
import { type RolloutFlags, addRunFlags, confirmedRollout } from '../flags/rollout.js';
import { runFromRecord } from '../run/submit.js';

type DestroyFlags = ReleaseFlags & RolloutFlags & { yes?: boolean };

export function define(command: Command): void {
  addReleaseFlags(command)
    .option('-y, --yes', 'do not ask')
    .option('--skip-hooks', 'do not run delete hooks')
    .option('--no-hooks', 'the same');
  addRunFlags(command).action(async (environment: string | undefined, flags: DestroyFlags) => {
    const release = await locateWhole(environment, flags);
    const options = await confirmedRollout('destroy', flags, release.options.approval);
    await runFromRecord('destroy', release, options, flags);
  });
}
