import { imageHolders } from '../images/image-fields.js';
import { parseImage } from '../images/reference.js';
import type { KubeObject } from '../kubernetes/object.js';
import { isHook } from '../plan/hooks.js';
import type { ChartVersion, Revision, Snapshot } from './record.js';

/** Characters for each revision. A head is one Secret of 1 MiB, and holds up to 100 revisions with their inline objects. */
const ROOM = { images: 1024, charts: 512 };

export type Versions = Pick<Revision, 'images' | 'moreImages' | 'charts'>;

/** What a release runs, in the order of its objects. Hooks come and go, so theirs do not count. */
export function imagesOf(objects: readonly KubeObject[]): string[] {
  const named = objects.filter((object) => !isHook(object)).flatMap(imageHolders);
  return [...new Set(named.map(({ image }) => image))].filter((image) => parseImage(image));
}

/** The revisions of 0.1.0 list no charts, but charts label their objects `helm.sh/chart: NAME-VERSION` by convention. */
export function chartsIn({ items, charts }: Pick<Snapshot, 'items' | 'charts'>): ChartVersion[] {
  if (charts) return charts.map(({ chart, version, appVersion }) => ({ name: chart, version, appVersion }));
  const labels = items.flatMap(
    ({ object, chartPart }) => (chartPart && object.metadata.labels?.['helm.sh/chart']) || [],
  );
  return [...new Set(labels)].flatMap((label) => {
    const [, name, version] = /^(.+?)-(v?\d+\.\d+\.\d+.*)$/.exec(label) ?? [];
    // A label cannot hold the "+" of a version's build.
    return name && version ? { name, version: version.replace('_', '+') } : [];
  });
}

/** What the summary of a revision says of its objects and charts, cut to fit the head. */
export function versionsOf(objects: readonly KubeObject[], charts: readonly ChartVersion[] = []): Versions {
  const all = imagesOf(objects);
  const images = within(all, ROOM.images);
  return {
    images,
    moreImages: all.length - images.length || undefined,
    charts: within(
      charts.map(({ name, version, appVersion }) => ({ name, version, appVersion })),
      ROOM.charts,
    ),
  };
}

function within<T>(list: readonly T[], room: number): T[] {
  return list.filter((item) => (room -= JSON.stringify(item).length + 1) >= 0);
}
