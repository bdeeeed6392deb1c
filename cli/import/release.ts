// One import: write the project, see that it renders, take the release over, and plan the next deploy.
import { prepareDeploy } from '../../client/deploy.js';
import { type ImportedFiles, writeImported } from '../../client/pack/imported.js';
import type { FullStatus } from '../../client/report.js';
import { type FailureType, messageOf } from '../../model/failure.js';
import { type ChartOrigin, missesInteger } from '../../model/helm/project.js';
import { blocks } from '../../model/plan/finding.js';
import type { Release } from '../../model/release/release.js';
import { listed } from '../../model/text/words.js';
import { EXIT_BY_OUTCOME } from '../exit.js';
import { inFlagTerms } from '../flags/parsers.js';
import { type RolloutFlags, rolloutOf } from '../flags/rollout.js';
import { followRun } from '../run/follow.js';
import { launch } from '../run/submit.js';
import type { Session } from '../session.js';
import { note, print, yellow } from '../terminal/output.js';

export interface ImportFlags extends RolloutFlags, ChartOrigin {
  namespace?: string;
  context?: string;
  files: boolean;
  force?: boolean;
  dryRun?: boolean;
}

/** What `--json` says of one release. */
export interface Imported {
  name: string;
  files: string[];
  warnings: string[];
  run?: FullStatus;
  error?: { type: FailureType; message: string };
}

type Target = Release & { cluster?: string };

export async function importRelease(
  session: Session,
  target: Target,
  folder: string,
  flags: ImportFlags,
): Promise<Imported> {
  const say = flags.json ? note : print;
  const warnings: string[] = [];
  const warn = (text: string): void => (warnings.push(text), note(`${yellow('warning')}  ${text}`));
  const request = {
    ...target,
    ...(await rolloutOf(flags)),
    planOnly: flags.dryRun,
    id: flags.id,
    message: flags.message,
  };
  const written =
    flags.files && !flags.dryRun ? await writeProject(session, target, folder, flags) : undefined;
  const files = [written?.projectFile, written?.valuesFile, written?.chartFolder].filter(
    (path) => path !== undefined,
  );
  if (written) {
    say(`Wrote ${files.join(', ')}`);
    warn(
      `${written.valuesFile} may hold secrets, so .gitignore lists it. Move them out before you commit it.`,
    );
  }

  const started = await launch(
    session,
    inFlagTerms(() => session.client.startFromRecord('importHelm', request)),
  );
  const run = flags.detach
    ? await started.details(await started.status())
    : await followRun(session, started, { quiet: flags.json });
  if (flags.detach && !flags.json) print(started.id);
  process.exitCode = EXIT_BY_OUTCOME[run.outcome];
  if (written && run.outcome === 'succeeded') {
    const surprise = await plan(session, target, written).then(
      differences,
      (error: unknown) => `cannot be planned: ${messageOf(error)}`,
    );
    if (surprise) warn(`the next deploy ${surprise}. Look at "windlass plan" before you run it.`);
    else say('The next deploy changes nothing.');
  }
  return { name: target.name, files, warnings, run };
}

/** Undefined if Helm's record has been retired already. */
async function writeProject(
  session: Session,
  target: Target,
  folder: string,
  flags: ImportFlags,
): Promise<ImportedFiles | undefined> {
  const { name, namespace } = target;
  const { cluster, releases } = await inFlagTerms(() => session.client.readHelm(target));
  const [found] = releases;
  if (!found) return undefined;
  const source =
    found.source ??
    (await (
      await import('../../activities/helm/as-caller.js')
    ).readAsCaller({ name, namespace }, { cluster, uid: found.uid }));
  const { chart, repo, version, context, force } = flags;
  const settings = { origin: { chart, repo, version }, revisions: found.revisions, cluster: context, force };
  // Helm's record may be the only copy of the chart, so it stays until the project is known to render.
  const attempt = async (smallIntegers: boolean): Promise<ImportedFiles> => {
    const written = await writeImported(folder, { name, namespace }, source, { ...settings, smallIntegers });
    try {
      const { changes, findings } = await plan(session, target, written, { adopt: true });
      if (smallIntegers || !missesInteger(JSON.stringify([changes, findings]))) return written;
    } catch (error) {
      if (smallIntegers || !missesInteger(messageOf(error))) {
        await written.undo();
        note('The project does not render, so nothing was imported. --chart or --repo names the real chart.');
        throw error;
      }
    }
    await written.undo();
    return attempt(true);
  };
  return attempt(false);
}

async function plan(
  { client }: Session,
  { cluster }: Target,
  { projectFile }: ImportedFiles,
  more = {},
): Promise<FullStatus> {
  const run = await client.startDeploy(
    await prepareDeploy({ project: projectFile, cluster, planOnly: true, ...more }),
  );
  return run.details(await run.result());
}

function differences({ findings, changes }: FullStatus): string | undefined {
  const blocked = findings.find(blocks);
  if (blocked) return `would be blocked: ${blocked.object} ${blocked.message}`;
  const changed = changes.filter(({ action }) => !['unchanged', 'keep', 'leftover'].includes(action));
  return changed.length > 0 ? `would change ${listed(changed.map(({ object }) => object))}` : undefined;
}
