/** The names that Windlass puts on, or reads from, objects in a cluster. All are part of the public contract. */
export const FIELD_MANAGER = 'windlass';

export const LABELS = {
  /** The target group of an object. */
  app: 'app.kubernetes.io/name',
  /** Routes an object, or a tenant, to one cluster. */
  cluster: 'windlass.dev/cluster',
  /** Marks the Secrets of a release record: `head` or `shard`. */
  record: 'windlass.dev/record',
  /** On a shard: the record that it belongs to, and the epoch that wrote it. */
  shardOf: 'windlass.dev/shard-of',
  epoch: 'windlass.dev/epoch',
  /** On the head of a record: the stack that last deployed the release. */
  stack: 'windlass.dev/stack',
  /** `true`, on the Lease that a destroy leaves. */
  destroyed: 'windlass.dev/destroyed',
  applySetId: 'applyset.kubernetes.io/id',
  applySetMember: 'applyset.kubernetes.io/part-of',
} as const;

export const ANNOTATIONS = {
  /** Set by Windlass: the owning release, as `namespace/name`. */
  release: 'windlass.dev/release',
  /** Set by Windlass on Jobs and hooks: the run that made them. */
  run: 'windlass.dev/run',
  /** Set by Windlass on Jobs: a hash of the manifest. */
  manifest: 'windlass.dev/manifest',
  /** Set by Windlass on the Lease that a destroy leaves. */
  tombstone: 'windlass.dev/tombstone',
  /** `pre`, `post` or `delete`. */
  hook: 'windlass.dev/hook',
  /** An integer. Lower waves are applied, and healthy, first. */
  wave: 'windlass.dev/wave',
  /** `true`: survives prune, rollback and destroy. */
  keep: 'windlass.dev/keep',
  /** `true`: may be deleted and made again when an immutable field changes. */
  replace: 'windlass.dev/replace',
  /** `true`: its SOPS ciphertext is meant, since whoever reads the object decrypts it. */
  ciphertext: 'windlass.dev/ciphertext',
  /** `skip`, or the condition to wait for, such as `Ready` or `Degraded=False`. */
  wait: 'windlass.dev/wait',
} as const;
