// Clusters may have values of their own. A source is rendered once for each set of values that it can tell apart.
import { canonical } from '../../model/data/canonical.js';
import { grouped, ownValue } from '../../model/data/keyed.js';
import { chartOf, type ProjectSource, typeOf } from '../../model/project/source.js';
import type { Job } from '../../model/render/job.js';
import { visibleToChart } from '../../model/render/readers.js';
import { assign, mergeValues } from '../../model/render/values.js';
import type { RenderContext } from './renderer.js';

/** The job as one cluster has it, with its values decrypted. */
export interface Variant extends Pick<RenderContext, 'job' | 'values' | 'hasDecryptedValues'> {
  cluster: string;
}

export function variantsOf(
  { job, tree, decryption }: Pick<RenderContext, 'job' | 'tree' | 'decryption'>,
  clusters: readonly string[],
): Promise<Variant[]> {
  async function decrypted(own: Job): Promise<Omit<Variant, 'cluster'>> {
    const files = own.valuesFiles.flatMap(({ path }) => {
      const bytes = tree.files.get(path);
      return bytes ? { bytes, shown: tree.show(path) } : [];
    });
    const callers = job.encryptedValues.map(({ shown, text }) => ({ shown, bytes: Buffer.from(text) }));
    const valueLayers = await decryption.values(own.valueLayers, [...files, ...callers]);
    const values = mergeValues(...valueLayers);
    return {
      job: { ...own, valueLayers, values },
      values: assign(values, job.assignments),
      hasDecryptedValues: valueLayers !== own.valueLayers,
    };
  }
  let common: ReturnType<typeof decrypted> | undefined;
  return Promise.all(
    clusters.map(async (cluster) => {
      const own = ownValue(job.byCluster, cluster);
      return { cluster, ...(await (own ? decrypted({ ...job, ...own }) : (common ??= decrypted(job)))) };
    }),
  );
}

/** Those in one group share a render, and with it any password that a chart invents. */
export function alikeFor(source: ProjectSource, variants: readonly Variant[]): [Variant, ...Variant[]][] {
  const chart = chartOf(source);
  const isBlind = typeOf(source).kind === 'plain' || new Set(variants.map(({ job }) => job)).size === 1;
  const keyOf = ({ job }: Variant): string =>
    isBlind ? '' : canonical(chart ? visibleToChart(job, chart.name) : job.values);
  return [...grouped(variants, keyOf).values()];
}
