import { LRUCache } from 'lru-cache';
import { isWindlassError } from '../model/failure.js';
import type { Fields } from '../model/kubernetes/object.js';
import { mergeValues } from '../model/render/values.js';
import { belongToServer, SEALED_VALUES, sealedIn } from '../model/tenant/sealed-values.js';
import type { TenantStatus } from '../model/tenant/status.js';
import type { Backend } from './backend.js';
import { openSealedValues } from './tenant-values.js';

const CACHE_BYTES = 4 * 2 ** 20;

/** Puts a tenant's values back into its status. Callers poll that, so a worker is asked once for each ciphertext. */
export class ShownValues {
  private readonly opened = new LRUCache<string, Fields>({
    maxSize: CACHE_BYTES,
    sizeCalculation: (_, key) => 2 * key.length,
  });
  /** For a while only, since a worker may be told of this server. */
  private readonly refused = new LRUCache<string, true>({
    maxSize: CACHE_BYTES,
    sizeCalculation: (_, key) => key.length,
    ttl: 10_000,
  });

  /** Where no worker opens them they stay sealed, since the status may answer a change that has been made. */
  async shownIn(status: TenantStatus, backend: Backend): Promise<TenantStatus> {
    const { namespace, name, spec, stale } = status;
    const sealed = sealedIn(spec?.values);
    if (sealed === undefined) return status;
    const key = `${namespace}/${name} ${sealed}`;
    let values = this.opened.get(key);
    if (!values && !stale && !this.refused.has(key))
      values = await openSealedValues(backend, status, sealed).catch((error: unknown) => {
        if (!isWindlassError(error)) throw error;
        if (error.type === 'PolicyDenied') this.refused.set(key, true);
        return undefined;
      });
    if (!values) return status;
    this.opened.set(key, values);
    const { [SEALED_VALUES]: _, ...beside } = spec?.values as Fields;
    return { ...status, spec: { ...spec, values: mergeValues(values, beside) } };
  }
}

type Show = (status: TenantStatus) => Promise<TenantStatus>;

/** What a direct caller sees. A server decides for itself whom it shows any values. */
export function showDirectly(backend: Backend): Show {
  const values = new ShownValues();
  return async (status) => {
    const given = status.spec?.values;
    // With other keys it has been shown already, and the secrets alone may lack the names that tell them.
    const isWhole = Object.keys(given ?? {}).length === 1;
    return !backend.mediator && isWhole && !belongToServer(given) ? values.shownIn(status, backend) : status;
  };
}
