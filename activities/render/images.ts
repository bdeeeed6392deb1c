import pLimit from 'p-limit';
import { explicitTagResolver, tagsIn } from '../../model/images/own-images.js';
import { containerImages, imageHolders } from '../../model/images/image-fields.js';
import { chartsOf } from '../../model/project/source.js';
import type { Bundle, Item } from '../../model/render/bundle.js';
import { resolveDigest, type ResolveOptions } from '../oci/resolve-digest.js';
import { valuesIn } from './layers.js';
import type { RenderContext } from './renderer.js';

const AT_ONCE = 8;

/** Adds to each container's tag the digest that it stands for now: one and the same in every cluster. */
export async function pinDigests(bundles: readonly Bundle[], options: ResolveOptions): Promise<void> {
  const objects = [...new Set(bundles.flatMap(({ items }) => items.map(({ object }) => object)))];
  // A YAML alias puts one container in several places. Istio's injector replaces the image `auto`.
  const loose = [...new Set(objects.flatMap(containerImages))].filter(
    ({ image }) => !image.includes('@') && image !== 'auto',
  );
  const digests = new Map(
    await pLimit(AT_ONCE).map(new Set(loose.map(({ image }) => image)), async (image) => {
      return [image, await resolveDigest(image, { ...options, objects })] as const;
    }),
  );
  for (const container of loose) container.image += `@${digests.get(container.image)}`;
}

export function setOwnImages(items: readonly Item[], { job, tree, values, warn }: RenderContext): void {
  if (Object.keys(job.images.own).length === 0) return;
  const charts = chartsOf(job).filter(({ name }) => items.some(({ group }) => group === name));
  const given = [values, ...charts.flatMap((chart) => [chart.values, ...valuesIn(chart.valuesFiles, tree)])];
  const resolve = explicitTagResolver(job.images, tagsIn(given), warn);
  for (const { object, chartPart } of items)
    for (const holder of imageHolders(object)) holder.image = resolve(holder.image, chartPart === 'chart');
}
