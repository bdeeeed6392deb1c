import { mkdtempSync, realpathSync, rmSync } from 'node:fs';
import { availableParallelism, tmpdir } from 'node:os';
import { join } from 'node:path';
import { runningSandbox, sandboxDown, sandboxUp } from '../../sandbox/sandbox.js';
import { findTool } from '../../embedded/tools/find.js';
import { cacheFolder } from '../../embedded/tools/locate.js';

/** Starts a two-cluster sandbox, unless WINDLASS_TEST_SANDBOX names the home of a running one. */
export default async function setUp(): Promise<() => Promise<void>> {
  const given = process.env.WINDLASS_TEST_SANDBOX;
  if (given && (runningSandbox(given)?.contexts.length ?? 0) < 2) {
    throw new Error(`WINDLASS_TEST_SANDBOX is ${given}, where no sandbox with two clusters is running`);
  }
  // The tests keep every core busy, and there Go's servers spend a third less CPU with fewer threads.
  process.env.GOMAXPROCS ??= String(Math.ceil(availableParallelism() / 2));
  const recorder = process.env.WINDLASS_RECORD_HISTORIES ? await import('../replay/record.js') : undefined;
  const recording = recorder?.recordingFolder();
  // Fetched now, so that no test's deadline runs meanwhile.
  for (const tool of ['kubectl', 'helm', 'kustomize', 'sops']) await findTool(tool);
  const scratch = realpathSync(mkdtempSync(join(tmpdir(), 'windlass-test-')));
  const home = given || join(scratch, 'home');
  if (!given) await sandboxUp({ home, clusters: 2, attached: true });
  // Test processes inherit these.
  Object.assign(process.env, {
    WINDLASS_TEST_SANDBOX: home,
    WINDLASS_TEST_SCRATCH: scratch,
    WINDLASS_CACHE: cacheFolder(process.env),
    WINDLASS_OFFLINE: '1',
  });

  return async () => {
    if (recording) await recorder?.recordHistories(runningSandbox(home)!.temporalAddress, recording);
    if (!given) await sandboxDown({ home });
    rmSync(scratch, { recursive: true, force: true, maxRetries: 5 });
  };
}
