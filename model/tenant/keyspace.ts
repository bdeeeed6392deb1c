/** A claimed keyspace. Its token stays in the ConfigMap, where only a render reads it. */
export interface Keyspace {
  namespace: string;
  name: string;
  id: string;
}

/** A keyspace that was free at this version. A claim lands only while it still is at that version. */
export interface Candidate extends Keyspace {
  resourceVersion: string;
}
