import pLimit from 'p-limit';
import { memoised } from '../../model/data/keyed.js';
import { explicitTagResolver, tagsIn } from '../../model/images/own-images.js';
import { containerImages, imageHolders } from '../../model/images/image-fields.js';
import { chartsOf } from '../../model/project/source.js';
import type { Bundle } from '../../model/render/bundle.js';
import type { Items } from '../../model/render/items.js';
import { resolveDigest, type ResolveOptions } from '../oci/resolve-digest.js';
import { valuesIn } from './layers.js';
import type { RenderContext } from './renderer.js';
import type { Variant } from './variants.js';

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

export function setOwnImages(
  items: Items['items'],
  { job, tree, decryption, warn }: RenderContext,
  variants: readonly Variant[],
): void {
  if (Object.keys(job.images.own).length === 0) return;
  const charts = chartsOf(job).filter(({ name }) => items.some(({ group }) => group === name));
  const own = charts.flatMap((chart) => [chart.values, ...valuesIn(chart.valuesFiles, tree)]);
  const resolverOf = memoised((cluster?: string) => {
    const { values } = variants.find((each) => each.cluster === cluster) ?? variants[0] ?? {};
    const decrypted = decryption.data.map((data) => ({ tag: Buffer.from(data, 'base64').toString() }));
    return explicitTagResolver(job.images, tagsIn([values, ...own, ...decrypted]), warn);
  });
  for (const { object, chartPart, renderedFor } of items)
    for (const holder of imageHolders(object))
      holder.image = resolverOf(renderedFor?.[0])(holder.image, chartPart === 'chart');
}
