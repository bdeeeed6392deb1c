import type { Cluster } from '../../activities/kubernetes/cluster.js';
import { connect } from '../../activities/kubernetes/connect.js';
import type { Windlass } from '../../client/index.js';
import { type Sandbox, startSandbox } from '../../sandbox/start.js';
import { configMap, deployment, namespace } from '../support/objects.js';
import { type Proxy, startProxy } from '../support/proxy.js';
import { scratchFolder } from '../support/sandbox.js';
import { clientFor } from '../support/windlass.js';
import { type TestWorker, startTestWorker } from '../support/worker.js';
import { Tally } from './dice.js';
import { Witness } from './witness.js';

/** How long anything may take, with faults in its way, before it counts as stuck. */
export const PATIENCE_MS = 240_000;
/** Shorter than a freeze, so that a frozen worker wakes without its lease. */
const LEASE = '8s';

export const POOL = 'pool';
export const KEYSPACES = 'keyspaces';

/** A place for one worker, with the proxy through which it alone reaches the cluster. */
export interface Post {
  proxy: Proxy;
  worker: TestWorker;
  replaceWorker(): Promise<void>;
  /** Settles once the worker is neither frozen nor being replaced. */
  recovered: Promise<unknown>;
}

export interface World {
  sandbox: Sandbox;
  /** Goes round the proxies, and waits out a restart of the API server. */
  cluster: Cluster;
  client: Windlass;
  posts: Post[];
  witness: Witness;
  outcomes: Tally;
}

function workerConfig(): Record<string, unknown> {
  const template = [
    configMap('${tenant.name}', { keyspace: '${tenant.keyspace.id}' }),
    deployment('${tenant.name}', { replicas: '${tenant.replicas}', behavior: 'slow:300ms' }),
  ];
  const files = { 'template/tenant.json': template.map((object) => JSON.stringify(object)).join('\n---\n') };
  const tenants = {
    folder: scratchFolder(files),
    keyspaces: { plain: KEYSPACES, encrypted: `${KEYSPACES}-encrypted` },
    pools: [{ name: POOL, namespace: POOL, version: '1', template: './template' }],
    retry: { initial: '1s', maximum: '4s' },
    quietPeriod: '100ms',
    historyEvents: 200,
  };
  return { lease: LEASE, tenants };
}

async function startPost(shared: {
  taskQueue: string;
  home: string;
  config: Record<string, unknown>;
}): Promise<Post> {
  const proxy = await startProxy();
  const start = () => startTestWorker({ ...shared, env: { KUBECONFIG: proxy.kubeconfig } });
  const post: Post = {
    proxy,
    worker: await start(),
    replaceWorker: async () => void (post.worker = await start()),
    recovered: Promise.resolve(),
  };
  return post;
}

/** A sandbox of its own in `home`, with two workers on one task queue. Pushes what ends them onto `stops`. */
export async function startWorld(home: string, stops: (() => Promise<unknown>)[]): Promise<World> {
  Object.assign(process.env, { WINDLASS_TEST_SANDBOX: home, WINDLASS_TEST_SCRATCH: home });
  const sandbox = await startSandbox({ home, clusters: 1 });
  stops.push(sandbox.stop);
  const cluster = await connect({ kubeconfig: sandbox.kubeconfig, tuning: { retryMs: PATIENCE_MS } });
  for (const name of [POOL, KEYSPACES, `${KEYSPACES}-encrypted`]) await cluster.create(namespace(name));
  await cluster.create(configMap('windlass-pool', { maxReplicas: '5' }, { namespace: POOL }));

  const shared = { taskQueue: 'faults', home, config: workerConfig() };
  const posts: Post[] = [];
  while (posts.length < 2) {
    const post = await startPost(shared);
    posts.push(post);
    stops.push(() => post.recovered.finally(() => post.worker.kill()));
  }
  const client = await clientFor(posts[0]!.worker);
  return { sandbox, cluster, client, posts, witness: new Witness(cluster), outcomes: new Tally() };
}
