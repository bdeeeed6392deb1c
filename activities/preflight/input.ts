import type { Bundle } from '../../model/bundle.js';
import type { KubeObject } from '../../model/object.js';
import type { Intent } from '../../model/plan/plan.js';
import type { Cluster } from '../kubernetes/cluster.js';

/** Exactly what one cluster will receive, with the answers of the plan's dry run, which is not repeated. */
export interface PreflightInput {
  /** Acts as the identity that will write. */
  cluster: Cluster;
  bundle: Omit<Bundle, 'items'>;
  /** Hooks that will run are included. */
  intents: Intent[];
  /** The live objects that this run will delete. */
  deletions: KubeObject[];
  signal: AbortSignal;
}
