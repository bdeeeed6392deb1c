import type { Command } from 'commander';
import { type FullInspection, inspect } from '../../client/releases.js';
import { invalidInput } from '../../model/failure.js';
import { counted } from '../../model/text/words.js';
import { EXIT } from '../exit.js';
import { type ReleaseFlags, addReleaseFlags, locate } from '../flags/release.js';
import { type RolloutFlags, addRunFlags, rolloutOf } from '../flags/rollout.js';
import { pinnedCluster, runFromRecord } from '../run/submit.js';
import { withSession } from '../session.js';
import { bold, cyan, green, print, printJson } from '../terminal/output.js';
import { cutNotice, driftText, entry, quoted } from '../terminal/report.js';

type DriftFlags = ReleaseFlags & RolloutFlags & { fix?: boolean };

const FOR_REPAIR = ['deleteProtected', 'requireApproval', 'timeout', 'message', 'id', 'detach'];

function printDrift(found: FullInspection, total: number): void {
  const lines = found.clusters.flatMap(({ cluster, drift = [], leftovers = [], underWay }) => [
    ...(found.clusters.length > 1 ? [bold(`Cluster ${cluster}`)] : []),
    ...drift.map(driftText),
    ...leftovers.map((object) => entry('leftover', cyan, quoted(object))),
    ...(leftovers.length > 0
      ? ['Leftovers are no longer in the source. A deploy with --prune deletes them.']
      : []),
    ...(underWay ? [`Under way: ${underWay}`] : []),
  ]);
  const verdict = `${counted(total, 'object')} drifted. With --fix, the last good revision is applied again.`;
  print([...lines, ...cutNotice(found), total > 0 ? verdict : green('No drift.')].join('\n'));
}

export function define(command: Command): void {
  addReleaseFlags(command).option('--fix', 'apply the last good revision again');
  addRunFlags(command).action(async (environment: string | undefined, flags: DriftFlags) => {
    const release = await locate(environment, flags);
    if (flags.fix) {
      const options = await rolloutOf(flags, release.options.approval);
      return runFromRecord('rollback', release, { ...options, repair: true }, flags);
    }
    const idle = command.options.find(
      (option) => option.attributeName() in flags && FOR_REPAIR.includes(option.attributeName()),
    );
    if (idle) throw invalidInput({ place: `--${idle.name()}`, cause: 'needs --fix' });
    await withSession({ readOnly: true }, async (session) => {
      const where = { ...release.where, ...pinnedCluster(session, release.where) };
      const found = await inspect(session.backend, { ...where, drift: true });
      const total = found.clusters.reduce((sum, { driftCount = 0 }) => sum + driftCount, 0);
      if (flags.json) printJson(found);
      else printDrift(found, total);
      if (total > 0) process.exitCode = EXIT.blocked;
    });
  });
}
