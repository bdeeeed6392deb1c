import type { Bundle, RenderedChart } from './bundle.js';
import { isTargeted } from './distribute.js';

/** Undefined for none, so that a release without charts stores nothing about them. */
export function inNameOrder(charts: readonly RenderedChart[]): RenderedChart[] | undefined {
  return charts.length > 0 ? charts.toSorted((a, b) => (a.name < b.name ? -1 : 1)) : undefined;
}

/** The charts that a release has once a bundle is applied over those that it had. */
export function chartsAfter(
  earlier: readonly RenderedChart[] | undefined,
  { charts = [], targets }: Pick<Bundle, 'charts' | 'targets'>,
): RenderedChart[] | undefined {
  return inNameOrder([...(earlier ?? []).filter(({ name }) => !isTargeted(name, targets)), ...charts]);
}
