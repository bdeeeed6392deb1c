import type { ObjectRef } from '../kubernetes/object.js';
import { type Finding, findingOf } from '../plan/finding.js';
import type { Manager } from '../plan/managers.js';
import type { KeptRevision } from '../release/record.js';
import { type Release, releaseKey } from '../release/release.js';
import type { Bundle } from '../render/bundle.js';
import { counted } from '../text/words.js';
import { PENDING_MINUTES } from './record.js';

type Where = Pick<Bundle, 'cluster' | 'release'>;

const named = (helm: Release): string => `Helm release ${releaseKey(helm)}`;

export function secondCopy(where: Where, helm: Release, chart: string): Finding {
  const mend =
    chart === helm.name
      ? 'give the chart the values that Helm has'
      : `name the chart "${helm.name}" in windlass.yaml`;
  return findingOf(where, 'block', 'ownership', {
    message: `would start a second copy of its chart ${chart} beside ${named(helm)}`,
    fix: `to take that over, ${mend} and pass --adopt, or begin with "windlass import helm ${helm.name} -n ${helm.namespace}"; to run both, give this release and its chart another name`,
  });
}

export function underWay(where: Where, helm: Release, status: string): Finding {
  return findingOf(where, 'block', 'ownership', {
    message: `cannot take over ${named(helm)}, which is ${status}: Helm may still be writing it`,
    fix: `wait for Helm to end; if it has died, run "helm rollback", or try again ${PENDING_MINUTES} minutes after it began`,
  });
}

export function hasOwnHistory(where: Where, helm: Release): Finding {
  return findingOf(where, 'block', 'ownership', {
    message: `has revisions of its own, so those of ${named(helm)} cannot be imported`,
    fix: 'deploy the chart with --adopt, which takes the Helm release over and retires its record',
  });
}

/** Flux and the like would install the release again, over the same objects. */
export function drivenBy(where: Where, ref: ObjectRef, owner: Manager): Finding {
  const fix = `first ${owner.stop}; then pass --adopt`;
  return findingOf(where, 'block', 'ownership', { ref, message: `belongs to ${owner.name}`, fix });
}

export function leftToOwner(where: Where, ref: ObjectRef, owner: string): Finding {
  const message = `is in Helm's manifest, but belongs to ${owner}, and does not change hands with the rest`;
  return findingOf(where, 'warn', 'ownership', { ref, message, fix: 'keep it in one of the two sources' });
}

export function endedBadly(where: Where, helm: Release, last: KeptRevision): Finding {
  return findingOf(where, 'warn', 'health', {
    message: `is imported as ${named(helm)} stands, whose revision ${last.number} did not succeed`,
    fix: 'deploy, or roll back, to bring it to a known state',
  });
}

export function notBroughtIn(where: Where, helm: Release, count: number): Finding {
  return findingOf(where, 'warn', 'rollback', {
    message: `leaves behind ${counted(count, 'older revision')} of ${named(helm)}, which will be gone with Helm's record`,
    fix: 'save what you need of them with "helm get all --revision N"',
  });
}

export function notForHelm(where: Where, message: string, fix: string): Finding {
  return findingOf(where, 'block', 'ownership', { message: `cannot be handed to Helm: ${message}`, fix });
}

export function handedUnsettled(where: Where, good: KeptRevision): Finding {
  return findingOf(where, 'warn', 'health', {
    message: `goes to Helm as of revision ${good.number}, though a later run did not succeed`,
    fix: 'roll back first, or Helm will leave in place what only that run added',
  });
}
