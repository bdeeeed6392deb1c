import pLimit from 'p-limit';
import { refTo } from '../../model/kubernetes/object.js';
import { connect } from '../../client/index.js';
import { sampled, type Scenario } from '../scenario.js';
import { SameObjects } from '../same-objects.js';
import { type DeployTool, helm, TUNED_HELM, WINDLASS } from '../tools.js';
import { app, workloadOf } from '../workload.js';

const HELMS_AT_ONCE = 8;

type Deploy = (...what: Parameters<DeployTool['deploy']>) => Promise<unknown>;

export const releases: Scenario = {
  rounds: 3,
  crowds: true,
  async run(testbed, { rounds, scaled }) {
    const all = Array.from({ length: scaled(100) }, (_, index) => {
      const name = `app-${index}`;
      const secret = { ...refTo('v1', 'Secret', name), data: { token: btoa(`token of ${name}`) } };
      return { name, workload: workloadOf(testbed, [...app(name), secret]) };
    });
    const objects = all.flatMap(({ workload }) => workload.objects);
    const same = new SameObjects(testbed.cluster, objects);
    const deployAll = async (tool: string, atOnce: number, deploy: Deploy) => {
      const namespace = await testbed.namespace();
      const sample = await testbed.measure(() =>
        pLimit(atOnce).map(all, ({ name, workload }) => deploy(workload, namespace, name)),
      );
      await same.check(tool, namespace);
      return sample;
    };
    const peer = await helm();
    const client = await connect({ env: testbed.env });
    const byClient: Deploy = async ({ file }, namespace, name) => {
      const run = await client.deploy({ name, namespace, paths: [file] });
      const { outcome, message } = await run.result();
      if (outcome !== 'succeeded') throw new Error(`${name} ${outcome}: ${message}`);
    };
    const timings = await sampled(rounds, {
      [WINDLASS.name]: () => deployAll(WINDLASS.name, Infinity, byClient),
      [peer.name]: () => deployAll(peer.name, HELMS_AT_ONCE, (...what) => testbed.run(peer.deploy(...what))),
    }).finally(client.close);
    const title = `${all.length} releases of 4 objects`;
    return [{ name: 'releases', title, timings, target: { against: TUNED_HELM, most: 0.35 } }];
  },
};
