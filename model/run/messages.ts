export const DEFAULT_TASK_QUEUE = 'windlass';

/** The workflow types that change a release, and share the messages below. */
export const RUN_TYPES = ['deploy', 'rollback', 'destroy', 'importHelm', 'forget'] as const;

export type RunType = (typeof RUN_TYPES)[number];

export function isRunType(type: string): type is RunType {
  return (RUN_TYPES as readonly string[]).includes(type);
}

export const RUN_MESSAGES = {
  /** Query: the run's `RunStatus`. */
  status: 'status',
  /** Signals: a `Vote`. */
  approve: 'approve',
  reject: 'reject',
  /** Update: a `Decision`, refused at once if it would not count. */
  decide: 'decide',
  /** Signal between runs: a newer run asks this one to step aside. */
  supersede: 'supersede',
  /** Signal from its follower, with a newer run's id: end, if nothing is under way. */
  giveWay: 'giveWay',
  /** Signal from the run's own wait: what has got into trouble. */
  trouble: 'trouble',
  /** Signal from the run's own wait: what it still waits for. */
  waiting: 'waiting',
  /** Signal from an activity of the run: the error that it keeps meeting. */
  retrying: 'retrying',
} as const;

/** The search attributes that workflows set, with their Temporal types. Windlass works without them. */
export const SEARCH_ATTRIBUTES = {
  /** `namespace/name`. */
  WindlassRelease: 'Keyword',
  /** The outcome of a run, or the phase of a tenant or a registry. */
  WindlassPhase: 'Keyword',
  WindlassPool: 'Keyword',
} as const;

export type SearchAttributeName = keyof typeof SEARCH_ATTRIBUTES;

/** A value as a string literal of Temporal's list filters, whatever it contains. */
export function quoted(value: string): string {
  return `'${value.replace(/[\\']/g, '\\$&')}'`;
}
