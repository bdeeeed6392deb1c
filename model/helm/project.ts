// The project that deploys what a Helm release runs.
import { mapValues } from '../data/keyed.js';
import { invalidInput } from '../failure.js';
import { at, type Fields, isFields, listAt } from '../kubernetes/object.js';
import { nameFrom } from '../project/draft.js';
import { type Release, releaseKey } from '../release/release.js';
import { assign, type Assignment, type ValuePath } from '../render/values.js';
import { DEFAULT_OPTIONS } from '../run/request.js';
import { listed } from '../text/words.js';
import type { HelmRevision } from './record.js';

/** Where a chart came from, which Helm does not record. */
export interface ChartOrigin {
  chart?: string;
  repo?: string;
  version?: string;
}

export interface ImportedProject {
  project: Fields;
  valuesFile: string;
  values: Fields;
  /** Where the chart is to be written, if no origin is given. */
  chartFolder?: string;
}

export interface ImportSettings {
  origin: ChartOrigin;
  revisions: number;
  cluster?: string;
  /** The chart has shown that it cannot do with floats, so the small numbers came from `--set` too. */
  smallIntegers?: boolean;
}

/** Go's words, in an error or in what it prints, for a float where a template needs an integer. */
export function missesInteger(text: string): boolean {
  return /incompatible types for comparison|got float64|%!\w\(float64=/.test(text);
}

export function projectFor(
  release: Release,
  revision: HelmRevision,
  { origin, revisions, cluster, smallIntegers }: ImportSettings,
): ImportedProject {
  const { name, version } = revision.chart.metadata;
  const isRemote = origin.repo !== undefined || origin.chart?.startsWith('oci://');
  if (!isRemote && origin.version !== undefined)
    throw invalidInput({ place: '--version', cause: 'needs --repo, or an oci:// reference in --chart' });
  const chartFolder = (origin.chart ?? origin.repo) ? undefined : `charts/${nameFrom(name)}`;
  if (chartFolder) checkWhole(release, revision);

  const valuesFile = `${release.name}.values.yaml`;
  const integers = integersIn(revision, smallIntegers ? 0 : 1e6);
  const helm = {
    name: release.name,
    chart: chartFolder ?? origin.chart ?? name,
    ...(origin.repo && { repo: origin.repo }),
    ...(isRemote && { version: origin.version ?? version }),
    valuesFiles: [valuesFile],
    ...(integers.length > 0 && { integers: integers.map(({ path }) => keyOf(path)) }),
  };
  const project = {
    ...{ version: 1, ...release, sources: [{ helm }] },
    ...(revisions > DEFAULT_OPTIONS.keepRevisions && { keepRevisions: Math.min(revisions, 100) }),
    ...(cluster && { environments: { [nameFrom(cluster)]: { cluster } } }),
  };
  return { project, valuesFile, values: assign(revision.config, integers), chartFolder };
}

/** A subchart need not be declared. It then shows only as the source of a manifest. */
function checkWhole(release: Release, { chart, manifest, hooks }: HelmRevision): void {
  const paths = [...manifest.matchAll(/^# Source: (.*)$/gm)].map(([, path]) => path);
  const subcharts = new Set([
    ...listAt(chart.metadata, 'dependencies').map(({ name }) => String(name)),
    ...[...paths, ...hooks.map(({ path }) => path)].flatMap(
      (path = '') => /^[^/]+\/charts\/([^/]+)\//.exec(path)?.[1] ?? [],
    ),
  ]);
  if (subcharts.size === 0 && chart.templates.length > 0) return;
  const lacking = subcharts.size > 0 ? `its subcharts (${listed([...subcharts])})` : 'its templates';
  throw invalidInput({
    place: `Helm release ${releaseKey(release)}`,
    cause: `its record has the chart ${chart.metadata.name} ${chart.metadata.version} without ${lacking}, and does not say where it came from`,
    fix: 'give --repo URL, or --chart with a folder, a .tgz or an oci:// reference; --version defaults to the one that runs',
  });
}

/**
 * Helm prints a million as 1e+06 if a file gave it, and as 1000000 if `--set` did. The record does not say which it
 * was, but the manifest does.
 */
function integersIn(
  { config, exactConfig = config, manifest, hooks }: HelmRevision,
  least: number,
): Assignment[] {
  const rendered = [manifest, ...hooks.map((hook) => hook.manifest)].join('\n');
  const under = (value: unknown, path: ValuePath): Assignment[] => {
    if (Array.isArray(value)) return value.flatMap((entry, index) => under(entry, [...path, index]));
    if (isFields(value)) return Object.entries(value).flatMap(([key, entry]) => under(entry, [...path, key]));
    if (typeof value !== 'number' || !Number.isInteger(value)) return [];
    if (Math.abs(value) < least || Math.abs(value) >= 2 ** 63) return [];
    const asFloat = value.toExponential().replace(/e\+(\d)$/, 'e+0$1');
    return rendered.includes(asFloat) ? [] : [{ path, value: at(exactConfig, ...path) }];
  };
  return under(config, []);
}

/** A path as `--set` writes it. */
function keyOf(path: ValuePath): string {
  const written = (step: string | number): string =>
    typeof step === 'number' ? `[${step}]` : `.${step.replace(/[\\.,=[]/g, '\\$&')}`;
  return path.map(written).join('').slice(1);
}

/**
 * A chart's defaults, less the texts that the release's values override. `helm upgrade --reuse-values` copies those
 * values into the defaults, and the chart's folder is meant for git.
 */
export function defaultsToWrite(defaults: unknown, given: unknown): unknown {
  if (given === undefined) return defaults;
  if (isFields(defaults))
    return mapValues(defaults, (value, key) => defaultsToWrite(value, isFields(given) ? given[key] : given));
  if (Array.isArray(defaults)) return [];
  return typeof defaults === 'string' ? '' : defaults;
}
