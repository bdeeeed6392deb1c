import type { Command } from 'commander';
import { invalidInput } from '../../model/failure.js';
import { helmDriver } from '../../model/helm/record.js';
import { type ReleaseFlags, addReleaseFlags, locate } from '../flags/release.js';
import { type RolloutFlags, addStartFlags, confirmedRollout } from '../flags/rollout.js';
import { runFromRecord } from '../run/submit.js';

type ForgetFlags = ReleaseFlags & RolloutFlags & { toHelm?: boolean; yes?: boolean; dryRun?: boolean };

export function define(command: Command): void {
  addReleaseFlags(command)
    .option('--to-helm', 'write the record and the marks from which "helm upgrade" carries on')
    .option('--dry-run', 'show the plan, and write nothing')
    .option('-y, --yes', 'do not ask');
  addStartFlags(command).action(async (environment: string | undefined, flags: ForgetFlags) => {
    const release = await locate(environment, flags);
    const { approval } = release.options;
    const options = await confirmedRollout('forget', { ...flags, yes: flags.yes || flags.dryRun }, approval);
    const toHelm = flags.toHelm && { toHelm: true, helmDriver: driverOfHelm() };
    const request = { ...options, ...toHelm, planOnly: flags.dryRun };
    await runFromRecord('forget', { ...release, options: { approval } }, request, flags);
  });
}

/** Where the user's Helm will look. */
function driverOfHelm(): 'secret' | 'configmap' {
  const { data } = helmDriver.safeParse((process.env.HELM_DRIVER || 'secret').replace(/s$/, ''));
  if (data) return data;
  const cause = 'names a driver that Windlass cannot write';
  throw invalidInput({ place: 'HELM_DRIVER', cause, fix: 'set it to secret or configmap' });
}
