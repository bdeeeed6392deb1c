// What the watch and the event sources do to a spec before Temporal gets it, as the client does for its callers.
import type { Dependencies } from '../../activities/dependencies.js';
import { sealDirectly } from '../../activities/tenant/values.js';
import type { ResourceName } from '../../model/controller/kind.js';
import { applyMessage } from '../../model/controller/messages.js';
import { refusedSpec, withFixInCause } from '../../model/controller/refused-spec.js';
import type { TenantEvent } from '../../model/events/event.js';
import { invalidInput, parseInput, WindlassError } from '../../model/failure.js';
import type { Fields } from '../../model/kubernetes/object.js';
import { applyTenant } from '../../model/tenant/messages.js';
import { secretsBesideValues } from '../../model/tenant/secrets.js';
import { tenantSpec } from '../../model/tenant/spec.js';

const applyFields = applyMessage.loose();

function sealedSpec(deps: Dependencies, tenant: ResourceName, message: Fields): Fields {
  const { spec } = parseInput(applyFields, message);
  const secrets = secretsBesideValues(spec);
  if (secrets.length > 0) throw invalidInput(...secrets.map(withFixInCause));
  if (spec.values === undefined) return spec;
  // Once they are sealed, the workflow cannot check them.
  const values = parseInput(tenantSpec.shape.values, spec.values, 'spec.values');
  const sealed = { ...spec, values: sealDirectly(deps, tenant, values) };
  // Ciphertext is longer, and the sender of a signal is not told that it was over the limit.
  return parseInput(applyTenant, { ...message, spec: sealed }).spec;
}

export function specOfResource(deps: Dependencies, tenant: ResourceName, message: Fields): Fields {
  try {
    return sealedSpec(deps, tenant, message);
  } catch (error) {
    if (!(error instanceof WindlassError)) throw error;
    return refusedSpec(error.problems.map(withFixInCause));
  }
}

/** Throws InvalidInput for one that is to be set aside. */
export function sealedEvent(deps: Dependencies, event: TenantEvent): TenantEvent {
  const signals = event.signals.map(({ type, payload }) => ({
    type,
    payload: type === 'apply' ? { ...payload, spec: sealedSpec(deps, event.tenant, payload) } : payload,
  }));
  return { ...event, signals };
}
