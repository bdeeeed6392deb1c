import { invalidInput } from '../../../model/failure.js';
import { at, type Fields, isFields, listAt } from '../../../model/kubernetes/object.js';
import { type ChartValues, chartValues, unreadByChart } from '../../../model/render/readers.js';
import { integersOf, parseSet } from '../../../model/render/set-flags.js';
import { assign, type Assignment, mergeValues } from '../../../model/render/values.js';
import { didYouMean, listed } from '../../../model/text/words.js';
import { documentsIn } from '../../../source/documents/read.js';
import type { Files } from '../../../source/pack/tree.js';
import { decodeLossy } from '../../../source/text.js';
import { valuesIn } from '../../render/layers.js';
import type { RenderContext } from '../../render/renderer.js';
import { CHART_FILE, type HelmSource } from './definition.js';

/** In rising order: the source's files, its inline values, the environment's and the caller's values, `--set`. */
export async function valuesFor(
  source: HelmSource,
  files: Files,
  context: RenderContext,
): Promise<{ values: Fields; own: Fields; integers: Assignment[] }> {
  const { job, tree, decryption } = context;
  const { name } = source;
  const namesChart = Object.hasOwn(context.values, name);
  const given = chartValues(job, { name, defaults: namesChart ? defaultsOf(files, name) : {} });
  const named = source.valuesFiles
    .map((path) => tree.resolve(path))
    .map((key) => ({ bytes: tree.read(key), shown: tree.show(key) }));
  const own = mergeValues(
    ...(await decryption.values(valuesIn(source.valuesFiles, tree), named)),
    source.values,
  );
  if (!job.placeholders) checkRead(name, given, [JSON.stringify(own)], files, context);
  const values = assign(mergeValues(own, ...given.layers), given.assignments);
  const declared = (source.integers ?? [])
    .flatMap((key) => parseSet(`${key}=0`))
    .map((each) => ({ ...each, value: at(values, ...each.path) }))
    .filter(({ value }) => typeof value === 'number' || isTooLongForFloat(value));
  const integers = integersOf([...given.assignments, ...declared], values);
  // A schema is checked before the prelude runs, and must see a number in place of a large integer's text.
  const numbers = integers.map(({ path, value }) => ({ path, value: Number(value) }));
  return { values: assign(values, numbers), own, integers };
}

/** Such an integer keeps its digits only as text. */
function isTooLongForFloat(value: unknown): boolean {
  return typeof value === 'string' && Math.abs(Number(value)) > Number.MAX_SAFE_INTEGER;
}

/** An umbrella chart often has a subchart of its own name, whose values are its own too. */
function defaultsOf(files: Files, name: string): Fields {
  const read = (key: string): Fields => {
    return mergeValues(...documentsIn(files.get(key)).filter(isFields));
  };
  const aliased = listAt(read(CHART_FILE), 'dependencies').find((each) => at(each, 'alias') === name);
  const wanted = at(aliased, 'name') ?? name;
  const subchart = [...files.keys()].find(
    (key) => /^charts\/[^/]+\/Chart\.yaml$/.test(key) && read(key).name === wanted,
  );
  const inherited = subchart ? { [name]: read(subchart.replace(/Chart\.yaml$/, 'values.yaml')) } : {};
  return mergeValues(inherited, read('values.yaml'));
}

/** A file that the chart reads in part may have spare keys, as Helm allows. One that it cannot read at all is a mistake. */
function checkRead(
  name: string,
  given: ChartValues,
  more: string[],
  files: Files,
  { warn }: RenderContext,
): void {
  if (given.assignments.length + given.layers.flatMap(Object.keys).length === 0) return;
  const texts = [...files].flatMap(([key, bytes]) => (key.endsWith('.md') ? [] : decodeLossy(bytes)));
  const unread = unreadByChart(given, [...texts, ...more]);
  const keys = [...new Set(unread.flatMap((each) => each.keys))];
  if (keys.length === 0) return;
  const known = [...Object.keys(defaultsOf(files, name)), name];
  const cause = `has keys that the chart ${name} does not read: ${listed(keys)}`;
  const fix = didYouMean(keys[0] ?? '', known, "compare them with the chart's values.yaml, or remove them");
  if (unread.some(({ whole }) => whole)) throw invalidInput({ place: 'values', cause, fix });
  warn('values', cause, fix);
}
