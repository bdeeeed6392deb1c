import { messageOf } from '../../model/failure.js';
import { containerStatuses } from '../../model/health/pod-trouble.js';
import { byOwner, currentPods } from '../../model/health/revision.js';
import type { KubeObject } from '../../model/kubernetes/object.js';
import { isJob } from '../../model/plan/hooks.js';
import { unlessForbidden } from '../kubernetes/api-error.js';
import type { Cluster } from '../kubernetes/cluster.js';
import { secretMask, wholeLines } from '../wait/diagnose.js';
import { podQueries } from '../wait/trouble-watch.js';

const LOG = { tailLines: 1000, limitBytes: 256 * 1024 };

/** The logs of a Pod, or of a Job's last pod, without the Secrets that it reads. Several containers get headings. */
export async function logsOf(
  cluster: Cluster,
  test: KubeObject,
  signal: AbortSignal,
): Promise<string | undefined> {
  const pod = isJob(test) ? await lastPodOf(cluster, test, signal) : test;
  const mask = pod && (await secretMask(cluster, pod, { signal }));
  if (!pod || !mask) return undefined;
  const containers = containerStatuses(pod).filter(({ state }) => !state?.waiting);
  const logs = await Promise.all(
    containers.map(async ({ name: container }) => {
      const log = await cluster.logs(pod, { ...LOG, container, signal }).then(
        (text) => wholeLines(text, LOG.limitBytes),
        (error: unknown) => `(the log cannot be read: ${messageOf(error)})`,
      );
      return containers.length > 1 ? `==> ${container} <==\n${log}` : log;
    }),
  );
  return mask(logs.join('\n')) || undefined;
}

async function lastPodOf(
  cluster: Cluster,
  job: KubeObject,
  signal: AbortSignal,
): Promise<KubeObject | undefined> {
  const lists = await Promise.all(
    podQueries([job]).map(
      async (query) => (await cluster.list(query, { signal }).catch(unlessForbidden)) ?? [],
    ),
  );
  const age = ({ metadata }: KubeObject): string => metadata.creationTimestamp ?? '';
  return currentPods(job, byOwner(lists.flat()))
    .toSorted((a, b) => age(a).localeCompare(age(b)))
    .at(-1);
}
