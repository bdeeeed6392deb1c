import { z } from 'zod';

/** Each published schema: its file under schemas/, its title, and the module and export that define it. */
// prettier-ignore
const SCHEMAS = [
  ['deploy-request', 'The input of the deploy workflow', 'run/request', 'deployRequest'],
  ['rollback-request', 'The input of the rollback workflow', 'run/request', 'rollbackRequest'],
  ['destroy-request', 'The input of the destroy workflow', 'run/request', 'destroyRequest'],
  ['import-request', 'The input of the importHelm workflow', 'run/request', 'importRequest'],
  ['forget-request', 'The input of the forget workflow', 'run/request', 'forgetRequest'],
  ['run-status', 'The result and the status query of deploy, rollback and destroy', 'run/status', 'runStatus'],
  ['vote', 'The approve and reject signals', 'approval/rule', 'vote'],
  ['decision', 'The decide update', 'approval/rule', 'decision'],
  ['inspect-request', 'The input of the inspectRelease workflow', 'run/request', 'inspectRequest'],
  ['inspection', 'The result of the inspectRelease workflow', 'release/record', 'inspection'],
  ['releases-request', 'The input of the listReleases workflow', 'release/reads', 'releasesRequest'],
  ['releases-result', 'The result of the listReleases workflow', 'release/reads', 'releasesResult'],
  ['revision-request', 'The input of the getRevision workflow', 'release/reads', 'revisionRequest'],
  ['diff-request', 'The input of the diffRevisions workflow', 'release/reads', 'diffRequest'],
  ['revision-result', 'The result of getRevision and diffRevisions', 'release/reads', 'revisionResult'],
  ['test-request', 'The input of the testRelease workflow', 'run/request', 'testRequest'],
  ['test-result', 'The result of the testRelease workflow', 'release/tests', 'testResult'],

  ['project', 'The project file, windlass.yaml', 'project/project', 'project'],
  ['worker-config', "A worker's configuration file", 'settings/worker', 'workerConfig'],
  ['server-config', 'The configuration file of windlass serve', 'settings/server', 'serverConfig'],

  // Followers
  ['follower-input', 'The input of the gitFollower workflow', 'follow/messages', 'followerInput'],
  ['follower-start', "A follower's start signal and update", 'follow/messages', 'startFollower'],
  ['follower-status', 'The status query of gitFollower', 'follow/resource', 'followerView'],

  // Registries
  ['registry-input', 'The input of the mcpRegistry workflow', 'registry/resource', 'registryInput'],
  ['registry-spec', 'The spec of an MCP registry', 'registry/resource', 'registrySpec'],
  ['registry-apply', "A registry's apply signal", 'registry/resource', 'applyRegistry'],
  ['registry-delete', "A registry's delete signal", 'registry/resource', 'deleteRegistry'],
  ['registry-status', 'The status query of mcpRegistry', 'registry/resource', 'registryStatus'],

  // Tenants
  ['tenant-input', 'The input of the tenantCluster workflow', 'tenant/messages', 'tenantInput'],
  ['tenant-spec', 'The spec of a tenant', 'tenant/spec', 'tenantSpec'],
  ['tenant-apply', "A tenant's apply signal and update", 'tenant/messages', 'applyTenant'],
  ['tenant-delete', "A tenant's delete signal and update", 'tenant/messages', 'deleteTenant'],
  ['tenant-restore', "A tenant's restore signal and update", 'controller/messages', 'addressed'],
  ['tenant-reconcile', "A tenant's reconcile signal and update", 'tenant/messages', 'reconcileTenant'],
  ['tenant-status', 'The result and the status query of tenantCluster', 'tenant/status', 'tenantStatus'],
  ['tenant-plan-request', 'The input of the planTenant workflow', 'tenant/messages', 'tenantPlanRequest'],
  ['roll-request', 'The input of the rollPool workflow', 'roll/request', 'rollRequest'],
  ['roll-status', 'The result and the status query of rollPool', 'roll/status', 'rollStatus'],

  // Scans
  ['scan-request', 'The input of the consistencyScan workflow', 'scan/scan', 'scanRequest'],
  ['scan-result', 'The result of the consistencyScan workflow', 'scan/scan', 'scanResult'],
];

/** The JSON Schemas by file name, from the built model. */
export async function jsonSchemas() {
  const entries = SCHEMAS.map(async ([name, title, module, exported]) => {
    const { [exported]: schema } = await import(new URL(`../../dist/model/${module}.js`, import.meta.url).href);
    // As inputs, results allow further fields, so a later version may add some.
    return [`${name}.json`, { title, ...z.toJSONSchema(schema, { io: 'input' }) }];
  });
  return Object.fromEntries(await Promise.all(entries));
}
