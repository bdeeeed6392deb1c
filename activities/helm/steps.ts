// The steps in which a release comes from Helm, or leaves Windlass.
import { forgotten, fromHelm, heirOf, withMarksApplied } from '../../model/helm/marks.js';
import { display, identity, type ObjectRef } from '../../model/kubernetes/object.js';
import type { Transfer } from '../../model/plan/handover.js';
import { isOwnedBy } from '../../model/plan/ownership.js';
import type { StepResult } from '../../model/plan/plan.js';
import { releaseKey } from '../../model/release/release.js';
import { ANNOTATIONS } from '../../model/kubernetes/names.js';
import { performStep, type StepInput, type Writer } from '../apply/writer.js';
import type { Dependencies } from '../dependencies.js';
import { isApiError } from '../kubernetes/api-error.js';
import { inParallel } from '../kubernetes/bulk.js';
import { applySetId } from '../release/shards.js';
import { listRevisions } from './storage.js';

/** Helm's new revision goes first: if the worker may not write that, no object has changed hands. */
export function transferStep(deps: Dependencies, input: StepInput): Promise<StepResult> {
  return performStep(deps, input, 'transfer', async (writer) => {
    const { plan, fence, failures } = writer;
    const { transfers = [], helmRevisions = [] } = plan.handover ?? {};
    await checkHelmIsIdle(writer);
    for (const object of helmRevisions) {
      if (failures.length > 0) return;
      await orFail(writer, object, () =>
        fence.change(object, (_, send) => send({ verb: 'apply', object, fieldManager: 'helm' })),
      );
    }
    if (failures.length > 0) return;
    await inParallel(transfers, (each) => orFail(writer, each.ref, () => transfer(writer, each)));
  });
}

/** The newest revision goes last, so that a record which is only partly deleted never shows an older one as current. */
export function retireStep(deps: Dependencies, input: StepInput): Promise<StepResult> {
  return performStep(deps, input, 'retire', async (writer) => {
    await checkHelmIsIdle(writer);
    for (const revision of writer.plan.handover?.records.flatMap(({ revisions }) => revisions) ?? [])
      if (writer.failures.length === 0)
        await orFail(writer, revision.ref, () => writer.fence.delete(revision));
  });
}

function transfer({ plan, fence }: Writer, { ref, uid, helm, managedBy }: Transfer): Promise<void> {
  const { release, operation } = plan;
  return fence.change(ref, async (live, send) => {
    if (!live || live.metadata.uid !== uid) return;
    const own = isOwnedBy(live, release);
    if (operation === 'forget') {
      if (own) await send({ verb: 'merge', metadata: forgotten(live, helm), fieldManager: heirOf(helm) });
    } else if (own || !live.metadata.annotations?.[ANNOTATIONS.release]) {
      const metadata = fromHelm(live, { release, applySet: applySetId(release), managedBy });
      await send({ verb: 'merge', metadata: withMarksApplied(await send({ verb: 'merge', metadata })) });
    }
  });
}

/** Helm knows nothing of the lease, so its record is the only sign that someone has run it since the plan. */
async function checkHelmIsIdle({ plan, cluster, failures }: Writer): Promise<void> {
  const { records = [], helmRevisions = [] } = plan.handover ?? {};
  const written = new Set(helmRevisions.map(identity));
  for (const { helm, revisions } of records) {
    const known = new Set(revisions.map(({ uid }) => uid));
    const stored = await listRevisions(cluster, helm);
    const added = stored.find(({ ref, uid }) => !known.has(uid) && !written.has(identity(ref)));
    if (!added) continue;
    const message = `Helm release ${releaseKey(helm)} has gained revision ${added.number} since the plan was made: stop whatever runs Helm, and run the command again`;
    failures.push({ object: display(added.ref), reason: 'Refused', message });
  }
}

async function orFail({ failures }: Writer, ref: ObjectRef, write: () => Promise<unknown>): Promise<void> {
  await write().catch((error: unknown) => {
    if (!isApiError(error) || error.retryable) throw error;
    failures.push({ object: display(ref), reason: 'Refused', message: error.detail });
  });
}
