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
