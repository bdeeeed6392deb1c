import { createHash } from 'node:crypto';
import { existsSync, readFileSync, readdirSync, writeFileSync } from 'node:fs';
import { join, resolve } from 'node:path';

const target = 'dist/workflow-bundle.js';

const sourcesIn = (folder) =>
  readdirSync(folder, { recursive: true })
    .filter((file) => file.endsWith('.ts'))
    .map((file) => join(folder, file))
    .sort();

const compiled = (source) => resolve('dist', source.replace(/\.ts$/, '.js'));

/** The model modules that workflows import. They hold no state, so one evaluation can serve every run. */
function sharedModules(workflows) {
  const imports = workflows.flatMap((file) => [
    ...readFileSync(compiled(file), 'utf8').matchAll(/from "(?:\.\.\/)+(model\/.+?)"/g),
  ]);
  return [...new Set(imports.map(([, path]) => resolve('dist', path)))].sort();
}

/** Bundles the workflows for Temporal's sandbox, unless nothing that goes into the bundle has changed. */
export async function buildWorkflowBundle() {
  const workflows = sourcesIn('workflows');
  const hash = createHash('sha256');
  for (const file of [...workflows, ...sourcesIn('model'), 'package.json', 'scripts/build/workflows.js']) {
    hash.update(readFileSync(file));
  }
  const stamp = hash.digest('hex');
  const stampFile = 'dist/.workflow-bundle.stamp';
  if (existsSync(target) && existsSync(stampFile) && readFileSync(stampFile, 'utf8') === stamp) return;

  const { bundleWorkflowCode, DefaultLogger } = await import('@temporalio/worker');
  const { code } = await bundleWorkflowCode({
    workflowsPath: compiled('workflows/index.ts'),
    failureConverterPath: compiled('workflows/failure-converter.ts'),
    payloadConverterPath: compiled('workflows/payload-converter.ts'),
    preloadModules: sharedModules(workflows),
    logger: new DefaultLogger('WARN'),
  });
  writeFileSync(target, code);
  writeFileSync(stampFile, stamp);
}
