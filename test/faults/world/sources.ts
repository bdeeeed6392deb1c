// Where tenants' events come from, and where their records are mirrored.
import { join } from 'node:path';
import { type Feed, postgresFeed } from '../../events/feeds.js';
import { hasEventServers, startFeeds } from '../../events/start-feeds.js';
import { preparePostgres } from '../../support/postgres.js';
import { scratchFolder } from '../../support/sandbox.js';
import { SECRET } from '../checks/secrets.js';
import type { World } from './world.js';

export type Sources = Awaited<ReturnType<typeof startSources>>;

export async function startSources(defer: World['defer']) {
  const postgres = await preparePostgres();
  defer(postgres.remove);
  async function onlyPostgres() {
    await postgres.start();
    const feed = await postgresFeed(postgres.url);
    defer(feed.close);
    return { postgres: feed };
  }
  const feeds: Record<string, Feed> = hasEventServers('SQS, RocketMQ and MySQL are left out')
    ? await startFeeds(postgres, defer)
    : await onlyPostgres();
  const urlFile = join(scratchFolder({ url: postgres.url.replace('@', `:${SECRET}@`) }), 'url');
  const timing = { lease: '5s', reorderWindow: '1m' };
  return {
    feeds,
    /** For the `tenants` of the workers' file. */
    settings: {
      events: Object.entries(feeds).map(([name, { settings }]) => ({ name, ...timing, ...settings })),
      mirror: { urlFile },
    },
    mirrored: (name: string) =>
      postgres.query(`SELECT phase, keyspace FROM windlass_tenants WHERE name = '${name}'`),
  };
}
