import { canonical } from '../data/canonical.js';
import { display, identity, type KubeObject, type ObjectRef, refOf } from '../kubernetes/object.js';
import type { InventoryEntry, KeptRevision } from '../release/record.js';
import { type Release, releaseKey } from '../release/release.js';
import type { Change } from '../run/status.js';
import { counted } from '../text/words.js';
import type { Bundle } from '../render/bundle.js';

/** An object whose marks and field manager change, and nothing else. */
export interface Transfer {
  ref: ObjectRef;
  uid?: string;
  /** The Helm release that it comes from or, when it is forgotten, goes to. */
  helm?: Release;
  /** The value that its manifest gives the label `managed-by`. */
  managedBy?: string;
}

/** The Secrets or ConfigMaps of one Helm release, as the plan saw them. */
export interface HelmRecord {
  helm: Release;
  revisions: { ref: ObjectRef; uid?: string }[];
}

/** What a plan takes over from Helm, or gives away when its release is forgotten. */
export interface Handover {
  transfers: Transfer[];
  /** Helm's records. A takeover deletes them last, and both directions stop if Helm has added to them. */
  records: HelmRecord[];
  /** What a takeover adds to the release record as it takes the lease. The snapshots are inline until then. */
  revisions?: KeptRevision[];
  inventory?: InventoryEntry[];
  /** The revisions that a forget writes to Helm's records, in order. */
  helmRevisions?: KubeObject[];
}

type Handed = Pick<Bundle, 'operation'> & { handover?: Handover };
type HandoverStep = { kind: 'transfer' | 'retire'; title: string };

/** Objects change hands before anything else is written, so that a rollback finds all of them the release's own. */
export function withHandover<Step>(steps: Step[], { operation, handover }: Handed): (Step | HandoverStep)[] {
  if (!handover) return steps;
  const objects = counted(handover.transfers.length, 'object');
  if (operation === 'forget') {
    const title = handover.records.length > 0 ? `Hand ${objects} to Helm` : `Take the marks off ${objects}`;
    return [{ kind: 'transfer', title }];
  }
  return [
    { kind: 'transfer', title: `Take ${objects} over from Helm` },
    ...steps,
    { kind: 'retire', title: "Retire Helm's record" },
  ];
}

/** All that the handover may write or delete. */
export function handedRefs(handover: Handover | undefined): ObjectRef[] {
  if (!handover) return [];
  const { transfers, records, helmRevisions = [] } = handover;
  const known = [...transfers, ...records.flatMap(({ revisions }) => revisions)];
  return [...known.map(({ ref }) => ref), ...helmRevisions.map(refOf)];
}

/** The inventory, with the objects that come from Helm. */
export function withTakenOver(entries: readonly InventoryEntry[], handover?: Handover): InventoryEntry[] {
  const all = [...(handover?.inventory ?? []), ...entries];
  return handover ? [...new Map(all.map((entry) => [identity(entry.ref), entry])).values()] : all;
}

/** The handover as users read it. An object that the plan writes or removes as well is shown there. */
export function handoverChanges(
  plan: Handed & Pick<Bundle, 'cluster' | 'release'>,
  shown: Change[],
): Change[] {
  const { cluster, release, handover } = plan;
  if (!handover) return [];
  const leaves = plan.operation === 'forget';
  const told = new Set(shown.map(({ object }) => object));
  const objects = handover.transfers.flatMap(({ ref, helm }): Change | [] => {
    if (told.has(display(ref))) return [];
    const note = helm
      ? `${leaves ? 'goes to' : 'comes from'} Helm release ${releaseKey(helm)}`
      : 'is left as it is';
    return {
      cluster,
      object: display(ref),
      action: leaves ? 'keep' : 'update',
      notes: [note, 'only its marks change'],
    };
  });
  const notes = leaves
    ? ['its record only, with its history']
    : handover.records.map(
        ({ helm, revisions }) =>
          `takes the place of Helm release ${releaseKey(helm)}, whose record of ${counted(revisions.length, 'revision')} is deleted once this has succeeded`,
      );
  const whole = `Release/${releaseKey(release)}`;
  return [...objects, { cluster, object: whole, action: leaves ? 'delete' : 'update', notes }];
}

/** What an approver agrees to, in the form of `termsOf`. */
export function handoverTerms(handover: Handover | undefined): [string, string][] {
  if (!handover) return [];
  return [
    ...handover.transfers.map(({ ref, uid, helm }): [string, string] => [
      `transfer ${display(ref)}`,
      canonical([uid, helm]),
    ]),
    ...handover.records.map(({ helm, revisions }): [string, string] => [
      `record Helm release ${releaseKey(helm)}`,
      canonical(revisions),
    ]),
  ];
}
