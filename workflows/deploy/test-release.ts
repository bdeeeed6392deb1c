import type { TestResult } from '../../model/release/tests.js';
import { testRequest } from '../../model/run/request.js';
import { validated } from '../boundary.js';
import { activities } from '../profiles.js';
import { findClusters, inEach } from './load-revision.js';

/** Runs a release's test hooks in each cluster that has it. A test that fails is a result, and no error. */
export async function testRelease(input: unknown): Promise<TestResult> {
  const request = validated(testRequest, input);
  const { name, namespace, targets, timeout, caller } = request;
  const release = { name, namespace };
  const clusters = await inEach(release, await findClusters(request), async ({ cluster, taskQueue }) => {
    // Unlike the tests, this gives up soon on a cluster that cannot be reached.
    const find = activities('read', `Find the release in ${cluster}`, { taskQueue, quick: true });
    if (!(await find.readHistory({ release, cluster }))) return undefined;
    return activities('wait', `Run the tests in ${cluster}`, { taskQueue }).runTests({
      release,
      cluster,
      targets,
      timeout,
      caller,
    });
  });
  return { release, passed: clusters.every(({ passed }) => passed), clusters };
}
