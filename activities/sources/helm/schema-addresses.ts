// These work on the text of valid JSON, so that numbers keep their digits. A reference counts wherever it
// stands, since a pointer can make a schema of any part of a document.

/** A string, with its value if it is a key and that is a string too. */
const MEMBER = /("[^"\\]*(?:\\.[^"\\]*)*")(?:\s*:\s*("[^"\\]*(?:\\.[^"\\]*)*"))?/g;
const MEMBER_OR_BRACKET = new RegExp(`${MEMBER.source}|[[\\]{}]`, 'g');
const REFERENCES = ['$ref', '$dynamicRef', '$recursiveRef', '$schema'];
/** They move the base of references. Draft 4 has the second. */
const IDS = ['$id', 'id'];
/** Values are compared with what these hold. */
const DATA = ['const', 'enum'];
/** The keys under these are names, and no keywords. */
const BY_NAME = [
  'properties',
  'patternProperties',
  '$defs',
  'definitions',
  'dependentSchemas',
  'dependencies',
];
const BUILT_INTO_HELM =
  /^https?:\/\/json-schema\.org\/(draft-0[467]\/|draft\/(2019-09|2020-12)\/)?schema(#|$)/;
/** Helm loads nothing by any other scheme. */
const ORIGIN = /^(?:(https?|file):|(?=\/\/))(?:\/\/([^/?#]*))?/i;

/** The address that a member holds, unless that stays within its document or within Helm. */
function addressIn(key: string, value: string | undefined): string | undefined {
  if (!value) return undefined;
  const name = JSON.parse(key) as string;
  if (!REFERENCES.includes(name) && !IDS.includes(name)) return undefined;
  const address = JSON.parse(value) as string;
  const stays = address.startsWith('#') || (REFERENCES.includes(name) && BUILT_INTO_HELM.test(address));
  return stays ? undefined : address;
}

interface Nesting {
  holds: 'keywords' | 'names' | 'data';
  ids: number[];
  /** Whether there is a reference in it, at any depth. */
  refers: boolean;
}

/** The offsets of the ids that are data. One with a reference in its scope is left out, since it could misdirect that. */
function idsInData(schema: string): Set<number> {
  const found = new Set<number>();
  const outer: Nesting[] = [];
  let current: Nesting = { holds: 'names', ids: [], refers: false };
  let name = '';
  for (const { 0: token, 1: key, 2: value, index } of schema.matchAll(MEMBER_OR_BRACKET)) {
    if (token === '{' || token === '[') {
      outer.push(current);
      current = { holds: heldUnder(name, current), ids: [], refers: false };
    } else if (!key) {
      const { ids, refers } = current;
      if (!refers) for (const id of ids) found.add(id);
      current = outer.pop() ?? current;
      current.refers ||= refers;
    }
    name = key ? (JSON.parse(key) as string) : '';
    if (value && REFERENCES.includes(name)) current.refers = true;
    if (value && IDS.includes(name) && current.holds === 'data') current.ids.push(index);
  }
  return found;
}

function heldUnder(name: string, { holds }: Nesting): Nesting['holds'] {
  if (holds !== 'keywords') return holds === 'data' ? 'data' : 'keywords';
  if (DATA.includes(name)) return 'data';
  return BY_NAME.includes(name) ? 'names' : 'keywords';
}

export function isSelfContained(schema: string): boolean {
  for (const [, key = '', value] of schema.matchAll(MEMBER))
    if (addressIn(key, value) !== undefined) return false;
  return true;
}

/** The schema from `url`, with another origin in each address that has one. That of all files is `file://`. */
export function withOrigins(
  schema: string,
  url: string | undefined,
  replace: (origin: string) => string,
): string {
  const ownScheme = url?.split(':')[0] ?? 'https';
  const data = idsInData(schema);
  return schema.replace(MEMBER, (member, key: string, value: string | undefined, offset: number) => {
    if (data.has(offset)) return member;
    const address = addressIn(key, value) ?? '';
    const [start, scheme = ownScheme, host = ''] = ORIGIN.exec(address) ?? [];
    if (start === undefined) return member;
    const origin = /^file$/i.test(scheme) ? 'file://' : `${scheme.toLowerCase()}://${host}`;
    // Without a slash, the rest of "file:name" would become part of the new host.
    const rest = address.slice(start.length).replace(/^(?=[^/?#])/, '/');
    return `${key}:${JSON.stringify(replace(origin) + rest)}`;
  });
}
