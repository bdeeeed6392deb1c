import { createPrivateKey } from 'node:crypto';
import { readFileSync, writeFileSync } from 'node:fs';
import { dirname, join } from 'node:path';
import { fileURLToPath } from 'node:url';
import { freePort, LOOPBACK } from '../../../embedded/process/ports.js';
import { sandbox, scratchFolder } from '../../support/sandbox.js';
import { startServer } from './process.js';
import { startRelay } from './relay.js';

export const TOPICS = { events: 'tenants', dead: 'tenants-dead' };
export const KEYS = { accessKey: 'windlass', accessSecret: 'secret-of-rocketmq' };

/** RocketMQ cannot be told to keep three of its ports to loopback, so it gets a network that has nothing else. */
const IN_OWN_NETWORK = [
  ...(['unshare', '--map-root-user', '--net'] as const),
  ...['sh', '-c', 'PATH="$PATH:/usr/sbin:/sbin" ip link set lo up && exec "$@"', 'sh'],
] as const;

const properties = (values: object): string =>
  Object.entries(values)
    .map(([key, value]) => `${key}=${value}\n`)
    .join('');

/** The sandbox's certificate, which is good for loopback, and its authority. */
export const tlsFile = (name: 'ca.crt' | 'tls.crt' | 'tls.key'): string =>
  join(dirname(sandbox().kubeconfig), name);

/** ElasticMQ, and a RocketMQ that wants keys and offers TLS. */
export async function startBrokers(jars: string) {
  const [sqs, grpc, remoting, names, broker, replication] = await Promise.all(
    Array.from({ length: 6 }, freePort),
  );
  const topic = (topicName: string) => ({
    [topicName]: { topicName, readQueueNums: 4, writeQueueNums: 4, perm: 6 },
  });
  const topicConfigTable = { ...topic(TOPICS.events), ...topic(TOPICS.dead) };
  const folder = scratchFolder({
    'store/config/topics.json': JSON.stringify({ topicConfigTable }),
    'tls.key': createPrivateKey(readFileSync(tlsFile('tls.key'))).export({ type: 'pkcs8', format: 'pem' }),
  });
  const write = (name: string, text: string) => writeFileSync(join(folder, name), text);
  const namesrvAddr = `${LOOPBACK}:${names}`;
  const auth = 'org.apache.rocketmq.auth.authentication.provider';
  write('namesrv.conf', properties({ bindAddress: LOOPBACK, listenPort: names }));
  write(
    'broker.conf',
    properties({
      ...{ namesrvAddr, brokerName: 'broker', brokerIP1: LOOPBACK, brokerIP2: LOOPBACK },
      ...{ bindAddress: LOOPBACK, listenPort: broker, haListenPort: replication },
      ...{ storePathRootDir: join(folder, 'store'), autoCreateTopicEnable: false },
      // As when a topic's first message has expired or left the page cache: a new group starts at the end.
      initPopOffsetByCheckMsgInMem: false,
      // The defaults allocate gigabytes.
      ...{ mappedFileSizeCommitLog: 2 ** 26, mappedFileSizeTimerLog: 2 ** 24, maxHashSlotNum: 1000 },
      ...{ maxIndexNum: 100_000, reviveQueueNum: 1 },
      // Each of these flushes reads 40 MB.
      timerFlushIntervalMs: 600_000,
      authenticationMetadataProvider: `${auth}.LocalAuthenticationMetadataProvider`,
      initAuthenticationUser: JSON.stringify({ username: KEYS.accessKey, password: KEYS.accessSecret }),
    }),
  );
  write(
    'proxy.json',
    JSON.stringify({
      ...{ rocketMQClusterName: 'DefaultCluster', namesrvAddr, localServeAddr: LOOPBACK },
      ...{ grpcServerPort: grpc, remotingListenPort: remoting, useEndpointPortFromRequest: true },
      ...{ tlsTestModeEnable: false, tlsCertPath: tlsFile('tls.crt'), tlsKeyPath: join(folder, 'tls.key') },
      authenticationEnabled: true,
      authenticationMetadataProvider: 'org.apache.rocketmq.proxy.auth.ProxyAuthenticationMetadataProvider',
    }),
  );
  const stop = await startServer(
    [
      ...IN_OWN_NETWORK,
      ...['java', '-XX:TieredStopAtLevel=1', '-XX:+UseSerialGC', '-Xmx1g'],
      // Threads that wake each other cost more than the work that they share.
      ...[
        '-XX:ActiveProcessorCount=1',
        '-Dpekko.actor.default-dispatcher.fork-join-executor.parallelism-max=1',
      ],
      ...[
        '-Dpekko.actor.internal-dispatcher.fork-join-executor.parallelism-max=1',
        '-XX:MaxJavaStackTraceDepth=16',
      ],
      // Pekko's logger fails on RocketMQ's bridge to SLF4J and logs that, in a loop that takes a whole core.
      '-Dpekko.loglevel=OFF',
      ...[`-Duser.home=${folder}`, `-Drocketmq.home.dir=${folder}`, `-Djava.io.tmpdir=${folder}`],
      ...['--class-path', join(jars, '*'), fileURLToPath(new URL('Servers.java', import.meta.url))],
      ...[`${sqs}`, `${grpc}`, `${remoting}`],
    ],
    folder,
    /rocketmq-proxy startup successfully/,
  );
  const outside = async (port?: number) => (await startRelay(join(folder, `${port}.sock`))).port;
  return {
    sqsPort: await outside(sqs),
    rocketMqPort: await outside(grpc),
    remotingPort: await outside(remoting),
    stop,
  };
}
