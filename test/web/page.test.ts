import { writeFileSync } from 'node:fs';
import { join } from 'node:path';
import type { Browser, Page, Route } from 'playwright-core';
import { afterAll, beforeAll, describe, expect, test } from 'vitest';
import { launchChromium } from '../../bench/browser.js';
import { checkScreen, hasChromium, openTab, tabTo } from '../support/browser.js';
import { commitAll } from '../support/git.js';
import { laptop } from '../support/laptop.js';
import { configMap, deployment, secret, service } from '../support/objects.js';
import { serve } from '../support/prometheus.js';
import { newRelease } from '../support/release.js';
import { sandbox, scratchFolder, uniqueName } from '../support/sandbox.js';
import { startTestServer } from '../support/server.js';
import { awaitingApproval, clientFor, finished, statusWhen } from '../support/windlass.js';
import { startTestWorker, type TestWorker } from '../support/worker.js';

const [main, second] = sandbox().contexts;
const team = uniqueName('web');
const HOSTILE = '<img src=x onerror=alert(1)><script>alert(2)</script>';

let browser: Browser;
let worker: TestWorker;
let server: Awaited<ReturnType<typeof startTestServer>>;
let app: Awaited<ReturnType<typeof serve>>;
let appStatus = 200;

type Person = 'ana' | 'bo' | 'cy';

async function visit(person: Person | undefined, path: string): Promise<Page> {
  const page = await openTab(browser, server.url);
  const headers = person && { authorization: `Bearer ${server.tokens[person]}` };
  if (headers) await page.request.post('/v1/session', { headers });
  await page.goto(path);
  return page;
}

const release = (suffix: string, name = 'shop') =>
  newRelease({ worker, name, namespace: `${team}-${suffix}` });
const button = (page: Page, name: string | RegExp) => page.getByRole('button', { name, exact: true });
const region = (page: Page, name: string) => page.getByRole('region', { name, exact: true });
const outcomeIs = (page: Page, outcome: string) =>
  page.locator('.heading').getByText(outcome, { exact: true }).waitFor();

