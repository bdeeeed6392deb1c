export { deploy, destroy, releaseDestroyed, rollback } from './deploy/deploy.js';
export { diffRevisions, getRevision, inspectRelease, listReleases } from './read/reads.js';
export { forget, importHelm } from './deploy/helm.js';
export { checkStore, compareInput } from './worker-checks.js';
export { notification } from './run/announce.js';
export { consistencyScan } from './scan/scan.js';
export { rotateAuditLog } from './tenant/audit.js';
export { tenantCluster } from './tenant/tenant-cluster.js';
export { mcpRegistry } from './registry/mcp-registry.js';
