import type { Problem } from '../failure.js';
import { at, type Fields, isFields } from '../kubernetes/object.js';
import { chartsOf, type ProjectSource, runsPrograms } from '../project/source.js';
import { listed, nearest } from '../text/words.js';
import type { Job } from './job.js';
import { assign, type Assignment, mergeValues } from './values.js';

// Which source reads which of the values. One that nothing reads would leave the defaults running, in a deploy that
// reports success.

type WithSources = { sources: readonly ProjectSource[] };

function chartNames(job: WithSources): string[] {
  return chartsOf(job).map(({ name }) => name);
}

/** Whether one chart is all that reads values, so that they need not stand under its name. */
function hasOnlyChart(job: WithSources): boolean {
  return chartNames(job).length === 1 && !runsPrograms(job);
}

/** A project's own values serve all its environments. This leaves out those that only another environment reads. */
export function forEnvironment(
  values: Fields,
  {
    project,
    layers,
  }: { project: WithSources & { environments: Record<string, WithSources> }; layers: WithSources[] },
): Fields {
  const here = { sources: layers.flatMap(({ sources }) => sources) };
  if (runsPrograms(here)) return values;
  const others = Object.values(project.environments).map(({ sources }) => ({
    sources: [...project.sources, ...sources],
  }));
  const readElsewhere = (key: string): boolean =>
    others.some(
      (other) =>
        chartNames(other).includes(key) ||
        (!hasOnlyChart(here) && (runsPrograms(other) || hasOnlyChart(other))) ||
        (key === 'global' && chartNames(other).length > 0),
    );
  const named = chartNames(here).length > 0 ? [...chartNames(here), 'global'] : [];
  return Object.fromEntries(
    Object.entries(values).filter(([key]) => named.includes(key) || !readElsewhere(key)),
  );
}

/** The keys of the values that reach no source. A program may read any, and a template need not read all. */
function unreadValues(job: Job): string[] {
  const charts = chartNames(job);
  const takesAll = charts.length > 0 && (!job.valuesByChart || hasOnlyChart(job));
  if (job.placeholders || runsPrograms(job) || takesAll) return [];
  const named = charts.length > 0 ? [...charts, 'global'] : [];
  return Object.entries(assign(job.values, job.assignments))
    .filter(([key, value]) => !named.includes(key) || !(value === null || isFields(value)))
    .map(([key]) => key);
}

export function unreadProblems(job: Job): Problem[] {
  const unread = unreadValues(job);
  const [first] = unread;
  if (first === undefined) return [];
  const charts = chartNames(job);
  const guess = charts.includes(first) ? undefined : nearest(first, charts);
  const fix =
    charts.length === 0
      ? 'remove them: only charts and KCL or Nickel programs take values'
      : `${guess ? `did you mean "${guess}"? ` : ''}put a chart's values in a map under its name: ${listed(charts)}`;
  return [{ place: 'values', cause: `has keys that no source reads: ${listed(unread)}`, fix }];
}

export interface Chart {
  name: string;
  /** Its values.yaml, with each subchart's under that one's name. */
  defaults: Fields;
}

/** What a chart gets of the project's and the caller's values, as Helm is to see them. */
export interface ChartValues {
  layers: Fields[];
  assignments: Assignment[];
}

/**
 * Under the chart's name stand the values for that chart. But a chart may have a key of that name itself, as `redis`
 * has `redis.port`: its defaults then tell which is meant.
 */
function isOwnKey({ name, defaults }: Chart, keys: readonly string[], besideOthers: boolean): boolean {
  const own = defaults[name];
  if (!isFields(own)) return false;
  const fits = (fields: Fields): number => keys.filter((key) => Object.hasOwn(fields, key)).length;
  return fits(own) === fits(defaults) ? besideOthers : fits(own) > fits(defaults);
}

/** The part of the values that can make a difference to a chart. */
export function visibleToChart(job: Job, name: string): unknown {
  return !job.valuesByChart || hasOnlyChart(job) ? job.values : [job.values[name], job.values.global];
}

export function chartValues(job: Job, chart: Chart): ChartValues {
  if (!job.valuesByChart) return { layers: job.valueLayers, assignments: job.assignments };
  const { name } = chart;
  const only = hasOnlyChart(job);
  const layers = job.valueLayers.map((layer) => {
    const besideOthers = Object.keys(layer).some((key) => key !== name && key !== 'global');
    const parts = Object.entries(layer).map(([key, value]): Fields => {
      if (key !== name) return only || (key === 'global' && isFields(value)) ? { [key]: value } : {};
      if (!isFields(value)) return only && value !== null ? { [key]: value } : {};
      return only && isOwnKey(chart, Object.keys(value), besideOthers) ? { [key]: value } : value;
    });
    // As for a subchart, `global` overrides what stands under the name.
    return mergeValues(...parts, isFields(layer.global) ? { global: layer.global } : {});
  });
  const assignments = job.assignments.flatMap((given) => {
    const { path } = given;
    const [first, second] = path;
    if (first === name && typeof second === 'string' && !(only && isOwnKey(chart, [second], false)))
      return [{ ...given, path: path.slice(1) }];
    return only || first === 'global' ? [given] : [];
  });
  return { layers, assignments };
}

/**
 * The top-level keys that a chart cannot read, since none of its texts has the word. Each entry is one layer or one
 * assignment, and `whole` says that nothing else of it is read either. A chart that takes `.Values` as a whole may read any.
 */
export function unreadByChart(
  { layers, assignments }: ChartValues,
  texts: readonly string[],
): { keys: string[]; whole: boolean }[] {
  // Values may be templates themselves, for `tpl`.
  const templated = JSON.stringify([layers, assignments]).match(/\{\{.*?\}\}/g) ?? [];
  const all = [...texts, ...templated];
  const given = [...layers.map(Object.keys), ...assignments.map(({ path }) => [String(at(path, 0))])];
  const isRead = (key: string): boolean =>
    key === 'global' || key === 'tags' || all.some((text) => text.includes(key));
  const unread = given
    .map((keys) => ({ keys: keys.filter((key) => !isRead(key)), whole: !keys.some(isRead) }))
    .filter(({ keys }) => keys.length > 0);
  return unread.length > 0 && all.some((text) => /[."]Values\b(?!\.\w)/.test(text)) ? [] : unread;
}
