import type { Backend } from '../client/backend.js';
import { describeRun } from '../client/status.js';
import { PRIVATE_QUEUES } from '../model/embedded/binding.js';
import { invalidInput } from '../model/failure.js';
import { EMBEDDED_VERIFY_SETTINGS } from '../model/gates/endpoints.js';
import { EMBEDDED_RENDER_SETTINGS } from '../model/render/settings.js';
import { quoted } from '../model/run/messages.js';
import { shellWord } from '../model/text/shell.js';
import type { RunningWorker, WorkerOptions } from '../worker/worker.js';
import { EmbeddedServer } from './server.js';

/** What a command needs when it runs embedded. By default, a worker that may write. */
export interface Need {
  /** It writes nothing, so it resumes no run and leaves none behind. */
  readOnly?: boolean;
  /** False if Temporal alone will do, at least at first. */
  worker?: false;
  /** It leaves a run behind, which only `windlass dev` can serve. */
  detach?: boolean;
}

/** The Temporal server and the worker of one command. */
export interface Embedded {
  backend: Backend;
  /** The kubeconfig's, as the command began. */
  currentContext?: string;
  /** True while `windlass dev` keeps both up beyond this command. */
  lasting: boolean;
  /** Rejects if the worker breaks down. */
  failed: Promise<never>;
  /** Starts the worker for the runs that this command starts, unless `windlass dev` serves them. */
  serve(): Promise<void>;
  /** Whether the runs of this task queue were started with the command's kubeconfig. */
  canResume(taskQueue: string): boolean;
  /** Sets this run going, if it is open, and no other. */
  resume(id: string): Promise<void>;
  /** Ends what a read-only command leaves unfinished, which is of no use to anyone. */
  abandon(): Promise<void>;
  stop(): Promise<void>;
}

const ignore = (): undefined => undefined;

async function currentContext(): Promise<string | undefined> {
  const { readKubeconfig } = await import('../activities/kubernetes/kubeconfig.js');
  return (await readKubeconfig()).currentContext;
}

function needsDev(): Error {
  const cause = 'embedded, nothing outlives the command, so the run would stop at once';
  return invalidInput({
    place: '--detach',
    cause,
    fix: 'keep `windlass dev` running, or set TEMPORAL_ADDRESS',
  });
}

export async function startEmbedded(need: Need, terminal?: WorkerOptions['terminal']): Promise<Embedded> {
  const server = new EmbeddedServer();
  const expectsDev = server.findDev() !== undefined;
  if (need.detach && !expectsDev) throw needsDev();
  const context = need.worker === false ? undefined : await currentContext();

  // Loading the worker keeps this process busy, so the server is set off first.
  await import('./temporal/join.js');
  const joining = server.join({ ports: [] });
  const loading = need.worker === false || expectsDev ? undefined : loadWorker();
  void loading?.catch(ignore);
  const { address, leave, backend, privateRuns, dev } = await joining;
  if (need.detach && !dev) throw await leave().then(needsDev);

  let worker: Promise<RunningWorker> | undefined;
  let fail: (error: unknown) => void;
  async function serve(taskQueue: string, id?: string): Promise<void> {
    server.marks.add({ pid: dev?.pid ?? process.pid, address, taskQueue, id });
    if (dev) return;
    worker ??= (loading ?? loadWorker()).then((start) =>
      start({ address, taskQueue, privateRuns, terminal }),
    );
    (await worker).failed.catch(fail);
    await (await worker).poll(taskQueue);
  }

  return {
    backend,
    currentContext: context,
    lasting: dev !== undefined,
    failed: new Promise((_, reject) => (fail = reject)),
    serve: async () => (dev ? undefined : serve(backend.taskQueue)),
    canResume: privateRuns.covers,
    async resume(id) {
      const { status, taskQueue } = await describeRun(backend, id);
      if (status.name !== 'RUNNING' || !taskQueue.startsWith(PRIVATE_QUEUES)) return;
      const paused = privateRuns.isPaused({ id, taskQueue });
      if (paused && !privateRuns.covers(taskQueue)) {
        const fix = 'set KUBECONFIG as it was then';
        throw invalidInput({ place: id, cause: 'it was started with another kubeconfig', fix });
      }
      if (paused && need.readOnly) {
        const fix = `choose another id, or run \`windlass resume ${shellWord(id)}\``;
        throw invalidInput({ place: id, cause: 'it is the id of a paused run', fix });
      }
      // A run that another command serves is served here too, since that one may end first.
      if (privateRuns.covers(taskQueue) && !need.readOnly) await serve(taskQueue, id);
    },
    async abandon() {
      if (!need.readOnly || dev) return;
      const { workflow } = backend.temporal;
      const query = `TaskQueue = ${quoted(backend.taskQueue)} AND ExecutionStatus = 'Running'`;
      for await (const { workflowId, runId } of workflow.list({ query })) {
        await workflow.getHandle(workflowId, runId).terminate('Interrupted').catch(ignore);
      }
    },
    async stop() {
      await worker?.then((running) => running.stop()).catch(ignore);
      server.marks.removeOwn();
      await leave();
    },
  };
}

export type StartWorker = (
  options: Required<Pick<WorkerOptions, 'address' | 'taskQueue' | 'privateRuns'>> &
    Pick<WorkerOptions, 'watch' | 'terminal'> & { pageUrl?: string },
) => Promise<RunningWorker>;

/** Loads the worker, which takes about as long as Temporal takes to start. Returns the step that starts it. */
export async function loadWorker(configFile?: string): Promise<StartWorker> {
  const [{ startWorker }, { loadConfig }, { findTool }] = await Promise.all([
    import('../worker/worker.js'),
    import('../worker/config.js'),
    import('./tools/find.js'),
  ]);
  const loaded = await loadConfig(configFile);
  const config =
    configFile === undefined
      ? { ...loaded, render: EMBEDDED_RENDER_SETTINGS, verify: EMBEDDED_VERIFY_SETTINGS }
      : loaded;
  return ({ pageUrl = config.pageUrl, ...options }) =>
    startWorker({ ...options, config: { ...config, pageUrl }, findTool });
}
