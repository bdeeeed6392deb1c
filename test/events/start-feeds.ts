import type { preparePostgres } from '../support/postgres.js';
import { mySqlFeed, postgresFeed, rocketMqFeed, sqsFeed } from './feeds.js';
import { startBrokers } from './servers/brokers.js';
import { startMySql } from './servers/mysql.js';

type Postgres = Awaited<ReturnType<typeof preparePostgres>>;
type Defer = (stop: () => Promise<unknown>) => unknown;

const { WINDLASS_TEST_JARS: jars, WINDLASS_TEST_MYSQLD: mysqld, CI } = process.env;

/** In CI they may not be missing. Elsewhere a note says what is `leftOut`. */
export function hasEventServers(leftOut: string): boolean {
  if (jars && mysqld) return true;
  const note = 'the servers are missing: run eval "$(.ci/install-event-servers)"';
  if (CI) throw new Error(note);
  console.warn(`${note}. ${leftOut}`);
  return false;
}

/** Starts every kind of source, PostgreSQL included. */
export async function startFeeds(postgres: Postgres, defer: Defer) {
  const stopLater = <T extends { stop(): Promise<unknown> }>(server: T): T => (defer(server.stop), server);
  const starting = [
    startBrokers(jars!).then(stopLater),
    startMySql(mysqld!).then(stopLater),
    postgres.start(),
  ] as const;
  await Promise.allSettled(starting);
  const [brokers, mysql] = await Promise.all(starting);
  const all = {
    sqs: await sqsFeed(brokers.sqsPort),
    rocketmq: await rocketMqFeed(brokers.rocketMqPort, brokers.remotingPort),
    mysql: await mySqlFeed(mysql.port),
    postgres: await postgresFeed(postgres.url),
  };
  for (const feed of Object.values(all)) defer(feed.close);
  return all;
}
