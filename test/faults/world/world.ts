import { appendFileSync } from 'node:fs';
import { join } from 'node:path';
import { inspect } from 'node:util';
import pLimit, { type LimitFunction } from 'p-limit';
import type { Cluster } from '../../../activities/kubernetes/cluster.js';
import { connect } from '../../../activities/kubernetes/connect.js';
import type { Backend } from '../../../client/backend.js';
import type { Windlass } from '../../../client/index.js';
import { followerCrd } from '../../../model/follow/resource.js';
import { registryCrd } from '../../../model/registry/resource.js';
import { tenantCrd } from '../../../model/tenant/status.js';
import { type Sandbox, startSandbox } from '../../../sandbox/start.js';
import { AWS_KEYS } from '../../events/feeds.js';
import { tlsFile } from '../../events/servers/brokers.js';
import { scratchFolder } from '../../support/sandbox.js';
import { linkFor } from '../../support/windlass.js';
import { buildOf, RELEASES } from '../../upgrade/builds.js';
import { Witness } from '../checks/witness.js';
import { Tally } from '../tally.js';
import { Laptop } from './laptop.js';
import { setUpPools } from './pools.js';
import { Server } from './server.js';
import { type Sources, startSources } from './sources.js';
import { Store } from './store.js';
import { type Post, startPost, startProxies } from './workers.js';

/** How long anything may take, with faults in its way, before it counts as stuck. */
export const PATIENCE_MS = 600_000;
export const TASK_QUEUE = 'faults';
/** Shorter than a freeze, so that a frozen worker wakes without its lease. */
const LEASE = '8s';

export interface World {
  home: string;
  /** Holds the pools' templates. */
  templates: string;
  sandbox: Sandbox;
  /** These go round the proxies, and wait out a restart of the API server. */
  clusters: [main: Cluster, second: Cluster];
  /** That of the last release, until the workers have been upgraded. */
  client: Windlass;
  temporal: Backend['temporal'];
  posts: Post[];
  store: Store;
  server: Server;
  laptop: Laptop;
  sources: Sources;
  /** Keeps a restart of an API server apart from a run of Helm, which would not survive it. */
  apiServerTurn: LimitFunction;
  witness: Witness;
  /** Settles once no request of a dead worker is still on its way. */
  stalled?: Promise<void>;
  /** How often each has lost all its data. */
  losses: { temporal: number; store: number };
  outcomes: Tally;
  /** Keeps what a user was shown, to be searched for secrets. */
  shown(output: unknown): void;
  /** Has `stop` called when the suite ends, in reverse order. */
  defer(stop: () => unknown): void;
}

/** A sandbox of its own in `home`, with two workers of the last release on one task queue. */
export async function startWorld(home: string, defer: World['defer']): Promise<World> {
  Object.assign(process.env, { WINDLASS_TEST_SANDBOX: home, WINDLASS_TEST_SCRATCH: home });
  // Without credentials, the AWS SDK would ask the machine's metadata service for some.
  Object.assign(process.env, AWS_KEYS, {
    AWS_EC2_METADATA_DISABLED: 'true',
    AWS_SDK_JS_NODE_VERSION_SUPPORT_WARNING_DISABLED: 'true',
  });
  const release = await buildOf(RELEASES.at(-1)!.commit);
  const sandbox = await startSandbox({ home, clusters: 2 });
  defer(sandbox.stop);
  const open = (context: string) =>
    connect({ kubeconfig: sandbox.kubeconfig, context, tuning: { retryMs: PATIENCE_MS } });
  const clusters: World['clusters'] = [await open(sandbox.contexts[0]), await open(sandbox.contexts[1])];
  const sources = await startSources(defer);
  for (const crd of [tenantCrd(), followerCrd(), registryCrd()]) await clusters[0].apply(crd);

  const [store, templates] = [new Store(home), scratchFolder()];
  const tenants = await setUpPools(clusters[0], templates);
  const { retry, quietPeriod, historyEvents } = tenants;
  const loop = { retry, quietPeriod, historyEvents };
  const earlier = { lease: LEASE, tenants, registries: { image: 'localhost/registry:1', ...loop } };
  const config = {
    ...earlier,
    tenants: { ...tenants, ...sources.settings },
    followers: { ...loop, resources: {} },
    render: { gitRemotes: ['git://127.0.0.1:*/*'] },
  };
  const posts: Post[] = [];
  for (const level of ['info', 'debug']) {
    const env = { WINDLASS_LOG: level, GRPC_DEFAULT_SSL_ROOTS_FILE_PATH: tlsFile('ca.crt') };
    const options = { taskQueue: TASK_QUEUE, home, config, env, args: ['--watch'] };
    const post = await startPost(options, { cli: release.cli, config: earlier, args: [] });
    posts.push(post);
    defer(() => post.recovered.finally(() => post.worker.kill()));
  }

  const { worker } = posts[0];
  const [server, laptop] = [new Server(worker), new Laptop(await startProxies())];
  defer(() => Promise.all([server.kill(), laptop.stop()]));
  await server.start();
  return {
    ...{ home, templates, sandbox, clusters, posts, store, server, laptop, sources, defer },
    apiServerTurn: pLimit(1),
    client: await release.connect({ env: { ...worker.env, WINDLASS_CONNECT_TIMEOUT: '60s' } }),
    temporal: (await linkFor(worker)).temporal,
    witness: new Witness(clusters),
    losses: { temporal: 0, store: 0 },
    outcomes: new Tally(),
    shown: (output) =>
      appendFileSync(
        join(home, 'output.log'),
        `${inspect(output, { depth: null, maxStringLength: null })}\n`,
      ),
  };
}
