import { isCrd } from '../../../model/kubernetes/crd.js';
import {
  at,
  type Fields,
  isFields,
  type KubeObject,
  leaves,
  listAt,
} from '../../../model/kubernetes/object.js';
import type { Piece } from '../../../model/render/items.js';
import { documentsIn } from '../../../source/documents/read.js';
import type { Files } from '../../../source/pack/tree.js';

const TEMPLATE = /^(charts\/[^/]+\/)*templates\//;
const VALUES = /^(charts\/[^/]+\/)*values\.yaml$/;
const CRDS = /^(charts\/[^/]+\/)*crds\//;
const NO_TEMPLATE = /^(charts\/[^/]+\/)*(README[^/]*|CHANGELOG[^/]*|values[^/]*|ci\/.*)$/i;
const LOOKUP = /(\{\{-?|[(=|]|\b(if|with|range))\s*lookup\s+["`$(.]/;

export const isTemplate = (key: string): boolean => TEMPLATE.test(key);
export const isCrdFile = (key: string): boolean => CRDS.test(key) && /\.(ya?ml|json)$/.test(key);
export const asLatin1 = (bytes: Uint8Array): string => Buffer.from(bytes).toString('latin1');

/** What a chart may ask of its cluster. Each costs requests or a further render, which other charts are spared. */
export interface Needs {
  lookup: boolean;
  revision: boolean;
  apiVersions: boolean;
}

export function needsOf(files: Files, values: Fields): Needs {
  const templates = [...files].flatMap(([key, bytes]) => (isTemplate(key) ? asLatin1(bytes) : []));
  const usesTpl = templates.some((text) => /\btpl\b/.test(text));
  const texts = [...templates, ...(usesTpl ? textsForTpl(files, values) : [])];
  const has = (pattern: RegExp): boolean => texts.some((text) => pattern.test(text));
  return {
    lookup: has(LOOKUP),
    revision: has(/[."]Revision\b|\bto(Yaml|Json|PrettyJson) \$?\.Release\b(?!\.)/),
    apiVersions: has(/\.APIVersions\b|\bto(Yaml|Json|PrettyJson) \$?\.Capabilities\b(?!\.)/),
  };
}

/** Through `tpl`, any value and any of the chart's files may be a template. An example in a comment is not. */
function textsForTpl(files: Files, values: Fields): string[] {
  const others = [...files].flatMap(([key, bytes]) => {
    if (isTemplate(key) || isCrdFile(key)) return [];
    const text = asLatin1(bytes);
    if (!/lookup|Revision|APIVersions/.test(text)) return [];
    if (VALUES.test(key)) return leaves(documentsIn(bytes));
    return NO_TEMPLATE.test(key) ? [] : text;
  });
  return [...leaves(values), ...others].filter((text) => text.includes('{{'));
}

/** What the CRDs among these pieces will add to `.Capabilities.APIVersions`. */
export function apisDefinedBy(pieces: Iterable<Piece>): string[] {
  const apis = [...pieces].flatMap(({ value }) => {
    if (!isFields(value) || typeof value.apiVersion !== 'string' || !isCrd(value as KubeObject)) return [];
    const versions = listAt(value, 'spec', 'versions').filter((version) => at(version, 'served'));
    return versions.flatMap((version) => {
      const api = `${at<string>(value, 'spec', 'group')}/${String(version.name)}`;
      const scale = at(version, 'subresources', 'scale') ? [`${api}/Scale`] : [];
      return [api, `${api}/${at<string>(value, 'spec', 'names', 'kind')}`, ...scale];
    });
  });
  return [...new Set(apis)].sort();
}
