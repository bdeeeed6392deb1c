import { setTimeout as sleep } from 'node:timers/promises';
import { awaitHealth } from '../../activities/wait/await-health.js';
import { at, type KubeObject, refTo } from '../../model/kubernetes/object.js';
import { TENANT, TENANT_LABELS } from '../../model/tenant/kind.js';
import type { Scenario } from '../scenario.js';
import type { Testbed } from '../testbed.js';
import { WINDLASS } from '../tools.js';
import { configMap, deployment, objectsIn } from '../workload.js';

const IDLE_MS = 20_000;
/** The row fails when no tenant has reached Running for this long. */
const STALLED_MS = 180_000;

/** A chart of a ConfigMap and a Deployment with one pod. */
function chartIn(testbed: Testbed): string {
  const name = '{{ .Values.tenant.name }}';
  const objects = [configMap(name, '{{ .Values.tenant.keyspace.id }}'), deployment(name, 1)];
  return testbed.folder({
    'Chart.yaml': 'apiVersion: v2\nname: tenant\nversion: 1.0.0\n',
    'templates/all.yaml': objects.map((object) => JSON.stringify(object)).join('\n---\n'),
  });
}

async function untilRunning({ cluster }: Testbed, tenants: KubeObject[]): Promise<void> {
  const running = new Set<string>();
  const done = new AbortController();
  const stalled = setTimeout(() => done.abort(), STALLED_MS);
  await Promise.all(tenants.map((tenant) => cluster.create(tenant)));
  await cluster.watch(
    { apiVersion: TENANT.apiVersion, kind: TENANT.kind },
    ({ object }) => {
      if (at(object, 'status', 'phase') !== 'Running') return;
      stalled.refresh();
      if (running.add(object.metadata.name).size === tenants.length) done.abort();
    },
    done,
  );
  clearTimeout(stalled);
  if (running.size < tenants.length)
    throw new Error(`only ${running.size} of ${tenants.length} tenants reached Running`);
}

export const tenants: Scenario = {
  rounds: 1,
  crowds: true,
  async run(testbed, { scaled }) {
    const { cluster } = testbed;
    const names = Array.from({ length: scaled(2000) }, (_, index) => `tenant-${index}`);
    const [home, pool] = [await testbed.namespace(), await testbed.namespace()];
    const [plain, encrypted] = [await testbed.namespace(), await testbed.namespace()];
    const crds = objectsIn(await testbed.run(['windlass', 'crds']));
    const subjects = await Promise.all(crds.map(async (crd) => ({ ref: await cluster.apply(crd) })));
    await awaitHealth(cluster, subjects, { deadline: Infinity, graceMs: 0 });
    const labels = { [TENANT_LABELS.keyspace]: 'free' };
    const keyspace = (name: string, id: number) =>
      cluster.create({
        apiVersion: 'v1',
        kind: 'ConfigMap',
        metadata: { name, namespace: plain, labels },
        data: { id: `${id + 1}`, token: `token-${id}` },
      });
    await Promise.all(names.map(keyspace));
    const pools = [{ name: 'standard', namespace: pool, version: 'v1', template: chartIn(testbed) }];
    await testbed.startWorker({ tenants: { keyspaces: { plain, encrypted }, pools } }, ['--watch']);

    const resources = names.map((name) => ({
      ...refTo(TENANT.apiVersion, TENANT.kind, name, home),
      spec: { replicas: 1, maxReplicas: 1 },
    }));
    const creation = await testbed.measure(() => untilRunning(testbed, resources));
    const deployments = await cluster.list({ apiVersion: 'apps/v1', kind: 'Deployment', namespace: pool });
    const ready = deployments.filter((object) => at(object, 'status', 'readyReplicas') === 1).length;
    if (ready !== names.length)
      throw new Error(`all tenants are Running, but only ${ready} have a ready pod`);

    const { seconds, cpu } = await testbed.measure(() => sleep(IDLE_MS));
    const share = (used = 0) => ({ value: (100 * used) / seconds, unit: '% of a core' });
    const figures = [
      { label: 'The worker, once they are idle', ...share(cpu.worker), most: 5 },
      { label: 'Temporal, once they are idle', ...share(cpu.Temporal) },
      testbed.workerMemory(),
    ];
    const title = `${names.length} tenants, from nothing to Running`;
    return [{ name: 'tenants', title, timings: { [WINDLASS.name]: [creation] }, figures }];
  },
};
