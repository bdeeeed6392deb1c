import assert from 'node:assert/strict';
import { execa } from 'execa';
import { readInventory, readRecord } from '../../../activities/release/record.js';
import { findTool } from '../../../embedded/tools/find.js';
import { at, identity, type KubeObject, refTo } from '../../../model/kubernetes/object.js';
import { isOwnedBy } from '../../../model/plan/ownership.js';
import { configMap, deployment, job, secret } from '../../support/objects.js';
import { scratchFolder } from '../../support/sandbox.js';
import { SECRET } from '../checks/secrets.js';
import type { World } from '../world/world.js';
import type { Actor } from './actor.js';
import { drift, POD, versionsOf } from './app.js';
import type { Operation } from './operation.js';

const RELEASE = { name: 'charted', namespace: 'charted' };
const MOVES = ['import', 'repair', 'test', 'giveBack', 'import', 'forget'] as const;

const objectsAt = (version: string): KubeObject[] => [
  configMap('settings', { version }),
  secret('token', { password: `${SECRET}-${version}` }),
  deployment('api', { ...POD, image: `localhost/api:${version}` }),
];
const TEST = job('probe', { annotations: { 'helm.sh/hook': 'test' }, behavior: 'slow:300ms' });
const inRelease = ({ apiVersion, kind, metadata }: KubeObject) =>
  refTo(apiVersion, kind, metadata.name, RELEASE.namespace);
const contentOf = (object?: KubeObject) => [object?.data, object?.spec];

/** Takes a release from the real Helm, repairs it, tests it, and gives it back or forgets it. */
export class HelmActor implements Actor {
  readonly owed = [...MOVES];
  private readonly versions = versionsOf(RELEASE.name);
  private keeper: 'nobody' | 'helm' | 'windlass' = 'nobody';
  /** As Helm last wrote them. Nothing that Windlass does here may change what they hold. */
  private objects: KubeObject[] = [];
  private turn = -1;
  private runs = 0;

  constructor(private readonly world: World) {}

  act(operation: Operation): Promise<void> {
    this.turn++;
    return this.move(operation, false);
  }

  /** Each of these commands is simply given again. */
  recover(operation: Operation): Promise<void> {
    return this.move(operation, true);
  }

  async check(): Promise<void> {
    const { cluster, objects, keeper } = this;
    const live = await this.live();
    assert.deepEqual(live.map(contentOf), objects.map(contentOf), 'the objects are not as Helm wrote them');
    assert.equal(live[2].metadata.uid, objects[2].metadata.uid, 'the Deployment was replaced');
    for (const object of live)
      assert.equal(isOwnedBy(object, RELEASE), keeper === 'windlass', `${keeper} has ${identity(object)}`);

    const secrets = await cluster.list({ apiVersion: 'v1', kind: 'Secret', namespace: RELEASE.namespace });
    const records = secrets.flatMap(({ metadata }) => /helm|windlass/.exec(metadata.name) ?? []);
    assert.deepEqual([...new Set(records)], keeper === 'nobody' ? [] : [keeper], 'who has a record');
    const inventory = await readInventory(cluster, await readRecord(cluster, RELEASE));
    assert.deepEqual(
      inventory.flatMap(({ uid, hook }) => (hook ? [] : uid)).sort(),
      keeper === 'windlass' ? live.map(({ metadata }) => metadata.uid).sort() : [],
    );
  }

  private async move(operation: Operation, again: boolean): Promise<void> {
    await this[MOVES[this.turn % MOVES.length]](operation, again);
    this.owed.splice(0, this.owed.length, ...MOVES.slice(this.turn + 1));
  }

  private async import(operation: Operation, again: boolean) {
    if (!again) await this.runHelm();
    const request = this.request();
    const run = await operation.insist(() => this.world.client.importHelm(request));
    await operation.conclude('import', run, 'succeeded', again ? 'unchanged' : 'succeeded');
    this.keeper = 'windlass';
  }

  private async repair(operation: Operation, again: boolean) {
    const { cluster, world } = this;
    if (!again) {
      await drift(cluster, RELEASE.namespace);
      await operation.insist(async () => {
        world.shown(await world.client.scan({ checks: ['Drift'], namespace: RELEASE.namespace }));
        const events = await cluster.list({ apiVersion: 'v1', kind: 'Event', namespace: RELEASE.namespace });
        const isFinding = (event: KubeObject) =>
          event.reason === 'FailedConsistencyCheck' && at(event, 'involvedObject', 'name') === 'settings';
        assert.ok(events.some(isFinding), 'the scan has left no Event');
        for (const event of events.filter(isFinding)) await cluster.delete(event);
      });
      world.outcomes.add('scan: found drift');
    }
    const request = { ...this.request(), repair: true };
    const run = await operation.insist(() => world.client.rollback(request));
    await operation.conclude('drift repair', run, 'succeeded', again ? 'unchanged' : 'succeeded');
  }

  private async test(operation: Operation) {
    const before = await this.cluster.get(inRelease(TEST));
    const result = await operation.insist(() => this.world.client.test(RELEASE));
    this.world.shown(result);
    operation.checkRemembered();
    const after = await this.cluster.get(inRelease(TEST));
    assert.ok(result.passed, JSON.stringify(result));
    assert.ok(after?.metadata.uid !== before?.metadata.uid, 'a test has passed that never ran');
    this.world.outcomes.add('test: passed');
  }

  private giveBack(operation: Operation, again: boolean) {
    return this.forget(operation, again, true);
  }

  private async forget(operation: Operation, again: boolean, toHelm = false) {
    const request = { ...this.request(), toHelm };
    const status = await operation.ended(await operation.insist(() => this.world.client.forget(request)));
    const wasDone = again && status.failures.some(({ reason }) => reason === 'NotFound');
    operation.judge(toHelm ? 'forget to Helm' : 'forget', status, wasDone ? 'failed' : 'succeeded');
    this.keeper = toHelm ? 'helm' : 'nobody';
  }

  /** An upgrade, unlike `upgrade --install`, fails unless Helm was given a record that it can use. */
  private async runHelm(): Promise<void> {
    const { cluster, world, keeper } = this;
    if (keeper === 'nobody') for (const object of this.objects) await cluster.delete(inRelease(object));
    const objects = [...objectsAt(this.versions.next().value), TEST];
    const home = scratchFolder({
      'chart/Chart.yaml': 'apiVersion: v2\nname: charted\nversion: 1.0.0\n',
      'chart/templates/all.yaml': objects.map((object) => JSON.stringify(object)).join('\n---\n'),
    });
    const verb = keeper === 'helm' ? ['upgrade'] : ['install', '--create-namespace'];
    const args = [...verb, RELEASE.name, 'chart', '-n', RELEASE.namespace, '--kube-context', cluster.context];
    const env = { HOME: home, KUBECONFIG: world.sandbox.kubeconfig };
    await world.apiServerTurn(async () => execa(await findTool('helm'), args, { cwd: home, env }));
    [this.keeper, this.objects] = ['helm', await this.live()];
    assert.deepEqual(this.objects[0].data, objects[0].data);
  }

  private live(): Promise<KubeObject[]> {
    const read = async (object: KubeObject) =>
      (await this.cluster.get(inRelease(object))) ?? assert.fail(`${identity(object)} is gone`);
    return Promise.all(objectsAt('').map(read));
  }

  private request() {
    return { ...RELEASE, id: `${RELEASE.name}.run-${++this.runs}` };
  }

  private get cluster() {
    return this.world.clusters[0];
  }
}
