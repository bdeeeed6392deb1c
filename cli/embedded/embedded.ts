import { type Link, homeFolder } from '../../client/link.js';
import { listRuns } from '../../client/list.js';
import type { ConnectOptions } from '../../client/settings.js';
import { newId } from '../../client/start.js';
import { invalidInput } from '../../model/failure.js';
import { quoted } from '../../model/search-attributes.js';
import type { RunningWorker } from '../../worker/worker.js';
import { note } from '../terminal/output.js';
import { isDevRunning } from './dev-mark.js';
import { embeddedQueue } from './queue.js';
import { loadWorker } from './worker.js';

/** What a command needs when it runs embedded. By default, a worker that may write. */
export interface Need {
  /** It writes nothing. Its worker polls a queue of its own, so no paused run goes on by surprise. */
  readOnly?: boolean;
  /** False if Temporal alone will do, at least at first. */
  worker?: false;
  /** It leaves a run behind, which only `windlass dev` can serve. */
  detach?: boolean;
}

/** The Temporal server and the worker of one command. */
export interface Embedded {
  connectOptions: ConnectOptions;
  /** The kubeconfig's, as the command began. */
  currentContext?: string;
  /** True while `windlass dev` keeps both up beyond this command. */
  lasting: boolean;
  /** Rejects if the worker breaks down. */
  failed: Promise<never>;
  /** Starts the worker, unless one serves already. Names the paused runs that this sets going, beyond those expected. */
  serve(link: Link, ...expected: string[]): Promise<void>;
  /** Ends what a read-only command leaves unfinished. Nothing would ever poll its queue again. */
  abandon(link: Link): Promise<void>;
  stop(): Promise<void>;
}

const ignore = (): undefined => undefined;

async function currentContext(): Promise<string | undefined> {
  const { readKubeconfig } = await import('../../activities/kubernetes/kubeconfig.js');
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

export async function startEmbedded(need: Need): Promise<Embedded> {
  const home = homeFolder();
  const ownQueue = embeddedQueue();
  const expectsDev = isDevRunning({ home, taskQueue: ownQueue });
  if (need.detach && !expectsDev) throw needsDev();
  const context = need.worker === false ? undefined : await currentContext();

  const { joinTemporal } = await import('../../sandbox/temporal.js');
  const joining = joinTemporal({ home });
  let loading = need.worker === false || expectsDev ? undefined : loadWorker();
  void loading?.catch(ignore);
  const { address, leave } = await joining;

  const lasting = isDevRunning({ home, taskQueue: ownQueue, address });
  if (need.detach && !lasting) throw await leave().then(needsDev);
  const taskQueue = need.readOnly && !lasting ? newId(ownQueue, 'read') : ownQueue;
  // What is configured for a Temporal elsewhere, such as an API key, is not meant for this one.
  const env = Object.fromEntries(
    Object.entries(process.env).filter(([name]) => !name.startsWith('TEMPORAL_')),
  );

  let worker: Promise<RunningWorker> | undefined;
  let fail: (error: unknown) => void;
  return {
    connectOptions: { env, address, namespace: 'default', taskQueue },
    currentContext: context,
    lasting,
    failed: new Promise((_, reject) => (fail = reject)),
    async serve(link, ...expected) {
      if (lasting || worker) return;
      const open = need.readOnly ? [] : await listRuns(link, { open: true, taskQueue });
      for (const { id } of open) {
        if (!expected.includes(id)) note(`The unfinished run ${id} goes on too, while this command lasts.`);
      }
      worker = (loading ??= loadWorker()).then((start) => start({ address, taskQueue }));
      (await worker).failed.catch(fail);
    },
    async abandon({ temporal }) {
      if (taskQueue === ownQueue) return;
      const query = `TaskQueue = ${quoted(taskQueue)} AND ExecutionStatus = 'Running'`;
      for await (const { workflowId, runId } of temporal.workflow.list({ query })) {
        await temporal.workflow.getHandle(workflowId, runId).terminate('Interrupted').catch(ignore);
      }
    },
    async stop() {
      await worker?.then((running) => running.stop()).catch(ignore);
      await leave();
    },
  };
}
