// Plays a scenario: the real activities, called in the order of workflows/deploy/execute, over a faulty network.
import { AsyncLocalStorage } from 'node:async_hooks';
import { WorkflowNotFoundError } from '@temporalio/client';
import { declarations } from '../../model/project/declarations.js';
import { DEFAULT_OPTIONS } from '../../model/run/request.js';
import { policy } from '../../model/settings/policy.js';
import { configMap, deployment, job } from '../support/objects.js';
import { Clock } from './clock.js';
import { type Actor, HEAD, headIn, type Invariants } from './invariants.js';
import { type Attempt, Network } from './network.js';
import { LEASE_MS, type Scenario } from './scenario.js';

const context = new AsyncLocalStorage<object>();
const release = { name: 'app', namespace: 'shop' };
const options = { ...DEFAULT_OPTIONS, prune: true, allowMassPrune: true, skipPreflight: true };
const anything = policy.parse({ allowSkipPreflight: true });
const STEPS: Record<string, string> = {
  apply: 'applyStep',
  hook: 'runHooks',
  wait: 'awaitStep',
  prune: 'pruneStep',
};

function bundleOf({ operation, version, values }: Actor): object {
  const hook = {
    'helm.sh/hook': 'pre-install,pre-upgrade',
    'helm.sh/hook-delete-policy': version ? 'before-hook-creation' : 'before-hook-creation,hook-succeeded',
  };
  const objects = [
    ...Object.entries(values).map(([name, value]) => configMap(name, { value })),
    job('migrate', { image: `app:${version}`, annotations: hook }),
    // Large enough for each revision to need a shard.
    deployment('api', { image: `app:${version}`, annotations: { padding: 'x'.repeat(version * 4000) } }),
  ];
  const items = objects.map((object) => ({
    object: { ...object, metadata: { ...object.metadata, namespace: 'shop' } },
    place: object.metadata.name,
  }));
  const about = { release, operation, cluster: 'main', origin: 'request', findings: [], provenance: {} };
  return { ...about, declarations: declarations.parse({}), items: operation === 'deploy' ? items : [] };
}

