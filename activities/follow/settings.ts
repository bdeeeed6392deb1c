import type { ControllerSettings } from '../../model/controller/settings.js';
import type { Incarnation } from '../../model/controller/kind.js';
import { WindlassError } from '../../model/failure.js';
import { FOLLOWER } from '../../model/follow/resource.js';
import { type FollowerSettings, followerSettings } from '../../model/follow/settings.js';
import { at } from '../../model/kubernetes/object.js';
import { liveResource } from '../controller/write-back.js';
import type { Dependencies } from '../dependencies.js';

const DEFAULTS = followerSettings.parse({});

export const settingsOf = ({ config }: Dependencies): FollowerSettings => config.followers ?? DEFAULTS;

/** What a follower's workflow needs of the worker's configuration. It names no file and no address. */
export interface FollowerTraits extends ControllerSettings {
  shortestInterval: string;
  reports: { commitStatus: boolean; slack: boolean };
}

export function readFollowerSettings(deps: Dependencies, { cluster }: { cluster: string }): FollowerTraits {
  const { retry, quietPeriod, historyEvents, shortestInterval, commitStatus, slack } = settingsOf(deps);
  const reports = { commitStatus: commitStatus.length > 0, slack: slack !== undefined };
  return { cluster, retry, quietPeriod, historyEvents, shortestInterval, reports };
}

/** What a resource may do, by the worker's configuration as it is now. Undefined if the resource is gone. */
export async function readFollowerResource(
  deps: Dependencies,
  { cluster, resource }: { cluster: string; resource: Incarnation },
): Promise<{ createdAt: number; confinedTo?: string } | undefined> {
  const { resources } = settingsOf(deps);
  const { namespace } = resource;
  const isServed =
    resources &&
    deps.clusters.route(resources.cluster).cluster === cluster &&
    (resources.namespaces?.includes(namespace) ?? true);
  if (!isServed)
    throw new WindlassError(
      'PolicyDenied',
      `the worker serves no GitFollower in namespace ${namespace} of ${cluster}: see followers.resources in its configuration`,
    );
  const live = await liveResource(await deps.clusters.open(cluster), FOLLOWER, resource);
  if (!live || live.metadata.deletionTimestamp) return undefined;
  return {
    createdAt: Date.parse(at<string>(live, 'metadata', 'creationTimestamp') ?? ''),
    confinedTo: resources.trustedNamespaces.includes(namespace) ? undefined : namespace,
  };
}
