// The requests of a follower's runs, and what a render checks of them.
import { WindlassError } from '../failure.js';
import { type Release, releaseKey } from '../release/release.js';
import type { DeployInput, Stage } from '../run/request.js';
import type { Mandate } from './mandate.js';
import type { FollowerSpec } from './resource.js';

/** Pinned to the commit, whatever the ref points to by the time that the run fetches. */
export function deployOf(spec: FollowerSpec, commit: string, follower?: Mandate): DeployInput {
  const { git, environment, name, cluster, namespace = follower?.confinedTo } = spec;
  return { source: { git: { ...git, ref: commit } }, environment, name, namespace, cluster, follower };
}

/** Before a render reads anything from a cluster. The plan then holds each object to the same bounds. */
export function checkConfined(
  follower: Mandate | undefined,
  releases: readonly Release[],
  stages: readonly Stage[],
): void {
  if (follower?.confinedTo === undefined) return;
  const release = releases.find(({ namespace }) => namespace !== follower.confinedTo);
  const cluster = stages.flatMap(({ clusters }) => clusters).find((name) => name !== follower.cluster);
  const beyond = release ? `release ${releaseKey(release)}` : cluster && `cluster ${cluster}`;
  if (!beyond) return;
  throw new WindlassError(
    'PolicyDenied',
    `${beyond} is beyond a GitFollower of namespace ${follower.confinedTo} in ${follower.cluster}` +
      "\n  fix: keep to that namespace, or put the resource in one of the worker's followers.resources.trustedNamespaces",
  );
}
