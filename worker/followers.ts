import { readToken, readWebhookUrl } from '../activities/follow/report.js';
import { settingsOf } from '../activities/follow/settings.js';
import { invalidInput } from '../model/failure.js';
import { clusterOnQueue, FOLLOWER } from '../model/follow/resource.js';
import type { Host, Stop } from './services.js';
import { startWatches } from './watch/host.js';
import { watchResources } from './watch/resources.js';

/** Checks the files that followers report with, and watches GitFollower resources where the configuration says so. */
export async function followers(host: Host): Promise<Stop | undefined> {
  const { deps, taskQueue } = host;
  const { commitStatus, slack, resources, ...settings } = settingsOf(deps);
  await Promise.all([
    ...commitStatus.map(({ tokenFile }) => readToken(tokenFile)),
    slack && readWebhookUrl(slack.urlFile),
  ]);
  if (!resources || !host.watch) return undefined;

  const { cluster, taskQueue: elsewhere } = deps.clusters.route(resources.cluster);
  const place = 'followers.resources';
  if (host.embedded)
    throw invalidInput({ place, cause: 'needs a lasting worker', fix: 'run `windlass worker --watch`' });
  if (elsewhere)
    throw invalidInput({
      place,
      cause: `belongs with the workers of ${cluster}, on task queue ${elsewhere}`,
    });
  const binding = {
    namespaces: resources.namespaces,
    cluster: clusterOnQueue(cluster, taskQueue),
  };
  return startWatches(host, { ...settings, cluster }, { kind: FOLLOWER, taskQueue }, (watchHost) =>
    watchResources(watchHost, binding),
  );
}
