// Which tenants a roll takes, and when. The workflow carries a `RollEntry` for each from run to run.
import { nameInWorkflowId } from '../controller/kind.js';
import { canonical } from '../data/canonical.js';
import { grouped } from '../data/keyed.js';
import { matchesSelector, parseSelector } from '../kubernetes/selector.js';
import type { Pin } from '../tenant/messages.js';
import { isLeaving, refusalShown, type TenantStatus, troubleShown, usesPool } from '../tenant/status.js';
import type { RollStep } from './request.js';
import type { RolledTenant, RollSummary } from './status.js';

export type TenantVerdict = Pick<RolledTenant, 'outcome' | 'message'>;

export interface RollEntry extends TenantVerdict {
  /** Of the tenant's workflow. */
  id: string;
  uid: string;
  /** What it ran when the roll began. One that runs anything else by its turn is left alone. */
  from: Pin;
  /** In an undo, where each tenant has a goal of its own. */
  to?: Pin;
  plan?: string;
  /** The steps whose selectors leave it out. */
  except?: number[];
  /** The step that has taken it, and until when it may take. */
  step?: number;
  deadline?: number;
}

/** A tenant that 0.1.0 deployed shows no revision until its first roll. */
export function mayRun(running: Partial<Pin> | undefined, pin: Pin): boolean {
  return (
    running?.version === pin.version &&
    (running.revision ?? pin.revision) === (pin.revision ?? running.revision)
  );
}

export function runs(running: Partial<Pin> | undefined, pin: Pin): boolean {
  return running?.version === pin.version && running.revision === (pin.revision ?? running.revision);
}

export function stepsWithout(steps: RollStep[], labels: TenantStatus['labels']): number[] | undefined {
  const except = steps.flatMap(({ selector }, index) =>
    selector === undefined || matchesSelector(parseSelector(selector), labels) ? [] : index,
  );
  return except.length > 0 ? except : undefined;
}

const skipped = (message: string): TenantVerdict => ({ outcome: 'skipped', message });

/** Why nothing is to be sent to a tenant. `insists` is for one that may be halfway: in a retry, or an undo. */
export function verdictBefore(
  status: TenantStatus | null,
  { uid, from, to }: Pick<RollEntry, 'uid' | 'from'> & { to: Pin },
  pool: string,
  insists: boolean,
): TenantVerdict | undefined {
  if (status?.uid !== uid || isLeaving(status)) return skipped('is being deleted, or has been');
  const running = usesPool(status, pool);
  if (running?.version !== undefined && !mayRun(running, from) && !runs(running, to))
    return skipped('has taken another revision meanwhile');
  if (status.reason === 'OtherCluster') return skipped(status.message);
  if (status.spec?.holdRevision === true && !runs(running, to)) return skipped('is held back by its spec');
  return status.phase === 'Running' || insists ? undefined : skipped(`is ${status.phase}: ${status.message}`);
}

/** How a tenant stands when a roll begins. In a roll of several steps, a canary that an earlier try has broken still counts. */
export function verdictAtStart(
  status: TenantStatus,
  entry: Pick<RollEntry, 'uid' | 'from'> & { to: Pin },
  pool: string,
  steps: RollStep[],
): TenantVerdict {
  const isThere = runs(usesPool(status, pool), entry.to);
  const message = `runs ${entry.to.version}`;
  if (isThere && status.phase === 'Unavailable' && steps.length > 1)
    return { outcome: 'failed', message: `${message} already, and is Unavailable: ${status.message}` };
  if (isThere && status.phase === 'Running' && !refusalShown(status))
    return { outcome: 'unchanged', message };
  // One that is busy now may well be Running by its turn.
  return verdictBefore(status, entry, pool, !status.settled) ?? { outcome: 'not-started', message: '' };
}

/** A tenant does not try a failed upgrade again by itself, although its cause may have been mended since. */
export function hasFailedUpgrade(status: TenantStatus, to: Pin, pool: string): boolean {
  return !runs(usesPool(status, pool), to) && /^Upgrade/.test(refusalShown(status)?.reason ?? '');
}

