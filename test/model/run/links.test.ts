import { expect, test } from 'vitest';
import { temporalLink } from '../../../model/run/links.js';
import { notification } from '../../../model/run/notification.js';
import type { RunStatus } from '../../../model/run/status.js';

const status = { id: 'ci/7 a', runId: 'r', clusters: [] } as unknown as RunStatus;
const temporalUrl = 'https://ui.example/namespaces/prod/workflows/ci%2F7%20a/r/history';

test.each([
  ['https://windlass.example/', 'https://windlass.example/runs/ci%2F7%20a'],
  [undefined, temporalUrl],
])('with the page at %s, a notification links to %s', (pageUrl, url) => {
  const link = temporalLink({ uiUrl: 'https://ui.example', namespace: 'prod' }, status);
  const told = notification('outcome', status, { pageUrl, temporalUrl: link });
  expect(told).toMatchObject({ url, temporalUrl });
});
