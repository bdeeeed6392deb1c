import { readFileSync } from 'node:fs';
import pLimit from 'p-limit';
import { refTo } from '../../model/kubernetes/object.js';
import { SameObjects } from '../same-objects.js';
import type { Scenario, Timings } from '../scenario.js';
import { helm, TUNED_HELM, WINDLASS } from '../tools.js';
import { app, workloadOf } from '../workload.js';

const DEPTH = 3;
const HELMS_AT_ONCE = 8;

/** Each release needs one of the level before. Helm goes level by level, as helmfile has it do. */
export const stack: Scenario = {
  rounds: 3,
  async run(testbed, { rounds, scaled }) {
    const levels = Array.from({ length: DEPTH }, (_, level) =>
      Array.from({ length: scaled(10) }, (_, index) => {
        const name = `app-${level}-${index}`;
        const secret = { ...refTo('v1', 'Secret', name), data: { token: btoa(`token of ${name}`) } };
        const needs = level > 0 ? [`app-${level - 1}-${index}`] : [];
        return { name, needs, workload: workloadOf(testbed, [...app(name), secret]) };
      }),
    );
    const all = levels.flat();
    const releases = all.map(({ name, needs }) => ({
      name,
      needs,
      sources: [{ manifests: [`${name}.yaml`] }],
    }));
    const project = testbed.folder({
      ...Object.fromEntries(
        all.map(({ name, workload }) => [`${name}.yaml`, readFileSync(workload.file, 'utf8')]),
      ),
      'windlass.yaml': JSON.stringify({ version: 1, name: 'bench', releases }),
    });
    const peer = await helm();
    const deploys: Record<string, (namespace: string) => Promise<unknown>> = {
      [WINDLASS.name]: (namespace) =>
        testbed.run(['windlass', 'deploy', '--project', project, '-n', namespace]),
      async [peer.name](namespace) {
        for (const level of levels)
          await pLimit(HELMS_AT_ONCE).map(level, ({ name, workload }) =>
            testbed.run(peer.deploy(workload, namespace, name)),
          );
      },
    };

    const same = new SameObjects(
      testbed.cluster,
      all.flatMap(({ workload }) => workload.objects),
    );
    const [install, unchanged]: [Timings, Timings] = [{}, {}];
    for (let round = 0; round < rounds; round++) {
      const tools = Object.entries(deploys);
      for (const [tool, deploy] of round % 2 ? tools.reverse() : tools) {
        const namespace = await testbed.namespace();
        for (const timings of [install, unchanged])
          (timings[tool] ??= []).push(await testbed.measure(() => deploy(namespace)));
        await same.check(tool, namespace);
      }
    }
    const title = `stack of ${all.length} releases, ${DEPTH} deep`;
    return [
      { name: 'stack', title: `A ${title}`, timings: install, target: { against: TUNED_HELM, most: 0.5 } },
      {
        name: 'stack-no-change',
        title: `No change to a ${title}`,
        timings: unchanged,
        target: { against: TUNED_HELM, most: 0.2 },
      },
    ];
  },
};
