// Starts a deploy, approves its plan and reads the result, with Windlass's own client.
// Usage: npx tsx deploy.ts NAMESPACE
import { WindlassError, connect } from 'windlass-deploy/client';

const windlass = await connect();
try {
  const run = await windlass.deploy({
    name: 'greeting',
    namespace: process.argv[2],
    manifests: [
      { apiVersion: 'v1', kind: 'ConfigMap', metadata: { name: 'greeting' }, data: { from: 'typescript' } },
    ],
    approval: { required: 1 },
  });

  for await (const { outcome, planDigest } of run.follow()) {
    // A real service shows `await run.details(status)` to someone here.
    if (outcome === 'awaiting-approval' && planDigest) {
      await run.approve({ planDigest, by: 'release-bot' });
      break;
    }
  }

  const { outcome } = await run.result();
  console.log(outcome);
  if (outcome !== 'succeeded' && outcome !== 'unchanged') process.exitCode = 1;
} catch (error) {
  if (!(error instanceof WindlassError)) throw error;
  console.error(`${error.type}: ${error.message}`);
  process.exitCode = 1;
} finally {
  await windlass.close();
}
