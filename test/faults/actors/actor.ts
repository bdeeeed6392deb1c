import type { Operation } from './operation.js';
import type { Tenant } from './tenant.js';

/** The one user of some releases or tenants. It knows what the clusters should hold. */
export interface Actor {
  /** It asks nothing that the last release lacks, so it is at work while the workers are upgraded. */
  early?: boolean;
  /** All that it has created. */
  tenants?: Tenant[];
  /** The moves that it has yet to get through for the first time. The first round waits for them. */
  owed?: readonly unknown[];
  /** Makes one change, and holds its outcome against what was to be expected. */
  act(operation: Operation): Promise<void>;
  /** After an operation was lost: does what the manual tells a user to, and so knows the state again. */
  recover(operation: Operation): Promise<void>;
  /** The clusters hold what the outcomes so far promise. */
  check(): Promise<void>;
}
