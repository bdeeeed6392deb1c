import type { Deploy } from '../../model/preflight/scene.js';
import type { Cluster } from '../kubernetes/cluster.js';

export interface PreflightInput extends Deploy {
  /** Acts as the identity that will write. */
  cluster: Cluster;
  signal: AbortSignal;
}
