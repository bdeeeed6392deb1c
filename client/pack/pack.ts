import { isUtf8 } from 'node:buffer';
import { join, parse, resolve } from 'node:path';
import { buffer } from 'node:stream/consumers';
import { invalidInput } from '../../model/failure.js';
import type { Fields } from '../../model/kubernetes/object.js';
import type { InputFile } from '../../model/render/inputs.js';
import { parseSet, parseSetJson, parseSetString } from '../../model/render/set-flags.js';
import { type Assignment, mergeValues } from '../../model/render/values.js';
import { encryptedParts } from '../../source/documents/encrypted.js';
import { inputFileOf, readValues, refuseEncrypted } from '../../source/documents/values.js';
import { emptyPack, encodePack, type Pack } from '../../source/pack/format.js';
import { gatherPaths, gatherProject } from '../../source/pack/gather.js';
import { isWithin } from '../../source/pack/ignore-rules.js';
import { checkoutAt, repositoryOf } from '../../source/pack/git.js';
import { decodeText } from '../../source/text.js';
import { collectorFor, collectorOfProject } from './bounds.js';
import { findProjectFile } from './locate.js';
import { isRegistryChart, registryCharts } from './registry-chart.js';

const STANDARD_INPUT = '<stdin>';

export interface PackOptions {
  cwd?: string;
  /** In rising order of precedence: files ("-" is standard input), values, then Helm's flags in Helm's syntax. */
  valuesFiles?: readonly string[];
  values?: Fields;
  setJson?: readonly string[];
  set?: readonly string[];
  setString?: readonly string[];
  setFile?: readonly string[];
  /** Of the chart that is named by an oci:// reference. */
  chartVersion?: string;
  /** What the path "-" stands for. */
  stdin?: Uint8Array;
}

/** Packs files, folders, charts, kustomizations and programs, with whatever they refer to. */
export async function packPaths(given: readonly string[], options: PackOptions = {}): Promise<Uint8Array> {
  const charts = registryCharts(given, options.chartVersion);
  const paths = given.filter((path) => !isRegistryChart(path));
  const cwd = resolve(options.cwd ?? '.');
  const named = paths.map((path) => resolve(cwd, path === '-' ? STANDARD_INPUT : path));
  const around = [...named, cwd].map(repositoryOf);
  const homes = around.filter((folder) => folder !== undefined);
  const top = around[0] ?? (named.every((path) => isWithin(cwd, path)) ? cwd : (named[0] ?? cwd));
  const collector = await collectorFor(cwd, top, [...named, ...homes, cwd], true);
  if (paths.includes('-')) collector.put(join(cwd, STANDARD_INPUT), options.stdin ?? new Uint8Array());
  const pack = await gatherPaths(collector, named);
  return withValues({ ...pack, sources: [...pack.sources, ...charts] }, options);
}

/** Packs what one environment of a project needs. Without a file, it looks for windlass.yaml from `cwd` upwards. */
export async function packProject(
  given: string | undefined,
  environment: string | undefined,
  options: PackOptions & { ownOnly?: boolean } = {},
): Promise<Uint8Array> {
  const cwd = resolve(options.cwd ?? '.');
  const file = findProjectFile(cwd, given);
  const repository = repositoryOf(file);
  const collector = await collectorOfProject(cwd, file);
  const [pack, checkout] = await Promise.all([
    gatherProject(collector, file, environment, options),
    repository === undefined ? undefined : checkoutAt(repository),
  ]);
  const dirty = checkout?.isDirty([...pack.files.keys()].map((key) => join(collector.bounds.root, key)));
  return withValues({ ...pack, commit: checkout?.commit, dirty }, options);
}

/** Packs what may be secret about a source that the worker fetches: values, and a URL with a login. */
export function packValues(options: PackOptions, gitUrl?: string): Promise<Uint8Array> {
  return withValues({ ...emptyPack(), gitUrl }, options);
}

async function withValues(
  pack: Pack,
  {
    cwd = '.',
    valuesFiles = [],
    setJson = [],
    set = [],
    setString = [],
    setFile = [],
    ...options
  }: PackOptions,
): Promise<Uint8Array> {
  // A mistake is reported here, before anything is uploaded.
  set.forEach(parseSet);
  const here = resolve(cwd);
  const reader = await collectorFor(here, here, [parse(here).root], false);
  const bytesOf = (file: string): Promise<Uint8Array | undefined> =>
    file === '-' ? buffer(process.stdin) : reader.file(resolve(here, file));
  const layers: Fields[] = [];
  const read: InputFile[] = [];
  const encryptedValues: Pack['encryptedValues'] = [];
  for (const file of valuesFiles) {
    const bytes = await bytesOf(file);
    if (!bytes) continue;
    const shown = file === '-' ? STANDARD_INPUT : file;
    layers.push(readValues(bytes, shown));
    if (encryptedParts(bytes, shown)) encryptedValues.push({ shown, text: decodeText(bytes) });
    read.push(inputFileOf(bytes, reader.key(resolve(here, shown)), shown));
  }
  const setText: Assignment[] = setString.flatMap((text) => parseSetString(text));
  const contentsOf = async (file: unknown): Promise<string> =>
    textOf(String(file), await bytesOf(String(file)));
  for (const { path, value } of setFile.flatMap((text) => parseSetString(text, '--set-file')))
    setText.push({
      path,
      value: await (Array.isArray(value) ? Promise.all(value.map(contentsOf)) : contentsOf(value)),
    });
  if (reader.problems.length > 0) throw invalidInput(...reader.problems);
  return encodePack({
    ...pack,
    values: mergeValues(...layers, options.values),
    valuesFiles: read,
    encryptedValues,
    setJson: setJson.flatMap(parseSetJson),
    set: [...set],
    setText,
  });
}

/** Helm takes the bytes as they are, with a byte order mark and with carriage returns. */
function textOf(file: string, bytes: Uint8Array = new Uint8Array()): string {
  refuseEncrypted(bytes, file);
  if (isUtf8(bytes)) return Buffer.from(bytes).toString();
  const fix = 'save it as UTF-8, or give it in base64 and decode that in the chart';
  throw invalidInput({ place: `--set-file ${file}`, cause: 'is not UTF-8 text', fix });
}
