import { imageHolders } from '../images/image-fields.js';
import { parseImage } from '../images/reference.js';
import type { KubeObject } from '../kubernetes/object.js';
import { isHook } from '../plan/hooks.js';
import type { ChartVersion, Revision } from './record.js';

/** Characters for each revision. A head is one Secret of 1 MiB, and holds up to 100 revisions with their inline objects. */
const ROOM = { images: 1024, charts: 512 };

export type Versions = Pick<Revision, 'images' | 'moreImages' | 'charts'>;

/** What a release runs, in the order of its objects. Hooks come and go, so theirs do not count. */
export function imagesOf(objects: readonly KubeObject[]): string[] {
  const named = objects.filter((object) => !isHook(object)).flatMap(imageHolders);
  return [...new Set(named.map(({ image }) => image))].filter((image) => parseImage(image));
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
