import { type Command, Option } from 'commander';
import { listReleases, type ReleasesOptions } from '../../client/reads.js';
import { parseInput } from '../../model/failure.js';
import { releasesRequest } from '../../model/release/reads.js';
import { EXIT } from '../exit.js';
import { inFlagTerms } from '../flags/parsers.js';
import { addReleaseFlags, defaultNamespace, locate, type ReleaseFlags } from '../flags/release.js';
import { pinnedCluster } from '../run/submit.js';
import { withSession } from '../session.js';
import { note, print, printJson } from '../terminal/output.js';
import { releasesTable, unreadableText } from '../terminal/releases.js';

type ReleasesFlags = ReleaseFlags & { allNamespaces?: boolean; json?: boolean };

async function scopeOf(environment: string | undefined, flags: ReleasesFlags) {
  const { name, context: cluster, allNamespaces } = flags;
  if (environment !== undefined || flags.project !== undefined) {
    const { where } = await locate(environment, flags);
    return { ...where, namespace: allNamespaces ? undefined : where.namespace };
  }
  const namespace = allNamespaces ? undefined : (flags.namespace ?? (await defaultNamespace(cluster)));
  return inFlagTerms(() => parseInput(releasesRequest, { name, namespace, cluster }));
}

function noneText({ name, namespace }: ReleasesOptions): string {
  const none = name ? `No release named ${name}` : 'No releases';
  return namespace ? `${none} in namespace ${namespace}. With -A, all namespaces are listed.` : `${none}.`;
}

export function define(command: Command): void {
  addReleaseFlags(command)
    .addOption(new Option('-A, --all-namespaces', 'the releases of every namespace').conflicts('namespace'))
    .option('--json', 'print one JSON object')
    .action(async (environment: string | undefined, flags: ReleasesFlags) => {
      const scope = await scopeOf(environment, flags);
      await withSession({ readOnly: true }, async (session) => {
        const found = await listReleases(session.backend, { ...scope, ...pinnedCluster(session, scope) });
        if (flags.json) printJson(found);
        else if (found.releases.length > 0) print(releasesTable(found.releases));
        else if (found.unreadable.length === 0) note(noneText(scope));
        for (const line of unreadableText(found)) note(line);
        if (found.unreadable.length > 0) process.exitCode = EXIT.failed;
      });
    });
}
