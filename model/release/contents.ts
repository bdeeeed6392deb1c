// What users may read of a stored revision.
import { sameValue } from '../data/canonical.js';
import { WindlassError } from '../failure.js';
import { display, identity, type KubeObject } from '../kubernetes/object.js';
import { maskedManifest, maskedObject } from '../mask/masker.js';
import { ReleaseMasker } from '../mask/release.js';
import { diffObjects } from '../plan/diff.js';
import { isHook } from '../plan/hooks.js';
import { maskDiff } from '../plan/mask.js';
import type { Change } from '../run/status.js';
import { listed } from '../text/words.js';
import type { RevisionContents, RevisionRequest } from './reads.js';
import type { Head, KeptRevision, Snapshot } from './record.js';

/** Revision `wanted`, or else the latest, of those whose objects the record has. */
export function storedRevision({ revisions }: Pick<Head, 'revisions'>, wanted?: number): KeptRevision {
  const stored = revisions.filter(({ snapshot }) => snapshot);
  const found = wanted === undefined ? stored.at(-1) : stored.find(({ number }) => number === wanted);
  if (found) return found;
  const known = revisions.find(({ number }) => number === wanted);
  const cause = known
    ? `revision ${wanted} (${known.operation}, ${known.outcome}) did not keep its objects`
    : `the release has no revision ${wanted ?? 'with objects yet'}`;
  const numbers = stored.map(({ number }) => String(number)).reverse();
  const fix = stored.length > 0 ? `\n  fix: name one of ${listed(numbers, 20)}` : '';
  throw new WindlassError('NotFound', cause + fix);
}

export function partOf(
  { number, outcome }: KeptRevision,
  snapshot: Snapshot,
  { part, showSecrets }: Pick<RevisionRequest, 'part'> & { showSecrets?: boolean },
): RevisionContents {
  if (part !== 'manifest' && !snapshot.charts && snapshot.items.some(({ chartPart }) => chartPart)) {
    const cause = `revision ${number} was recorded by Windlass 0.1.0, which kept no ${part}`;
    throw new WindlassError('NotFound', `${cause}\n  fix: \`windlass get manifest\` shows its objects`);
  }
  const plain = select(snapshot, part);
  const shown = showSecrets ? plain : select(snapshot, part, new ReleaseMasker([snapshot]));
  return { revision: number, outcome, masked: !sameValue(plain, shown), ...shown };
}

function select(
  { items, charts = [] }: Snapshot,
  part: RevisionRequest['part'],
  masker?: ReleaseMasker,
): Pick<RevisionContents, RevisionRequest['part']> {
  switch (part) {
    case 'manifest':
      return { manifest: items.map(({ object }) => (masker ? maskedManifest(object, masker) : object)) };
    case 'values':
      return {
        values: Object.fromEntries(
          charts.map(({ name, values }) => [name, masker?.values(values) ?? values]),
        ),
      };
    case 'notes':
      return {
        notes: Object.fromEntries(
          charts.flatMap(({ name, notes }) => (notes ? [[name, masker?.text(notes) ?? notes]] : [])),
        ),
      };
  }
}

/** How one revision's objects differ from another's, masked. `write` gives a whole object as text. */
export function changesBetween(
  cluster: string,
  [from, to]: [Snapshot, Snapshot],
  write: (object: KubeObject) => string,
): Change[] {
  const masker = new ReleaseMasker([from, to]);
  const [before, after] = [byName(from), byName(to)];
  const written = [...after].flatMap(([key, object]): Change[] => {
    const old = before.get(key);
    const about = { cluster, object: display(object) };
    if (!old) return [{ ...about, action: 'create', content: write(maskedObject(object, masker)) }];
    const version = { path: ['apiVersion'], before: old.apiVersion, after: object.apiVersion };
    const differences = [...(version.before === version.after ? [] : [version]), ...diffObjects(old, object)];
    if (differences.length === 0) return [];
    return [{ ...about, action: 'update', diff: maskDiff(object, differences, masker) }];
  });
  const gone = [...before].filter(([key]) => !after.has(key));
  return [
    ...written,
    ...gone.map(([, old]): Change => ({ cluster, object: display(old), action: 'delete' })),
  ];
}

/** A generated name differs in every run, and a hook may share its name with an ordinary object. */
function byName({ items }: Snapshot): Map<string, KubeObject> {
  const objects = new Map<string, KubeObject>();
  for (const { object } of items) {
    const name = object.metadata.generateName ?? object.metadata.name;
    let key = `${isHook(object)} ${identity({ ...object, metadata: { ...object.metadata, name } })}`;
    while (objects.has(key)) key += '+';
    objects.set(key, object);
  }
  return objects;
}
