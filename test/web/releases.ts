import { writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { expect, test } from 'vitest';
import { checkScreen } from '../support/browser.js';
import { commitAll, serveGit } from '../support/git.js';
import { configMap, deployment } from '../support/objects.js';
import { scratchFolder } from '../support/sandbox.js';
import { clientFor, finished } from '../support/windlass.js';
import { button, outcomeIs, region, release, site, visit } from './site.js';

export function releases() {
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
      expect(
        await finished((await clientFor(site.pool.worker())).deploy({ cwd, environment })),
      ).toMatchObject({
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
    using remote = await serveGit(cwd);
    await page.getByLabel('From git').check();
    await page.getByLabel('Repository').fill(remote.url);
    await button(page, 'Plan the promotion').click();
    await region(page, 'Promote staging to prod').waitFor();
    await page.goBack();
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
    await page.getByRole('link', { name: 'Roll back store' }).first().waitFor();
    await checkScreen(page, 'runs');
  });
}
