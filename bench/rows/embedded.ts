// The commands as the README gives them: with no Temporal configured, and every setting at its default.
import { copyFileSync } from 'node:fs';
import { join } from 'node:path';
import type { Cluster } from '../../activities/kubernetes/cluster.js';
import { connect } from '../../activities/kubernetes/connect.js';
import { findTool } from '../../embedded/tools/find.js';
import { IMAGES, REAL } from '../../sandbox/real-node/names.js';
import { withDelay } from '../delay.js';
import { SameObjects } from '../same-objects.js';
import { type BenchResult, sampled, type Scenario, type Timings } from '../scenario.js';
import type { Sample, Testbed } from '../testbed.js';
import { helm, rotated, TUNED_HELM, WINDLASS } from '../tools.js';
import { probedApps, workloadOf } from '../workload.js';

const APPS = 12;
const ROUND_TRIP_MS = 30;

type Timer = (command: string[], exitCodes?: number[]) => Promise<Sample>;

/** Someone who has never run Windlass. Their engine is stopped once `work` is done. */
async function withNewHome<T>(
  testbed: Testbed,
  more: Record<string, string>,
  work: (time: Timer) => Promise<T>,
): Promise<T> {
  const env = { ...more, TEMPORAL_ADDRESS: '', WINDLASS_TASK_QUEUE: '', WINDLASS_HOME: testbed.folder() };
  try {
    return await work((command, exitCodes) => testbed.time(command, { env, exitCodes, quiet: true }));
  } finally {
    await testbed.run(['windlass', 'engine', 'stop'], { env });
  }
}

interface Setting {
  env?: Record<string, string>;
  cluster?: Cluster;
  container?: object;
  /** Through the testbed's worker, to show what running embedded costs. */
  isWarm?: boolean;
}

/** A first deploy from a new home, and then one that replaces every pod. */
async function twoDeploys(testbed: Testbed, rounds: number, setting: Setting = {}): Promise<Timings[]> {
  const { env = {}, cluster = testbed.cluster, container, isWarm } = setting;
  const steps = ['first', 'second'].map((version) => {
    const workload = workloadOf(testbed, probedApps(APPS, version, container));
    return { workload, timings: {} as Timings, same: new SameObjects(cluster, workload.objects) };
  });
  for (let round = 0; round < rounds; round++) {
    for (const tool of rotated([WINDLASS, await helm()], round)) {
      const namespace = await testbed.namespace(undefined, cluster);
      const deploys = async (time: Timer): Promise<void> => {
        for (const { workload, timings, same } of steps) {
          (timings[tool.name] ??= []).push(await time(tool.deploy(workload, namespace)));
          await same.check(tool.name, namespace);
        }
      };
      await (isWarm
        ? deploys((command) => testbed.time(command, { quiet: true }))
        : withNewHome(testbed, env, deploys));
      // A real node holds only so many pods.
      if (container)
        await testbed.run([await findTool('kubectl'), 'delete', 'namespace', namespace], { env });
    }
  }
  return steps.map(({ timings }) => timings);
}

function rowsOf(name: string, where: string, timings: Timings[], most: number[] = []): BenchResult[] {
  return ['a new home', 'the next deploy'].map((step, index) => ({
    name: `${name}-${index === 0 ? 'first' : 'next'}`,
    title: `Embedded, ${3 * APPS} objects${where}: ${step}`,
    timings: timings[index] ?? {},
    target: most[index] ? { against: TUNED_HELM, most: most[index] } : undefined,
  }));
}

export const embedded: Scenario = {
  rounds: 5,
  crowds: true,
  run: async (testbed, { rounds }) => rowsOf('embedded', '', await twoDeploys(testbed, rounds), [2, 0.9]),
};