export async function simulate(
  activities: any,
  { requests, latencies }: Scenario,
): Promise<{ invariants: Invariants; actors: Actor[] }> {
  const clock = new Clock();
  Object.assign(globalThis, { simulation: { clock, context } });
  /** When each destroy that has begun to plan has ended. */
  const destroying = new Map<Actor, number>();
  const refusal = (reason: string) =>
    new activities.ApiError('request', { reason, status: 0, detail: reason, causes: [] });
  const network = new Network(clock, latencies, refusal, (time) =>
    [...destroying.values()].some((end) => end >= time),
  );
  const actors: Actor[] = requests.map((request, position) => ({
    ...request,
    position,
    id: `run-${position}`,
  }));
  const stored: string[] = [];
  const artifacts = {
    put: async (_: string, value: object) => ({
      id: String(stored.push(JSON.stringify(value)) - 1),
      bytes: 1,
    }),
    get: async (_: string, { id }: { id: string }) => JSON.parse(stored[Number(id)]),
    publish: async () => ({ id: 'report', bytes: 1 }),
    fingerprint: () => 'digest',
  };
  const tombstones: object[] = [];

  /** A run's own Temporal. Its list shows nothing, and it delivers no signal: safety may rest on neither. */
  const temporalOf = (attempt: Attempt) => ({
    workflow: {
      list: async function* () {},
      execute: (_: string, { args }: any) => {
        const { informedAt } = attempt;
        return network.call(attempt, 'record write', () => {
          if (network.isOutlived(HEAD, informedAt)) throw refusal('unavailable');
          tombstones[attempt.actor.temporal] = args[0];
        });
      },
      getHandle: (workflowId: string) => ({
        signal: async () => {},
        result: async () => tombstones[attempt.actor.temporal],
        describe: async () => {
          const name = await network.call(attempt, 'read', () => {
            const run = actors.find(
              ({ id, temporal }) => id === workflowId && temporal === attempt.actor.temporal,
            );
            if (run) return run.outcome ? 'COMPLETED' : 'RUNNING';
            return workflowId.startsWith('destroyed') && tombstones[attempt.actor.temporal] && 'COMPLETED';
          });
          if (!name) throw new WorkflowNotFoundError('not found', workflowId, undefined);
          return { workflowId, status: { name } };
        },
      }),
    },
  });

  /** Tries an activity until it answers, as Temporal does. An attempt that Temporal has given up on goes on by itself. */
  async function call(actor: Actor, name: string, input: object): Promise<any> {
    for (let number = 1; ; number++) {
      const { promise: struck, resolve } = withResolvers<object>();
      const attempt: Attempt = {
        ...{ actor, silentUntil: 0, informedAt: clock.now() },
        strike({ worker, ms }) {
          if (worker === 'crashes' || worker === 'freezes') {
            attempt.silentUntil = worker === 'crashes' ? Infinity : clock.now() + ms;
            void clock.sleep(ms / 2).then(() => resolve({ error: { retryable: true } }));
          }
          if (worker === 'is terminated') resolve({ error: { type: 'Terminated' } });
          if (worker === 'is cancelled' && name.endsWith('Step')) resolve({ error: { type: 'Cancelled' } });
        },
      };
      const deps = {
        ...{
          artifacts,
          temporal: temporalOf(attempt),
          config: { lease: `${LEASE_MS}ms` },
          metrics: { found() {} },
        },
        clusters: { open: async () => network.cluster(attempt), policy: () => anything },
      };
      const info = {
        attempt: number,
        taskQueue: 'q',
        workflowExecution: { workflowId: actor.id, runId: actor.id },
      };
      const running = context.run({ info, cancellationSignal: new AbortController().signal }, () =>
        activities[name](deps, input),
      );
      const settled = running.then(
        (result: object) => ({ result }),
        (error: unknown) => ({ error }),
      );
      const { result, error }: any = await Promise.race([settled, struck]);
      if (!error) return result;
      if (!error.retryable) throw error;
    }
  }

  async function play(actor: Actor): Promise<string> {
    await clock.sleep(
      actors.slice(0, actor.position + 1).reduce((sum, { after }) => sum + after, actor.renders),
    );
    const bundle = await artifacts.put('bundle', bundleOf(actor));
    let summary: any;
    for (let held = false; !held;) {
      if (actor.operation === 'destroy' && !summary && !network.server.get(HEAD)) return 'not found';
      if (actor.operation === 'destroy') destroying.set(actor, Infinity);
      const previous = summary?.plan;
      summary = await call(actor, 'makePlan', { bundle, options, previous, startedAt: actor.position });
      if (summary.overtakenBy) return 'superseded';
      if (summary.verdict === 'blocked') throw new Error(JSON.stringify(summary.findings));
      if (!previous) await clock.sleep(actor.awaitsApproval);
      let { state } = await call(actor, 'acquireLease', { plan: summary.plan });
      if (state === 'queued') ({ state } = await call(actor, 'awaitLease', { plan: summary.plan }));
      if (state === 'superseded') return state;
      held = state === 'held';
    }
    if (summary.verdict === 'unchanged') return 'unchanged';
    const ending = {
      plan: summary.plan,
      outcome: 'succeeded',
      receipts: [] as object[],
      unanswered: [] as number[],
    };
    for (const [step, { kind }] of summary.steps.entries()) {
      const commits =
        kind === 'wait' && step === summary.steps.length - 1 ? structuredClone(ending) : undefined;
      const result = await call(actor, STEPS[kind], { plan: summary.plan, step, commits }).catch((error) => {
        if (error.type !== 'Fenced' && error.type !== 'Cancelled') throw error;
        return { unanswered: true, outcome: error.type === 'Fenced' ? 'superseded' : 'cancelled' };
      });
      if (result.committed) return result.committed.outcome;
      if (result.unanswered) ending.unanswered.push(step);
      if (result.receipt) ending.receipts.push(result.receipt);
      ending.outcome = result.outcome ?? (result.counts.failures > 0 ? 'failed' : 'succeeded');
      if (ending.outcome !== 'succeeded') break;
    }
    return (await call(actor, 'commitRevision', ending)).outcome;
  }

  const { invariants } = network;
  for (const actor of actors) {
    const ended = play(actor).finally(() => destroying.has(actor) && destroying.set(actor, clock.now()));
    void ended.then(
      (outcome) => (actor.outcome = outcome),
      (error) => {
        actor.outcome = error.type ?? 'error';
        if (error.type !== 'Fenced' && error.type !== 'Terminated')
          invariants.broken.push(`error: ${error.stack}`);
      },
    );
  }
  await clock.run(300 * LEASE_MS);
  invariants.atRest(actors);
  const holder = actors.find(({ id }) => id === headIn(network.server.get(HEAD))?.lease?.id);
  const hung = actors.find(({ outcome }) => !outcome);
  if (hung) invariants.broken.push(`progress: ${hung.id} has not ended`);
  if (holder?.outcome === 'succeeded') invariants.broken.push(`progress: ${holder.id} has kept the lease`);
  return { invariants, actors };
}

function withResolvers<T>() {
  let resolve!: (value: T) => void;
  return { promise: new Promise<T>((given) => (resolve = given)), resolve };
}
