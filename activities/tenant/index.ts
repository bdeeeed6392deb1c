export { putAuditSchedule, removeAuditSchedule } from './audit-schedule.js';
export { claimsAtStake } from './data.js';
export { clearTenant, writeTombstone } from './deletion.js';
export { claimKeyspace, findKeyspace, pickKeyspace } from './keyspaces.js';
export { mirrorTenant } from './mirror.js';
export { renderRotation, renderTenant, tenantFromRecord } from './render.js';
export { reserveName } from './reservations.js';
export { readTenantSettings } from './settings.js';
export { observeTenant } from './observation.js';
