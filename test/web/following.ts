import { expect, test } from 'vitest';
import { checkScreen } from '../support/browser.js';
import { configMap, deployment } from '../support/objects.js';
import { sandbox } from '../support/sandbox.js';
import { awaitingApproval, statusWhen } from '../support/windlass.js';
import { button, outcomeIs, region, release, site, visit } from './site.js';

const [main, second] = sandbox().contexts;
const HOSTILE = '<img src=x onerror=alert(1)><script>alert(2)</script>';

export function following() {
  test("a failed run shows the pod's log, a blocked one its findings, and their text stays text", async () => {
    const shop = release('broken', 'billing');
    const log = `\u001b[32mstarting api 2.0\u001b[0m\nfatal: column "discount" does not exist\n${HOSTILE}`;
    const objects = [deployment('api', { behavior: 'crash', log })];
    const failed = await shop.deploy(objects, { message: HOSTILE });
    await using page = await visit('operator', `/runs/${failed.id}`);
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

    const invalid = await shop.start([markup], { targets: ['absent'] });
    await page.goto(`/runs/${invalid.id}`);
    expect(await page.getByRole('alert').innerText()).toMatch(/failed before it had a plan[^]*absent/);
  });

  test('a rollout shows its stages and their measurements as they are taken', async () => {
    const verify = [{ name: 'checkout answers', http: { url: site.app.url }, interval: '300ms' }];
    const stages = [{ clusters: [main], soak: '10m', verify }, { clusters: [second] }];
    const run = await release('staged', 'search').start([configMap('a')], { stages } as object);
    // Until it has found its release, a run is nobody's.
    await statusWhen(run, ({ planDigest }) => planDigest);
    await using page = await visit('ana', `/runs/${run.id}`);
    const stage = (number: number) =>
      region(page, 'Stages').locator('> ol > li', { hasText: `Stage ${number}` });
    await stage(1).locator('.measurements li').nth(2).waitFor();
    expect(await stage(2).innerText()).toMatch(new RegExp(`${second}\\s+not started`));

    site.appStatus = 500;
    await stage(1).getByText('breached').waitFor();
    await outcomeIs(page, 'failed');
    expect(await stage(1).locator('.measurements li').first().innerText()).toMatch(/failed[^]*500/);
    await checkScreen(page, 'run-stages');
  });

  test('a run that is followed is read without its worker, and a vote is read back at once', async () => {
    const run = await release('followed', 'followed').start([configMap('a')], { approval: { required: 2 } });
    const { planDigest } = await awaitingApproval(run);
    const [ana, path] = [site.server.as('ana'), `/v1/runs/${run.id}`];
    const headers = { authorization: `Bearer ${site.server.tokens.ana}` };
    const stream = await fetch(`${site.server.url}${path}/events`, { headers });

    site.pool.worker().freeze();
    const { body } = await ana.get(path).finally(site.pool.worker().thaw);
    expect(body).toMatchObject({ message: 'Wait for approval', changes: [{ content: expect.any(String) }] });
    expect((await site.server.as('cy').get(path)).status).toBe(403);
    await ana.post(`${path}/approve`, { planDigest });
    expect((await ana.get(path)).body.approval.missing).toBe(1);
    await Promise.all([stream.body?.cancel(), run.cancel()]);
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
}
