import { createHash } from 'node:crypto';
import { canonical } from '../../model/canonical.js';
import { ANNOTATIONS } from '../../model/names.js';
import type { KubeObject } from '../../model/object.js';
import { substance } from '../../model/plan/diff.js';

// These are not keyed, so that any worker can compare them. They stay beside the bytes that they stand for: in the
// release record, and on Jobs. They must never reach history.
const hash = (text: string): string => createHash('sha256').update(text).digest('base64url').slice(0, 22);

/** A generated name differs in every run, and is no change. */
export function renderedHash(object: KubeObject): string {
  return hash(
    canonical(
      object.metadata.generateName ? { ...object, metadata: { ...object.metadata, name: '' } } : object,
    ),
  );
}

export function liveHash(live: KubeObject): string {
  return hash(
    canonical([live.metadata.uid, live.metadata.annotations?.[ANNOTATIONS.release], substance(live)]),
  );
}
