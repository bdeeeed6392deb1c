import { startTestWorker } from './worker.js';

/** Starts the worker that `sharedWorker` describes to the test processes, which inherit the variable. */
export default async function setUp(): Promise<() => Promise<void>> {
  const worker = await startTestWorker({
    config: { render: { programs: true, chartUrls: ['http://127.0.0.1:*/*', 'oci://127.0.0.1:*/*'] } },
  });
  process.env.WINDLASS_TEST_WORKER = JSON.stringify(worker);
  return () => worker.kill();
}
