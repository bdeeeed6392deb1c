import type { Command } from 'commander';
import { positiveInteger } from '../flags/parsers.js';
import { type ReleaseFlags, addReleaseFlags, locate } from '../flags/release.js';
import { type RolloutFlags, addRolloutFlags, rolloutOf } from '../flags/rollout.js';
import { conclude } from '../run/launch.js';
import { submitFromRecord } from '../run/submit.js';
import { withSession } from '../session.js';

type Flags = ReleaseFlags & RolloutFlags & { to?: number };

export function define(command: Command): void {
  addReleaseFlags(command).option(
    '--to <revision>',
    'the revision (default: the good one before the current)',
    positiveInteger,
  );
  addRolloutFlags(command).action(async (environment: string | undefined, flags: Flags) => {
    const release = await locate(environment, flags);
    const request = { ...(await rolloutOf(flags, release.options.approval)), to: flags.to, id: flags.id };
    await withSession({ detach: flags.detach }, async (session) =>
      conclude(session, await submitFromRecord(session, 'rollback', release, request), flags),
    );
  });
}
