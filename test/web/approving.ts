import { rmSync } from 'node:fs';
import { join } from 'node:path';
import { expect, test } from 'vitest';
import { checkScreen, tabTo } from '../support/browser.js';
import { commitAll } from '../support/git.js';
import { configMap, deployment, secret, service } from '../support/objects.js';
import { sandbox, scratchFolder } from '../support/sandbox.js';
import { sha256Of } from '../support/server.js';
import { awaitingApproval, clientFor, statusWhen } from '../support/windlass.js';
import { button, outcomeIs, region, release, site, visit } from './site.js';

const [main, second] = sandbox().contexts;

export function approving() {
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
      await clientFor(site.pool.worker())
    ).deploy({ cwd, environment: 'prod', message, requestedBy: 'bo' });

    await using page = await visit(undefined, '/');
    await page.getByLabel('Token').fill('wrong');
    await page.keyboard.press('Enter');
    await page.getByRole('alert').waitFor();
    await checkScreen(page, 'login');
    await page.getByLabel('Token').fill(site.server.tokens.ana!);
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
    await page.route('**/events', (route) => route.abort('connectionrefused'));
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

  test('a plan whose diff is lost can be rejected, but not approved', async () => {
    const run = await release('lost', 'lost').start([configMap('a')], { approval: {} });
    const report = (await awaitingApproval(run)).clusters[0]!.reports[0]!;
    rmSync(join(site.pool.worker().home, 'store/reports', sha256Of(report.id.replace('report-', ''))));
    await using page = await visit('ana', `/runs/${run.id}`);
    await page.getByText('The diffs and logs of this run cannot be read').waitFor();
    expect(await button(page, 'Approve').isDisabled()).toBe(true);
    await button(page, 'Reject').click();
    await outcomeIs(page, 'rejected');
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
}
