import { invalidInput, WindlassError } from '../../model/failure.js';
import type { FollowerView } from '../../model/follow/resource.js';
import { listed } from '../../model/text/words.js';

export interface FollowerFlags {
  name?: string;
  namespace?: string;
  context?: string;
}

/** The one follower that the words describe. In a project's folder and without --name, only that project's count. */
export async function findFollower(
  all: FollowerView[],
  environment: string | undefined,
  flags: FollowerFlags,
): Promise<FollowerView> {
  const project =
    flags.name === undefined
      ? await (await import('../../client/pack/locate.js')).projectNameNear()
      : undefined;
  const fits = (wanted: string | undefined, given: string | undefined): boolean =>
    (wanted ?? given) === given;
  const [only, ...others] = all.filter(
    ({ name, namespace, cluster, spec }) =>
      fits(environment, spec?.environment) &&
      fits(flags.name ?? project, name) &&
      fits(flags.namespace, namespace) &&
      fits(flags.context, cluster),
  );
  if (!only) {
    const wanted = [flags.name ?? project, environment, flags.namespace, flags.context]
      .filter(Boolean)
      .join(' in ');
    const fix = 'see `windlass follow list`, and name one with --name';
    throw new WindlassError('NotFound', `there is no follower${wanted && ` of ${wanted}`}\n  fix: ${fix}`);
  }
  if (others.length === 0) return only;
  const choices = [only, ...others].map(
    ({ name, namespace, cluster }) => `--name ${name} -n ${namespace} --context ${cluster}`,
  );
  throw invalidInput({
    place: 'follow',
    cause: 'several followers fit',
    fix: `add one of: ${listed(choices)}`,
  });
}
