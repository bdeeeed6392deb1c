import { sortFindings, type Finding } from '../finding.js';
import { judge, releaseRef, type Check } from './check.js';
import { imageArchitecture } from './checks/image-architecture.js';
import { imageExists } from './checks/image-exists.js';
import { otherReferences } from './checks/other-references.js';
import { permissions } from './checks/permissions.js';
import { podAdmission } from './checks/pod-admission.js';
import { podSanity } from './checks/pod-sanity.js';
import { quota } from './checks/quota.js';
import { references } from './checks/references.js';
import { requiredSecrets } from './checks/required-secrets.js';
import { secretSupply } from './checks/secret-supply.js';
import { servedKinds } from './checks/served-kinds.js';
import type { Lookups } from './lookups.js';
import { sceneOf, type Deploy } from './scene.js';
import { applyWaivers } from './waivers.js';

const CHECKS: readonly Check[] = [
  references,
  secretSupply,
  requiredSecrets,
  servedKinds,
  imageExists,
  imageArchitecture,
  permissions,
  podAdmission,
  quota,
  otherReferences,
  podSanity,
];

/** Runs every check at once, and gives one sorted report. */
export async function preflight(deploy: Deploy, lookups: Lookups): Promise<Finding[]> {
  const { cluster, release, declarations } = deploy.bundle;
  const scene = sceneOf(deploy, lookups);
  const reports = CHECKS.map(async (check) => {
    const remarks = await judge(releaseRef(release), () => check.run(scene));
    return remarks.map((remark) => ({ check: check.name, cluster, ...remark }));
  });
  return sortFindings(applyWaivers((await Promise.all(reports)).flat(), declarations.preflight.waivers));
}
