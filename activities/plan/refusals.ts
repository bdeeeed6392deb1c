import { ANNOTATIONS } from '../../model/kubernetes/names.js';
import { display, identity, type KubeObject } from '../../model/kubernetes/object.js';
import type { Finding } from '../../model/plan/finding.js';
import { frees, isTaken, withoutAllocationsOf } from '../../model/plan/freed.js';
import { annotationSlip, waveOf } from '../../model/plan/hooks.js';
import { otherOwner } from '../../model/plan/ownership.js';
import type { Intent, Plan, Removal } from '../../model/plan/plan.js';
import { isNamed } from '../../model/plan/protected.js';
import { causeInBundle, isOwnWebhook, mayExplainRefusals } from '../../model/plan/unverified.js';
import { listed } from '../../model/text/words.js';
import type { ApiError } from '../kubernetes/api-error.js';
import type { Draft } from './draft.js';
import { dryRunApply } from './dry-run.js';
import type { Observation } from './observe.js';

type Cause = Pick<Finding, 'check' | 'message' | 'fix' | 'reason'>;

/** Sets aside the refusals that only the order of this deploy explains. Those objects are tried again before their wave. */
export function excuseRefusals(drafts: readonly Draft[], earlier: readonly Intent[] = []): void {
  const candidates = [...earlier, ...drafts.map(({ write }) => write)].filter(({ object }) =>
    mayExplainRefusals(object),
  );
  const all = candidates.map(({ object }) => object);
  const coming = candidates.filter(({ action }) => action !== 'unchanged').map(({ object }) => object);
  for (const draft of drafts) {
    const { refusal, write } = draft;
    if (!refusal || refusal.reason === 'immutable') continue;
    const cause =
      refusal.reason === 'webhook-down' && isOwnWebhook(refusal.detail, all)
        ? 'a webhook of this release is not up'
        : causeInBundle(write.object, refusal.detail, coming);
    if (!cause) continue;
    write.unverified = cause;
    draft.refusal = undefined;
  }
}

/** What the dry run and the live objects say against a plan. `preflight` is whether its checks will speak too. */
export function refusalsOf(
  drafts: readonly Draft[],
  plan: Pick<Plan, 'cluster' | 'release' | 'options'>,
  preflight: boolean,
): Finding[] {
  const seen = new Set<string>();
  return drafts.flatMap(({ write: { object, place, action, standsIn }, live, refusal, protects }) => {
    const slip = annotationSlip(object);
    const key = `${standsIn ? 'hook ' : ''}${identity(object)}`;
    const found: (Cause | false | undefined)[] = [
      slip && { check: 'annotations', ...slip },
      seen.has(key) && {
        check: 'dry-run',
        message: `is rendered again at ${place}`,
        fix: 'keep one of them',
      },
      live && action !== 'unchanged' && claimed(live, object, plan),
      action === 'replace' &&
        protects &&
        !isNamed(object, plan.options) && {
          check: 'protected',
          message: 'would be deleted and made again, but is protected',
          fix: `undo the change, or pass --delete-protected ${display(object)}`,
        },
      refusal && !(preflight && ['forbidden', 'quota'].includes(refusal.reason)) && refused(refusal, place),
    ];
    seen.add(key);
    const about = { severity: 'block', cluster: plan.cluster, object: display(object) } as const;
    return found.flatMap((cause) => (cause ? [{ ...cause, ...about }] : []));
  });
}

function claimed(
  live: KubeObject,
  manifest: KubeObject,
  { release, options }: Pick<Plan, 'release' | 'options'>,
): Cause | undefined {
  const owner = otherOwner(live, release, manifest);
  if (!owner || options.adopt) return undefined;
  return {
    check: 'ownership',
    message: `belongs to ${owner.name}`,
    fix: `rename it, or pass --adopt to take it over; so that the two do not fight over it, first ${owner.stop}`,
  };
}

function refused({ reason, detail, fields }: ApiError, place: string): Cause {
  const dryRun = (fix: string): Cause => ({
    check: 'dry-run',
    reason,
    message: `is refused by the API server: ${detail}`,
    fix,
  });
  switch (reason) {
    case 'immutable':
      return {
        check: 'immutable-fields',
        message: `changes ${fields.join(', ')}, which cannot change`,
        fix: `restore it, or annotate the object ${ANNOTATIONS.replace}: "true" to have it deleted and made again`,
      };
    case 'not-found':
      return dryRun('create it first, or add it to the release');
    case 'webhook-down':
      return dryRun('bring the webhook up, then deploy again');
    case 'terminating':
      return dryRun('wait until the deletion is over, then deploy again');
    case 'forbidden':
      return dryRun('grant the worker this permission');
    default:
      return dryRun(`correct it at ${place}`);
  }
}

/** Sets aside the refusal of a port, an address or a route that this very run takes from its holder. */
export async function excuseWhatIsFreed(
  drafts: Draft[],
  removals: Removal[],
  seen: Observation,
): Promise<void> {
  const refused = drafts.filter(
    ({ refusal }) => refusal?.reason === 'invalid' || refusal?.reason === 'denied',
  );
  if (refused.length === 0) return;
  const deleted = removals.flatMap(
    ({ ref, action }) => (action === 'delete' && seen.live.get(identity(ref))) || [],
  );
  const changed = drafts.filter(({ write, predicted }) => write.action === 'update' && predicted);
  for (const draft of refused) {
    const { write } = draft;
    const answer = draft.refusal?.detail ?? '';
    const going = deleted.filter((holder) => frees(holder, undefined, write.object, answer));
    const changing = changed.flatMap(({ write: { object }, live, predicted }) =>
      live && waveOf(object) <= waveOf(write.object) && frees(live, predicted, write.object, answer)
        ? [live]
        : [],
    );
    const holders = [...going, ...changing];
    if (holders.length === 0) continue;
    const rest = { ...write, object: withoutAllocationsOf(holders, write.object) };
    draft.refusal = isTaken(answer)
      ? (await dryRunApply(seen.cluster, rest, draft.live, seen.signal)).refusal
      : undefined;
    write.displaces = going.map(identity);
    write.notes.push(
      `takes the place of ${listed(holders.map(display))}${going.length > 0 ? ', which is deleted first' : ''}`,
    );
  }
}
