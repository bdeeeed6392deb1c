import type { HealthRule } from '../../model/health/custom/rule.js';
import type { Lease } from '../../model/release/record.js';
import type { Cluster } from '../kubernetes/cluster.js';

/** All that reading a release takes. The functions of this folder need no Temporal, and only `activities.ts` knows it. */
export interface RecordReader {
  cluster: Cluster;
  /** What the caller calls the cluster. */
  name: string;
  /** Whether the run that holds a lease is still at work. */
  isUnderWay(lease: Lease): Promise<boolean>;
  healthRules?: readonly HealthRule[];
  signal?: AbortSignal;
}
