import { afterAll, beforeAll, describe, expect, test } from 'vitest';
import { type Proxy, type Seen, startProxy } from '../../support/proxy.js';
import { freshNamespace } from '../../support/sandbox.js';
import { awaitingApproval, finished, linkFor } from '../../support/windlass.js';
import { startTestWorker, type TestWorker } from '../../support/worker.js';
import { type HelmRelease, helmRelease, PASSWORD, succeeds } from './support.js';

let proxy: Proxy;
let guarded: TestWorker;
beforeAll(async () => {
  proxy = await startProxy();
  const policy = { approval: {}, namespaces: ['helm-*'] };
  guarded = await startTestWorker({ config: { policy }, env: { KUBECONFIG: proxy.kubeconfig } });
});
afterAll(() => Promise.all([guarded.kill(), proxy.close()]));

const writing =
  ({ namespace }: HelmRelease, path: string) =>
  (seen: Seen) =>
    seen.write && seen.path.includes(`/${namespace}/${path}`);

async function approved(starting: ReturnType<HelmRelease['startImport']>) {
  const run = await starting;
  await run.approve({ planDigest: (await awaitingApproval(run)).planDigest, by: 'ana' });
  return run;
}

describe.concurrent('the ways in and out', () => {
  test("obey the worker's policy, and put no secret in history, a report or the log", async () => {
    const outside = await helmRelease({ worker: guarded, namespace: await freshNamespace('other') });
    await expect(finished(outside.startImport())).rejects.toMatchObject({ type: 'PolicyDenied' });

    const release = await helmRelease({ worker: guarded });
    await release.helm(`install app shop --set password=${PASSWORD}`);
    const { temporal } = await linkFor(guarded);
    for (const start of [release.startImport, () => release.startForget({ toHelm: true })]) {
      const status = await succeeds(approved(start()));
      const { events } = await temporal.workflow.getHandle(status.id).fetchHistory();
      const payloads = JSON.stringify(events).match(/(?<="data":")[^"]+/g) ?? [];
      const all = [JSON.stringify(status), guarded.logs(), ...payloads.map(atob)].join();
      expect(payloads.map(atob).join()).toContain(release.namespace);
      for (const form of [PASSWORD, btoa(PASSWORD), 'H4sI']) expect(all).not.toContain(form);
    }
  });

  test("keep Helm's record if Helm adds to it in the middle of an import", async () => {
    const release = await helmRelease({ worker: guarded });
    await release.helm('install app shop');
    const held = proxy.inject('hold-reply', writing(release, 'deployments/app'), 1);
    const run = await approved(release.startImport());
    await held.hit;
    await release.helm('upgrade app shop');
    held.release();
    expect((await finished(run)).failures).toMatchObject([
      { message: expect.stringContaining('has gained revision 2') },
    ]);
    expect(await release.helmRecords()).toHaveLength(2);
    await succeeds(approved(release.startImport()));
    expect(await release.helmRecords()).toEqual([]);
    await release.expectExactInventory();
  });

  test('are completed by running them again, wherever the first run was lost', async () => {
    const worker = await startTestWorker({ config: { lease: '1s' }, env: { KUBECONFIG: proxy.kubeconfig } });
    const { temporal } = await linkFor(worker);
    const places = [
      'deployments/app',
      'secrets/sh.helm.release.v1.app.v1',
      'secrets/sh.helm.release.v1.app.v2',
    ];
    const lose = async (
      release: HelmRelease,
      place: string,
      start: () => ReturnType<HelmRelease['startImport']>,
    ) => {
      const held = proxy.inject('hold-reply', writing(release, place), 1);
      const { id } = await start();
      await held.hit;
      await temporal.workflow.getHandle(id).terminate();
      await succeeds(start());
      held.release();
    };
    const story = async (place: string) => {
      const release = await helmRelease({ worker });
      await release.helm('install app shop');
      await release.helm('upgrade app shop --set tag=2');
      await lose(release, place, release.startImport);
      expect(await release.numbered()).toEqual(['1 deploy succeeded', '2 deploy succeeded']);
      expect(await release.helmRecords()).toEqual([]);
      await release.expectExactInventory();

      await lose(release, place.replace('v1.app.v1', 'v1.app.v2'), () =>
        release.startForget({ toHelm: true }),
      );
      expect([await release.record(), await release.members()]).toEqual([undefined, []]);
      expect(await release.helmRecords()).toHaveLength(1);
      await release.helm('upgrade app shop');
      expect(await release.replicaSets()).toBe(2);
    };
    await Promise.all(places.map(story)).finally(() => worker.kill());
  });
});
