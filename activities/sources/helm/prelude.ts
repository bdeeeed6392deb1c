/*
 * `helm template` has no flag for the revision, takes integers only on its command line, which every user of the
 * machine can read, adds its own built-in APIs to those that it is given, and drops the notes. Templates share their
 * top-level objects, though, so one that is rendered first can put these right, and one that comes last can print.
 */
import type { Assignment, ValuePath } from '../../../model/render/values.js';
import { grouped } from '../../../model/data/keyed.js';
import type { Files } from '../../../source/pack/tree.js';

/** In the list of APIs, it stands between Helm's and the cluster's. It is absent where Helm asks the cluster itself. */
const DIVIDER = 'windlass.dev/served';
const NOTES = /^# windlass-notes: (\S*)$/m;

export interface Corrections {
  revision?: number;
  served?: string[];
  /** What the chart's own CRDs are about to add. */
  coming?: string[];
  integers: Assignment[];
}

/** Helm renders the deepest path first. */
export function preludePath(files: Files): string {
  const depth = [...files.keys()].reduce((most, key) => Math.max(most, key.split('/').length), 0);
  return `templates/${'w/'.repeat(depth)}windlass.yaml`;
}

export function apiFlags({ served = [], coming = [] }: { served?: string[]; coming?: string[] }): string[] {
  const all = [...(served.length > 0 ? [DIVIDER] : []), ...served, ...coming];
  return all.map((api) => `--api-versions=${api}`);
}

export function prelude({ revision, served, coming = [], integers }: Corrections): string {
  const globals = integers.filter(({ path }) => path[0] === 'global');
  const actions = [
    // Each subchart has top-level objects of its own, and a copy of the global values.
    'define "windlass.each"',
    '$_ := set .chart "Capabilities" .capabilities',
    ...['with .chart', ...toIntegers(globals), 'end'],
    'range .chart.Subcharts',
    '$_ := include "windlass.each" (dict "chart" . "capabilities" $.capabilities)',
    ...['end', 'end'],

    'define "windlass.apis"',
    `$all := dict ${coming.map((api) => `${quoted(api)} true`).join(' ')}`,
    ...['range .APIVersions', '$_ := set $all . true', 'end'],
    ...['toJson $all', 'end'],

    ...(revision ? [`$_ := set .Release "Revision" ${revision}`] : []),
    ...toIntegers(integers),
    '$capabilities := .Capabilities',
    ...(served ? SERVED_ONLY : []),
    '$_ := include "windlass.each" (dict "chart" . "capabilities" $capabilities)',
  ];
  return actions.map((action) => `{{- ${action} -}}\n`).join('');
}

/** A slice of the list keeps its method `Has`. A copy of the version would lose its methods, so it gets their results. */
const SERVED_ONLY = [
  '$kube := .Capabilities.KubeVersion',
  '$kube = dict "Version" $kube.Version "Major" $kube.Major "Minor" $kube.Minor',
  '$_ := set $kube "GitVersion" .Capabilities.KubeVersion.GitVersion',
  '$_ := set $kube "String" .Capabilities.KubeVersion.String',
  'range $index, $api := .Capabilities.APIVersions',
  `if eq $api "${DIVIDER}"`,
  '$served := slice $.Capabilities.APIVersions (add1 $index)',
  '$capabilities = dict "APIVersions" $served "KubeVersion" $kube "HelmVersion" $.Capabilities.HelmVersion',
  ...['end', 'end'],
];

/** After `SERVED_ONLY`, a template that prints the version whole has to ask for its text. */
export function withPrintableVersion(template: string): string {
  return template.replace(/(?<=\{\{-?\s*[$\w.]*\.Capabilities\.KubeVersion)(?=\s*-?\}\})/g, '.String');
}

/** For `lookup`, Helm 4 asks the cluster for its APIs and takes no others, so the question goes to the prelude's list. */
export function withComingApis(template: string): string {
  const asked = /(?<=[\s({|])([$\w.]*\.Capabilities)\.APIVersions\.Has\b/g;
  return template.replace(asked, 'hasKey (include "windlass.apis" $1 | fromJson)');
}

/** JSON's escapes are Go's too. */
const quoted = (step: string | number): string => JSON.stringify(step);
const valueAt = (path: ValuePath): string => `(index .Values ${path.map(quoted).join(' ')})`;

/** Only a map can be changed in place, so a list that holds an integer is made anew. */
function toIntegers(integers: readonly Assignment[]): string[] {
  const keyed = (path: ValuePath): ValuePath =>
    path.slice(0, path.findLastIndex((step) => typeof step === 'string') + 1);
  return [...grouped(integers, ({ path }) => JSON.stringify(keyed(path))).values()].map((same) => {
    const path = keyed(same[0].path);
    const holder = path.length > 1 ? valueAt(path.slice(0, -1)) : '.Values';
    return `$_ := set ${holder} ${quoted(path.at(-1) ?? '')} ${converted(path, same)}`;
  });
}

function converted(path: ValuePath, within: readonly Assignment[]): string {
  const found = valueAt(path);
  const own = within.find((integer) => integer.path.length === path.length);
  // The number is read from the values, unless it has lost digits there. A parent's global may have taken its place.
  if (own) {
    const exact = typeof own.value === 'string' ? quoted(String(BigInt(own.value))) : found;
    return `(ternary (int64 ${exact}) ${found} (kindIs "float64" ${found}))`;
  }
  const indexOf = (integer: Assignment): number => Number(integer.path[path.length]);
  const parts: string[] = [];
  let from = 0;
  for (const same of grouped(
    within.toSorted((a, b) => indexOf(a) - indexOf(b)),
    (each) => String(indexOf(each)),
  ).values()) {
    const index = indexOf(same[0]);
    parts.push(`(slice ${found} ${from} ${index})`, `(list ${converted([...path, index], same)})`);
    from = index + 1;
  }
  return `(concat ${parts.join(' ')} (slice ${found} ${from}))`;
}

/** Prints the chart's notes as a comment. Of the templates at the top, Helm renders the first in the alphabet last. */
export const NOTES_TEMPLATE = {
  path: 'templates/!notes.yaml',
  text: '# windlass-notes: {{ include (print .Template.BasePath "/NOTES.txt") . | replace "<no value>" "" | b64enc }}\n',
};

export function notesIn(output: string): string | undefined {
  const own = output.split(`/${NOTES_TEMPLATE.path}\n`)[1] ?? '';
  return (
    Buffer.from(NOTES.exec(own)?.[1] ?? '', 'base64')
      .toString()
      .trim() || undefined
  );
}