export const warm: Scenario = {
  rounds: 5,
  crowds: true,
  run: async (testbed, { rounds }) =>
    (await twoDeploys(testbed, rounds, { isWarm: true })).map((timings, index) => ({
      name: index === 0 ? 'warm-first' : 'warm-next',
      title: `Warm, ${3 * APPS} objects: the ${index === 0 ? 'first' : 'next'} deploy`,
      timings,
    })),
};

export const delayed: Scenario = {
  rounds: 3,
  crowds: true,
  run: (testbed, { rounds }) =>
    withDelay(testbed, ROUND_TRIP_MS, async (KUBECONFIG) =>
      rowsOf(
        'delayed',
        `, ${ROUND_TRIP_MS} ms away`,
        await twoDeploys(testbed, rounds, { env: { KUBECONFIG } }),
      ),
    ),
};

export const containers: Scenario = {
  rounds: 3,
  async run(testbed, { rounds }) {
    const { startRealNode } = await import('../../sandbox/real-node/start.js');
    const env = { KUBECONFIG: join(testbed.folder(), 'kubeconfig'), WINDLASS_OFFLINE: '1' };
    copyFileSync(testbed.env.KUBECONFIG ?? '', env.KUBECONFIG);
    const stop = await startRealNode(env.KUBECONFIG);
    try {
      await testbed.run([await findTool('kubectl'), 'config', 'use-context', REAL], { env });
      const container = {
        image: IMAGES.busybox,
        // As process 1, a program ignores SIGTERM unless it handles it.
        command: ['sh', '-c', 'trap exit TERM; httpd -f -p 80 & wait'],
        readinessProbe: { tcpSocket: { port: 80 }, periodSeconds: 1 },
      };
      const cluster = await connect({ kubeconfig: env.KUBECONFIG });
      return rowsOf(
        'containers',
        ' on real containers',
        await twoDeploys(testbed, rounds, { env, cluster, container }),
      );
    } finally {
      await stop();
    }
  },
};

export const reads: Scenario = {
  rounds: 7,
  async run(testbed, { rounds }) {
    const [first, second] = [
      workloadOf(testbed, probedApps(APPS, 'first')),
      workloadOf(testbed, probedApps(APPS, 'second')),
    ];
    const [own, helms] = [await testbed.namespace(), await testbed.namespace()];
    await testbed.run(WINDLASS.deploy(first, own));
    await testbed.run((await helm()).deploy(first, helms));
    const release = ['--name', 'bench', '-n', own];
    const plan = ['windlass', 'plan', '-f', second.file, ...release];
    const diff = [
      await findTool('kubectl'),
      'diff',
      '--server-side',
      '--force-conflicts',
      '-f',
      second.file,
      '-n',
      own,
    ];
    const history = [await findTool('helm'), 'history', 'bench', '-n', helms];

    const row = async (
      name: string,
      title: string,
      command: string[],
      before?: string[],
    ): Promise<BenchResult> => {
      const isPlan = command === plan;
      const peer = isPlan ? 'kubectl diff' : 'helm history';
      const timings = await sampled(rounds, {
        [WINDLASS.name]: () =>
          withNewHome(testbed, {}, async (time) => {
            if (before) await time(before);
            return time(command);
          }),
        [peer]: () => testbed.time(isPlan ? diff : history, { exitCodes: [isPlan ? 1 : 0], quiet: true }),
      });
      return { name, title, timings, target: isPlan && !before ? { against: peer, most: 1.5 } : undefined };
    };
    const rows = [
      await row('plan-cold', `Embedded plan of ${3 * APPS} objects, cold`, plan),
      await row('plan-next', 'The next embedded plan', plan, plan),
    ];
    for (const words of [['history'], ['releases'], ['get', 'manifest']])
      rows.push(
        await row(`${words[0]}-cold`, `Embedded ${words[0]}, cold`, ['windlass', ...words, ...release]),
      );
    return [
      ...rows,
      await row('history-next', 'Embedded history, after a plan', ['windlass', 'history', ...release], plan),
    ];
  },
};
