// Compiled and run by .ci/check-install, against the installed package. Were a declaration missing, its types
// would silently be `any`, and the errors that are expected below would not occur.
import { createRequire } from 'node:module';
import type { DeployOptions, DeployRequest, RunStatus } from 'windlass-deploy/client';
import * as workloads from 'windlass-deploy/workloads';

// @ts-expect-error A duration is text.
export const options: DeployOptions = { timeout: 300 };
// @ts-expect-error A request has a source.
export const request: DeployRequest = { name: 'shop' };
// @ts-expect-error There is no such outcome.
export const outcome: RunStatus['outcome'] = 'fine';
// @ts-expect-error There is no such builder.
export const builder = workloads.teapot;

const schema = createRequire(import.meta.url)('windlass-deploy/schemas/deploy-request.json');
console.log(`${Object.keys(workloads).length} workload exports; ${schema.title}`);
