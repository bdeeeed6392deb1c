// What Helm's record is to say of a release that Windlass gives back.
import { grouped } from '../data/keyed.js';
import type { KubeObject } from '../kubernetes/object.js';
import { helmEvents, isHook } from '../plan/hooks.js';
import type { Snapshot } from '../release/record.js';
import type { Release } from '../release/release.js';
import type { Item, RenderedChart } from '../render/bundle.js';

/** One Helm release to be. */
export interface Heir {
  helm: Release;
  /** Left out for a release without charts, all of which goes to Helm. */
  group?: string;
  chart: RenderedChart;
  items: Item[];
}

/** One for each chart. What a project has beside its charts goes to none, since Helm's next upgrade would delete it. */
export function heirsOf(release: Release, { items, charts = [] }: Snapshot): Heir[] {
  const unknown = (name: string): RenderedChart => ({ name, chart: name, version: '0.0.0', values: {} });
  const byChart = grouped(
    items.filter(({ chartPart }) => chartPart === 'chart'),
    ({ group = release.name }) => group,
  );
  if (byChart.size === 0) return [{ helm: release, chart: unknown(release.name), items }];
  return [...byChart].map(([group, own]) => {
    const chart = charts.find(({ name }) => name === group) ?? unknown(group);
    return {
      helm: { name: group, namespace: chart.namespace ?? release.namespace },
      group,
      chart,
      items: own,
    };
  });
}

export interface DeployedRevision extends Release {
  version: number;
  info: { status: string; [field: string]: unknown };
  manifest: string;
  [field: string]: unknown;
}

/**
 * A revision from which Helm can upgrade, and which it can roll back to or uninstall. Its chart has no templates, which
 * Helm takes from the next upgrade's. With no `apply_method`, Helm 4 goes on with client-side patches, as after Helm 3.
 */
export function deployedRevision(
  { helm, chart, items }: Heir,
  { version, at }: { version: number; at: string },
  toYaml: (object: KubeObject) => string,
): DeployedRevision {
  const objects = items.map(({ object }) => object);
  const path = `${chart.chart}/templates/windlass.yaml`;
  const metadata = {
    apiVersion: 'v2',
    name: chart.chart,
    version: chart.version,
    appVersion: chart.appVersion,
  };
  const description = 'Handed over by Windlass';
  return {
    ...{ ...helm, version },
    info: { status: 'deployed', first_deployed: at, last_deployed: at, description, notes: chart.notes },
    // `helm upgrade --reuse-values` takes the defaults from here, and not from the new chart.
    chart: { metadata, values: chart.defaults ?? {}, templates: [] },
    config: chart.values,
    manifest: objects
      .filter((object) => !isHook(object))
      .map((object) => `---\n# Source: ${path}\n${toYaml(object)}`)
      .join(''),
    hooks: objects
      .filter((object) => helmEvents(object).length > 0)
      .map((object) => {
        const { name, annotations = {} } = object.metadata;
        const policies = annotations['helm.sh/hook-delete-policy']?.toLowerCase().split(/[\s,]+/);
        return {
          ...{ name, kind: object.kind, path, manifest: toYaml(object), events: helmEvents(object) },
          weight: Math.trunc(Number(annotations['helm.sh/hook-weight'])) || undefined,
          delete_policies: policies?.filter(Boolean),
        };
      }),
  };
}