function isSpecRefused({ conditions }: TenantStatus): boolean {
  return conditions.some(({ type, status }) => type === 'SpecAccepted' && status === 'False');
}

/** How a tenant that has settled has taken the roll. */
export function verdictAfter(
  status: TenantStatus,
  { from, to }: { from: Pin; to: Pin },
  pool: string,
  before: TenantStatus | null,
): TenantVerdict {
  if (isLeaving(status)) return skipped('is being deleted, or has been');
  if (status.phase === 'Suspended')
    return { outcome: 'upgraded', message: `takes ${to.version} when it is resumed` };
  if (status.phase === 'Running' && runs(usesPool(status, pool), to))
    return { outcome: runs(from, to) ? 'unchanged' : 'upgraded', message: `runs ${to.version}` };
  // A spec that was refused already says nothing of the revision.
  if (before && isSpecRefused(before) && isSpecRefused(status))
    return skipped(`has a spec that is refused: ${status.message}`);
  return { outcome: 'failed', message: (refusalShown(status) ?? troubleShown(status) ?? status).message };
}

const isTaken = ({ outcome }: RollEntry): boolean => ['upgrading', 'upgraded', 'failed'].includes(outcome);

/** The tenant that a step takes next. Those that are skipped or unchanged use up none of its count or share. */
export function nextOfStep(
  entries: RollEntry[],
  { count, share }: RollStep,
  index: number,
): RollEntry | undefined {
  const selected = entries.filter(({ except }) => !except?.includes(index));
  const [taken, waiting] = [
    selected.filter(isTaken),
    selected.filter(({ outcome }) => outcome === 'not-started'),
  ];
  const isFull = share
    ? taken.length >= Math.ceil(((taken.length + waiting.length) * parseInt(share)) / 100)
    : taken.filter(({ step }) => step === index).length >= (count ?? Infinity);
  return isFull ? undefined : waiting[0];
}

/** Whether the step of this index, or a later one, has a tenant to take. The gates before it then hold. */
export function takesAnyFrom(entries: RollEntry[], steps: RollStep[], first: number): boolean {
  return steps.some((step, index) => index >= first && nextOfStep(entries, step, index));
}

/** The tenants whose tests speak for a step: those that it upgraded, else those that had the revision before. */
export function testedInStep(entries: RollEntry[], index: number): RollEntry[] {
  const there = entries.filter(({ outcome }) => outcome === 'upgraded' || outcome === 'unchanged');
  const choices = [
    there.filter(({ outcome, step }) => outcome === 'upgraded' && step === index),
    there.filter(({ except }) => !except?.includes(index)),
  ];
  return choices.find((some) => some.length > 0) ?? there;
}

/** Tenants to plan first, of as many different revisions and plans as there are. */
export function sampleOf(entries: RollEntry[], steps: RollStep[], size: number): RollEntry[] {
  const waiting = entries.filter(
    ({ outcome, except }) => outcome === 'not-started' && except?.length !== steps.length,
  );
  const kinds = [...grouped(waiting, ({ from, plan }) => canonical([from, plan])).values()];
  return Array.from({ length: size }, (_, rank) => kinds.flatMap((alike) => alike[rank] ?? []))
    .flat()
    .slice(0, size);
}

/** What takes back a roll to `to`: each tenant that it may have changed returns to what it ran, the last one first. */
export function reversed(entries: RollEntry[], to: Pin): RollEntry[] {
  return entries
    .filter((entry) => isTaken(entry) && entry.step !== undefined)
    .map(({ id, uid, from }): RollEntry => ({
      id,
      uid,
      from: to,
      to: from,
      outcome: 'not-started',
      message: '',
    }))
    .reverse();
}

export function countsOf(entries: RollEntry[]): RollSummary['counts'] {
  return Object.fromEntries(
    [...grouped(entries, ({ outcome }) => outcome)].map(([key, all]) => [key, all.length]),
  );
}

export function shownEntry({ id, outcome, message }: RollEntry): RolledTenant {
  return { ...nameInWorkflowId(id), outcome, message };
}
