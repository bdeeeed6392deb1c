// What an earlier release left behind opens whole and goes on under today's build, with no step in between.
import { afterAll, beforeAll, describe, test } from 'vitest';
import type { Windlass } from '../../client/index.js';
import { type Platform, startPlatform } from '../support/tenants.js';
import { CLI, clientFor } from '../support/windlass.js';
import { buildOf, RELEASES } from './builds.js';
import { pausedRuns } from './embedded.js';
import { expectLostTenantsToStay } from './lost-tenants.js';
import { inShards, ofChart, waitingDeploy, waitingDestroy, withHook } from './releases.js';
import { registry, tenants } from './resources.js';
import { expectNoFailedTask, type Scenario } from './scenario.js';

const SCENARIOS: Record<string, Scenario> = {
  'a release with a hook': withHook,
  'a release of a chart': ofChart,
  'a release in shards': inShards,
  'a deploy that waits for approval': waitingDeploy,
  'a staged destroy that waits for approval': waitingDestroy,
  'each paused embedded run': pausedRuns,
  'a registry': registry,
  ...tenants,
};

describe.each(RELEASES)('after an upgrade from $version', ({ commit }) => {
  let platform: Platform;
  let today: Windlass;
  const checks = new Map<string, Awaited<ReturnType<Scenario>>>();

  beforeAll(async () => {
    const build = await buildOf(commit);
    const config = { registries: { quietPeriod: '50ms' } };
    // Both builds read one file, which can hold only what the older one knows.
    const settings = { settle: undefined };
    platform = await startPlatform({ cli: build.cli, keyspaces: 10, config, settings });
    const old = await build.connect({ env: { ...platform.worker.env, WINDLASS_CONNECT_TIMEOUT: '60s' } });
    await Promise.all(
      Object.entries(SCENARIOS).map(async ([title, scenario]) =>
        checks.set(title, await scenario({ build, old, platform })),
      ),
    ).finally(() => old.close());

    await platform.worker.stop();
    today = await clientFor(await platform.startWorker({ cli: CLI }));
  });
  afterAll(() => platform?.stop());

  test.concurrent.each(Object.keys(SCENARIOS))('%s goes on', (title) => checks.get(title)!(today));

  test.concurrent(
    "a tenant whose workflow is lost does not take its pool's new revision",
    async ({ onTestFinished }) => {
      const build = await buildOf(commit);
      const p = await startPlatform({ cli: build.cli, keyspaces: 3, settings: { settle: undefined } });
      onTestFinished(() => p.stop());
      await expectLostTenantsToStay(p);
    },
  );

  test('no workflow task has failed', () => {
    const { taskQueue } = platform.worker;
    return expectNoFailedTask(platform.temporal, `TaskQueue IN ('${taskQueue}', '${taskQueue}-tenants')`);
  });
});
