import type { Command } from 'commander';
import type { ClusterTests, TestOutcome } from '../../model/release/tests.js';
import { counted } from '../../model/text/words.js';
import { EXIT } from '../exit.js';
import { inFlagTerms, listed } from '../flags/parsers.js';
import { type ReleaseFlags, addReleaseFlags, locate } from '../flags/release.js';
import { pinnedCluster } from '../run/submit.js';
import { withSession } from '../session.js';
import { bold, dim, green, print, printJson, red } from '../terminal/output.js';
import { cutNotice, entry, quoted } from '../terminal/report.js';

type TestFlags = ReleaseFlags & { target?: string[]; timeout?: string; json?: boolean };

const STYLES = { passed: green, failed: red, 'not-run': dim };

function testText({ object, outcome, message, events = [], logs }: TestOutcome): string {
  const said = [...events.map((event) => `event: ${event}`), ...(logs ? [`log:\n${logs}`] : [])];
  const headline = [bold(object), ...(message ? [message] : [])].join(' ');
  return entry(outcome.replace('-', ' '), STYLES[outcome], quoted(headline), ...said.map(quoted));
}

function verdictText({ revision, passed, tests }: ClusterTests): string {
  if (tests.length === 0) return `Revision ${revision} has no test hooks.`;
  const count = tests.filter(({ outcome }) => outcome === 'passed').length;
  return (passed ? green : red)(
    `${count} of ${counted(tests.length, 'test')} passed, at revision ${revision}.`,
  );
}

export function define(command: Command): void {
  addReleaseFlags(command)
    .option('--target <group>', 'only the tests of this chart or app (repeatable)', listed)
    .option('--timeout <duration>', 'bounds each test (default: 5m)')
    .option('--json', 'print one JSON object')
    .action(async (environment: string | undefined, flags: TestFlags) => {
      const { where, options } = await locate(environment, flags);
      // Tests leave no revision, so one that is interrupted is not kept to be resumed.
      await withSession({ readOnly: true }, async (session) => {
        const request = {
          ...where,
          ...pinnedCluster(session, where),
          targets: flags.target,
          timeout: flags.timeout ?? options.timeout,
        };
        const result = await inFlagTerms(() => session.client.test(request));
        if (!result.passed) process.exitCode = EXIT.failed;
        if (flags.json) return printJson(result);
        const lines = result.clusters.flatMap((each) => [
          ...(result.clusters.length > 1 ? [bold(quoted(`Cluster ${each.cluster}`))] : []),
          ...each.tests.map(testText),
          verdictText(each),
        ]);
        print([...cutNotice(result), ...lines].join('\n'));
      });
    });
}