describe.skipIf(!hasChromium)('the page', () => {
  beforeAll(async () => {
    const namespaces = [`${team}-*`];
    app = await serve((_, response) => response.writeHead(appStatus).end());
    const policy = { namespaces, allowClusterScoped: true };
    worker = await startTestWorker({ config: { policy, verify: { endpoints: [app.url] } } });
    [browser, server] = await Promise.all([
      launchChromium(),
      startTestServer({
        worker,
        server: { temporalUiUrl: 'https://temporal.example' },
        tokens: {
          ana: [{ may: ['view', 'approve'], namespaces }],
          bo: [{ may: ['view', 'deploy'], namespaces }],
          cy: [{ may: ['view', 'approve'], namespaces: ['of-another-team'] }],
        },
      }),
    ]);
  });
  afterAll(() => Promise.all([browser?.close(), server?.stop(), worker?.stop(), app?.close()]));

  test('an approver logs in, reads what waits for her, and approves it by keyboard', async () => {
    const shop = release('prod');
    const objects = (version: string, replicas: number, timeout: number) => [
      deployment('api', { image: `example.com/shop/api:${version}`, replicas }),
      configMap('proxy', {
        'nginx.conf': `server {\n  listen 8080;\n  proxy_read_timeout ${timeout}s;\n}\n`,
      }),
      secret('db', { password: `hunter-${version}` }),
      service('api'),
    ];
    await shop.install([...objects('1.4.2', 3, 30), deployment('legacy-export')]);
    const cwd = scratchFolder({
      'k8s.json': JSON.stringify([...objects('1.5.0', 1, 60), configMap('flags', { checkout: 'new' })]),
      'windlass.yaml': JSON.stringify({
        ...{ version: 1, name: 'shop', sources: [{ manifests: ['k8s.json'] }], settle: '0s' },
        environments: { prod: { namespace: shop.namespace, prune: true, approval: {} } },
      }),
    });
    const commit = commitAll(cwd);
    const message = 'Ship the new checkout, and retire the old export';
    const run = await (
      await clientFor(worker)
    ).deploy({ cwd, environment: 'prod', message, requestedBy: 'bo' });

    await using page = await visit(undefined, '/');
    await page.getByLabel('Token').fill('wrong');
    await page.keyboard.press('Enter');
    await page.getByRole('alert').waitFor();
    await checkScreen(page, 'login');
    await page.getByLabel('Token').fill(server.tokens.ana!);
    await page.keyboard.press('Enter');
    await page.getByText(message).waitFor();
    await checkScreen(page, 'waiting');

    await tabTo(page, 'Deploy shop to prod');
    await page.keyboard.press('Enter');
    const changes = region(page, 'Changes').getByRole('listitem');
    await changes.first().waitFor();
    const texts = await changes.allInnerTexts();
    expect(texts.map((text) => text.split('\n')[0])).toEqual([
      'delete',
      'update',
      'update',
      'update',
      'create',
    ]);
    expect(await changes.locator('del').allInnerTexts()).toEqual([
      '3',
      '"example.com/shop/api:1.4.2"',
      '  proxy_read_timeout 30s;',
      '"(masked)"',
    ]);
    expect(await page.content()).not.toContain('hunter');
    expect(await page.getByRole('definition').allInnerTexts()).toEqual(
      expect.arrayContaining(['bo', `${shop.namespace}/shop`, 'prod', main, commit.slice(0, 7)]),
    );
    expect(await page.getByRole('link', { name: 'Temporal UI' }).getAttribute('href')).toBe(
      `https://temporal.example/namespaces/default/workflows/${run.id}/${run.runId}/history`,
    );
    await checkScreen(page, 'run-waiting');

    await tabTo(page, 'Skip to the decision');
    await page.keyboard.press('Enter');
    await page.keyboard.press('Tab');
    await page.keyboard.type('Read it all');
    await tabTo(page, 'Approve');
    await page.keyboard.press('Enter');
    await outcomeIs(page, 'succeeded');
    expect(await region(page, 'Progress').innerText()).toMatch(/Wait for approval[^]*Apply/);
    expect((await shop.record())?.head.revisions.at(-1)?.approvals).toMatchObject([
      { by: 'token:ana', comment: 'Read it all' },
    ]);
    await checkScreen(page, 'run-succeeded');
  });

  test('a plan that changes while it is open is not approved by the same button', async () => {
    const shop = release('moving', 'moving');
    await shop.install([configMap('a', { value: 'first' })]);
    const run = await shop.start([configMap('a', { value: 'second' })], { approval: {} });
    const first = await awaitingApproval(run);
    await using page = await visit('ana', `/runs/${run.id}`);
    await page.getByText('"first"').waitFor();

    await shop.patch('ConfigMap', 'a', { data: { value: 'by hand' } });
    await run.approve({ planDigest: first.planDigest, by: 'somebody' });
    await page.getByText('The plan has changed since you opened it').waitFor();
    await page.getByText('"by hand"').waitFor();
    expect(await button(page, 'Approve').isDisabled()).toBe(true);
    await checkScreen(page, 'run-moved');

    await button(page, 'Read the new plan').click();
    await page.getByLabel('Comment').fill('Ask who edited it');
    await button(page, 'Reject').click();
    await page.getByText('Rejected by token:ana: Ask who edited it').waitFor();
    expect((await run.result()).votes?.at(-1)?.planDigest).not.toBe(first.planDigest);
  });

  test('a page that has missed the change votes on its own plan, and is refused', async () => {
    const shop = release('stale', 'stale');
    await shop.install([configMap('a', { value: 'first' })]);
    const run = await shop.start([configMap('a', { value: 'second' })], { approval: {} });
    const { planDigest } = await awaitingApproval(run);
    await using page = await visit('ana', '/');
    await page.route('**/events', (route) =>
      route.fulfill({ contentType: 'text/event-stream', body: 'retry: 100\n\n' }),
    );
    await page.goto(`/runs/${run.id}`);
    await page.getByText('The connection to the server is lost').waitFor();

    await shop.patch('ConfigMap', 'a', { data: { value: 'by hand' } });
    await run.approve({ planDigest, by: 'somebody' });
    await statusWhen(
      run,
      (status) => status.outcome === 'awaiting-approval' && status.planDigest !== planDigest,
    );
    await button(page, 'Approve').click();
    await page.getByText('the digest is not that of the current plan').waitFor();
    await page.unroute('**/events');
    await page.getByText('The plan has changed since you opened it').waitFor();

    await using requester = await visit('bo', `/runs/${run.id}`);
    await requester.getByText('Cancel this run').click();
    expect(await button(requester, 'Approve').count()).toBe(0);
    await button(requester, 'Stop the run').click();
    await outcomeIs(page, 'cancelled');
  });

  test("a failed run shows the pod's log, a blocked one its findings, and their text stays text", async () => {
    const shop = release('broken', 'billing');
    const log = `\u001b[32mstarting api 2.0\u001b[0m\nfatal: column "discount" does not exist\n${HOSTILE}`;
    const objects = [deployment('api', { behavior: 'crash', log })];
    const failed = await shop.deploy(objects, { message: HOSTILE });
    await using page = await visit('ana', `/runs/${failed.id}`);
    expect(await page.getByRole('figure', { name: 'Log' }).locator('pre').innerText()).toContain(
      `starting api 2.0\nfatal: column "discount" does not exist\n${HOSTILE}`,
    );
    await checkScreen(page, 'run-failed');

    const container = { envFrom: [{ secretRef: { name: 'absent' } }] };
    const markup = configMap('page', { html: HOSTILE, user: 'admin\u202e' });
    const blocked = await shop.deploy([deployment('api', { container }), markup], { planOnly: true });
    await page.goto(`/runs/${blocked.id}`);
    expect(await region(page, 'Findings').innerText()).toMatch(
      /block\nSecret\S+absent[^]*does not exist[^]*Fix: add the Secret/,
    );
    expect(await region(page, 'Changes').innerText()).toMatch(/<img src=x onerror[^]*admin\\u\{202e\}/);
    expect(await page.locator('main img, main script').count()).toBe(0);
    await checkScreen(page, 'run-blocked');
  });

  test('a rollout shows its stages and their measurements as they are taken', async () => {
    const verify = [{ name: 'checkout answers', http: { url: app.url }, interval: '300ms' }];
    const stages = [{ clusters: [main], soak: '10m', verify }, { clusters: [second] }];
    const run = await release('staged', 'search').start([configMap('a')], { stages } as object);
    await using page = await visit('ana', `/runs/${run.id}`);
    const stage = (number: number) =>
      region(page, 'Stages').locator('> ol > li', { hasText: `Stage ${number}` });
    await stage(1).locator('.measurements li').nth(2).waitFor();
    expect(await stage(2).innerText()).toMatch(new RegExp(`${second}\\s+not started`));

    appStatus = 500;
    await stage(1).getByText('breached').waitFor();
    await outcomeIs(page, 'failed');
    expect(await stage(1).locator('.measurements li').first().innerText()).toMatch(/failed[^]*500/);
    await checkScreen(page, 'run-stages');
  });

  test("an approval before a later stage shows that stage's changes", async () => {
    const stages = [{ clusters: [main] }, { clusters: [second], approval: {} }];
    const run = await release('later', 'later').start([configMap('a')], { stages } as object);
    await awaitingApproval(run);
    await using page = await visit('ana', `/runs/${run.id}`);
    await region(page, `Changes in ${second}`).waitFor();
    expect(await region(page, 'Approval').innerText()).toContain('1 create');
    await button(page, 'Approve').click();
    await outcomeIs(page, 'succeeded');
  });

  test('environments stand side by side, and are promoted and rolled back through their plans', async () => {
    const [staging, prod] = [release('store-staging', 'store'), release('store', 'store')];
    const cwd = scratchFolder({
      'windlass.yaml': JSON.stringify({
        ...{ version: 1, name: 'store', sources: [{ manifests: ['k8s.json'] }], settle: '0s' },
        environments: { staging: { namespace: staging.namespace }, prod: { namespace: prod.namespace } },
      }),
    });
    const deploy = async (environment: string, version: string) => {
      const objects = [
        deployment('api', {
          image: `example.com/api:${version}`,
          container: { readinessProbe: { tcpSocket: { port: 80 } } },
        }),
        configMap('a', { color: 'red' }),
      ];
      writeFileSync(join(cwd, 'k8s.json'), JSON.stringify(objects));
      commitAll(cwd);
      expect(await finished((await clientFor(worker)).deploy({ cwd, environment }))).toMatchObject({
        outcome: 'succeeded',
      });
    };
    const image = async () => (await prod.get('Deployment', 'api')).spec.template.spec.containers[0].image;
    await deploy('prod', '1.0');
    await deploy('staging', '2.0');
    await prod.patch('ConfigMap', 'a', { data: { color: 'blue' } }, 'kubectl-edit');

    await using page = await visit('bo', '/releases');
    const environments = region(page, 'store').getByRole('listitem');
    await environments.last().scrollIntoViewIfNeeded();
    await environments.getByText('1 drifted').waitFor();
    await environments.getByText('no drift').waitFor();
    expect(await environments.allInnerTexts()).toEqual([
      expect.stringMatching(/^staging\s+healthy\s+no drift\s+api:2\.0/),
      expect.stringMatching(/^prod\s+healthy\s+1 drifted\s+api:1\.0/),
    ]);
    await checkScreen(page, 'releases');

    await environments.getByRole('link', { name: 'staging' }).click();
    await page.getByRole('link', { name: 'Promote' }).click();
    expect(await page.getByLabel('To the environment').inputValue()).toBe('prod');
    await checkScreen(page, 'promote');
    await button(page, 'Plan the promotion').click();
    await page.locator('ins', { hasText: 'example.com/api:2.0' }).waitFor();
    await button(page, 'Apply this plan').waitFor();
    expect(await image()).toBe('example.com/api:1.0');
    await checkScreen(page, 'run-planned');
    await page.reload();
    await page.getByLabel('Reason').fill('Staging is fine');
    await button(page, 'Apply this plan').click();
    await outcomeIs(page, 'succeeded');
    expect(await image()).toBe('example.com/api:2.0');

    await prod.patch('ConfigMap', 'a', { data: { color: 'green' } }, 'kubectl-edit');
    await page.getByRole('link', { name: `${prod.namespace}/store` }).click();
    await region(page, 'Drift').getByText('"green"').waitFor();
    expect(await page.getByRole('row').nth(1).innerText()).toMatch(
      /2, promotion from staging\s+Staging is fine[^]*token:bo/,
    );
    await checkScreen(page, 'release');
    await page.getByRole('link', { name: 'Diff' }).click();
    await page.locator('del', { hasText: 'example.com/api:1.0' }).waitFor();
    expect(await page.getByLabel('From').inputValue()).toBe('1');
    await checkScreen(page, 'revision-diff');

    await page.goBack();
    await button(page, 'Plan a rollback').click();
    await region(page, 'Roll back to revision 1').waitFor();
    expect(await image()).toBe('example.com/api:2.0');
    await button(page, 'Apply this plan').click();
    await outcomeIs(page, 'succeeded');
    expect(await image()).toBe('example.com/api:1.0');

    await page.getByRole('navigation').getByRole('link', { name: 'Runs' }).click();
    await page
      .getByRole('link', { name: `Roll back store in ${prod.namespace}` })
      .first()
      .waitFor();
    await checkScreen(page, 'runs');
  });

  test('a long plan is drawn in portions, and any object can be found in it', async () => {
    const objects = Array.from({ length: 130 }, (_, index) =>
      configMap(`part-${index}`, { index: `number ${index}` }),
    );
    const { id } = await release('long', 'long').deploy(objects, { planOnly: true });
    await using page = await visit('ana', `/runs/${id}`);
    const changes = region(page, 'Changes').getByRole('listitem');
    await changes.first().waitFor();
    expect(await changes.count()).toBe(100);
    await button(page, 'Show the last 30').click();
    await changes.nth(129).waitFor();
    await page.getByLabel('Filter objects').fill('PART-129');
    await changes.nth(1).waitFor({ state: 'detached' });
    await changes.locator('summary').click();
    await changes.getByText('index: number 129').waitFor();
  });

  test('each screen says when it is empty, loading, refused or cut off', async () => {
    const { id } = await release('closed', 'closed').deploy([configMap('a')], { planOnly: true });
    await using page = await visit('cy', '/');
    await page.getByText('Nothing is waiting for you').waitFor();
    await checkScreen(page, 'empty');
    for (const [path, text] of Object.entries({
      '/runs': 'No runs yet',
      '/releases': 'No releases yet',
      '/runs/absent': 'Not found',
      '/runs/a/b': 'No such page',
      [`/runs/${id}`]: 'You may not see this',
    })) {
      await page.goto(path);
      await page.getByText(text, { exact: true }).waitFor();
    }
    await checkScreen(page, 'refused');

    const asked = new Promise<Route>((hold) => void page.route('**/v1/releases?*', hold, { times: 1 }));
    await page.getByRole('link', { name: 'Releases' }).click();
    await page.getByText('Loading…').waitFor();
    await (await asked).abort();
    await page.getByText('The server does not answer.').waitFor();
    await button(page, 'Try again').click();
    await page.getByText('No releases yet').waitFor();

    await button(page, 'Log out').click();
    await page.getByRole('heading', { name: 'Log in' }).waitFor();
  });

  test('`windlass dev` prints a link that logs in once, to a page with the runs of its commands', async () => {
    const user = laptop();
    const dev = await user.dev();
    try {
      const namespace = uniqueName('dev');
      await user.run(`deploy -f app.json --name app -n ${namespace} --require-approval --detach`);
      const { origin } = new URL(dev.pageLink);
      await using page = await openTab(browser, origin);
      await page.goto(dev.pageLink);
      await page.getByRole('link', { name: `Deploy app to ${namespace}` }).click();
      await button(page, 'Approve').click();
      await outcomeIs(page, 'succeeded');
      await page.getByRole('link', { name: `${namespace}/app` }).click();
      await region(page, 'History').getByText('approved by user:tester').waitFor();

      await using stranger = await openTab(browser, origin);
      await stranger.goto(dev.pageLink);
      await stranger.getByText('That login did not work').waitFor();
      await stranger.getByText('Open the link that').waitFor();
      await checkScreen(stranger, 'login-link');
    } finally {
      await dev.stop();
    }
  });

  test("another site can neither frame the page nor write with its cookie, and no script runs but the page's own", async () => {
    const run = await release('guarded', 'guarded').start([configMap('a')], { approval: {} });
    const { planDigest } = await awaitingApproval(run);
    const page = await visit('ana', `/runs/${run.id}`);
    await button(page, 'Approve').waitFor();
    await expect(page.addScriptTag({ content: 'window.ran = true' })).rejects.toThrow(
      /Content Security Policy/,
    );

    // Another port of this host is the same site, to which the browser does send the cookie.
    const url = `${server.url}/v1/runs/${run.id}/approve`;
    const other = await serve((_, response) =>
      response
        .setHeader('content-type', 'text/html')
        .end(
          `<iframe src="${server.url}"></iframe><form method="post" action="${url}"><input name="planDigest" value="${planDigest}"><button>Go</button></form>`,
        ),
    );
    try {
      const framing = page.waitForEvent('console', (message) => message.text().includes('frame-ancestors'));
      await Promise.all([framing, page.goto(other.url)]);
      const [answer] = await Promise.all([page.waitForResponse(url), button(page, 'Go').click()]);
      expect(answer.status()).toBe(403);
      expect((await run.status()).outcome).toBe('awaiting-approval');
    } finally {
      await Promise.all([page.context().close(), run.cancel()]);
      await other.close();
    }
  });
});
