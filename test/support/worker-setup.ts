import { startTestWorker } from './worker.js';

/** Starts the worker that `sharedWorker` describes to the test processes, which inherit the variable. */
export default async function setUp(): Promise<() => Promise<void>> {
  const worker = await startTestWorker({ config: { render: { programs: true } } });
  process.env.WINDLASS_TEST_WORKER = JSON.stringify(worker);
  return () => worker.kill();
}
