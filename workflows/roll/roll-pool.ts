import {
  allHandlersFinished,
  CancellationScope,
  condition,
  continueAsNew,
  isCancellation,
  workflowInfo,
} from '@temporalio/workflow';
import { nameInWorkflowId } from '../../model/controller/kind.js';
import { failureOfRun, shortened } from '../../model/controller/status.js';
import { nextOfStep, reversed, type RollEntry, sampleOf, takesAnyFrom } from '../../model/roll/fleet.js';
import { rollRequest, type RollStep } from '../../model/roll/request.js';
import type { RollStatus, SampledTenant } from '../../model/roll/status.js';
import type { Pin } from '../../model/tenant/messages.js';
import { milliseconds } from '../../model/text/duration.js';
import { causeOf, validated } from '../boundary.js';
import { activities } from '../profiles.js';
import { planChange } from '../tenant/plan.js';
import { admit } from '../verify/verify.js';
import { approveStep, verifyStep } from './gates.js';
import { Roll, RollEnding } from './roll.js';

/** Takes one revision of a pool to its tenants, step by step. It decides only who goes when: each tenant deploys itself. */
export async function rollPool(input: unknown): Promise<RollStatus> {
  const request = validated(rollRequest, input);
  const roll = new Roll(request);
  const { state } = roll;
  try {
    roll.settings = await activities('read', 'Read the settings', { quick: true }).readTenantSettings();
    if (!request.carried) await (request.undoes ? prepareUndo(roll, request.undoes) : prepare(roll));
    roll.prepared = true;
    for (const step of request.steps.slice(state.step)) {
      if (!roll.isOverBudget && takesAnyFrom(state.entries, request.steps, state.step))
        await approveStep(roll, step);
      await upgradeStep(roll, step);
      if (!roll.isOverBudget && !request.undoes && isOwedVerdict(roll)) await verifyStep(roll, step);
      if (roll.isOverBudget) throw new RollEnding('stopped', 'Stopped past the failure budget');
      Object.assign(state, { step: state.step + 1, approved: false });
    }
    const done = request.undoes ? `Roll ${request.undoes} is undone` : `Pool ${request.pool} is rolled`;
    return await finish(roll, new RollEnding('succeeded', done));
  } catch (error) {
    if (isCancellation(error)) return finish(roll, new RollEnding('cancelled', 'Cancelled'));
    if (error instanceof RollEnding) return finish(roll, error);
    if (!roll.prepared) throw error;
    // Tenants may have changed, so the roll must end with a status, from which it can be undone.
    return finish(roll, new RollEnding('stopped', shortened(causeOf(error).message)));
  }
}

/** A step that took no tenant, as in a small pool or a roll that is started again, still guards those that follow. */
function isOwedVerdict({ state: { entries, step }, request }: Roll): boolean {
  const tookSome = entries.some((entry) => entry.step === step && entry.outcome === 'upgraded');
  return tookSome || takesAnyFrom(entries, request.steps, step + 1);
}

/** Fixes the revision and the tenants, and plans a sample of them. No tenant is changed yet. */
async function prepare(roll: Roll): Promise<void> {
  const { pool, steps, sample: size, planOnly, failureBudget } = roll.request;
  const { state, settings } = roll;
  await admit({
    checks: steps.flatMap(({ verify }) => verify ?? []),
    clusters: [{ cluster: settings.cluster }],
  });
  const { to, entries } = await activities('read', 'Find the tenants').surveyPool({ pool, steps, planOnly });
  Object.assign(state, { to, entries });
  roll.say('Planning a sample');
  const sampled = sampleOf(entries, steps, size);
  state.sample = await Promise.all(sampled.map((entry) => planSample(entry, pool, to)));
  // One tenant may have troubles of its own. If all have, it is the revision.
  if (sampled.length > failureBudget && state.sample.every(({ trouble }) => trouble)) {
    for (const [index, entry] of sampled.entries())
      roll.record(entry, { outcome: 'failed', message: state.sample[index]?.trouble ?? '' });
    throw new RollEnding('blocked', 'No tenant of the sample could take the revision; nothing was written');
  }
  if (planOnly) throw new RollEnding('planned', 'Planned; nothing was written');
}

async function planSample({ id }: RollEntry, pool: string, to: Pin): Promise<SampledTenant> {
  const name = nameInWorkflowId(id);
  try {
    const plan = await planChange({ ...name, workflowId: id, pin: { pool, ...to } });
    return {
      ...name,
      id: plan.id,
      trouble: plan.outcome === 'planned' ? undefined : failureOfRun(plan)?.message,
    };
  } catch (error) {
    if (isCancellation(error)) throw error;
    return { ...name, trouble: shortened(causeOf(error).message) };
  }
}

async function prepareUndo(roll: Roll, id: string): Promise<void> {
  roll.say(`Stopping roll ${id}`);
  const { pool, to, entries } = await activities('wait', `Stop roll ${id}`).endRoll(id);
  roll.state.entries = to && pool === roll.request.pool ? reversed(entries, to) : [];
}

/** Keeps `batch` tenants under way, so that a slow one holds up no other. */
async function upgradeStep(roll: Roll, step: RollStep): Promise<void> {
  const { state, request, settings } = roll;
  const batch = Math.min(request.batch, settings.largestBatch ?? Infinity);
  const underWay = new Set<Promise<void>>();
  const begin = (entry: RollEntry): void => {
    const done: Promise<void> = upgrade(roll, entry).then(() => void underWay.delete(done));
    underWay.add(done);
  };
  const next = (): RollEntry | undefined =>
    roll.isOverBudget ? undefined : nextOfStep(state.entries, step, state.step);
  const canBegin = (): boolean => !state.paused && underWay.size < batch && next() !== undefined;
  const historyIsLong = (): boolean =>
    workflowInfo().continueAsNewSuggested || workflowInfo().historyLength >= 4 * settings.historyEvents;

  roll.say(request.undoes ? 'Taking the tenants back' : `Step ${state.step + 1} of ${request.steps.length}`);
  state.entries.filter(({ outcome }) => outcome === 'upgrading').forEach(begin);
  try {
    for (let begun = 0; ; begun++) {
      await condition(() => canBegin() || (underWay.size === 0 && !next()));
      const entry = canBegin() ? next() : undefined;
      if (!entry) return;
      if (begun > batch && historyIsLong()) {
        // The tenants that are under way go on by themselves, and the next run follows them again.
        await condition(allHandlersFinished);
        await continueAsNew({ ...request, carried: state });
      }
      begin(entry);
    }
  } catch (error) {
    // An undo may follow, and no request of this roll must reach a tenant after its own.
    if (isCancellation(error)) await Promise.all(underWay);
    throw error;
  }
}

async function upgrade(roll: Roll, entry: RollEntry): Promise<void> {
  const { pool, undoes, tenantTimeout } = roll.request;
  const {
    id,
    uid,
    from,
    to = roll.state.to as Pin,
    deadline = Date.now() + milliseconds(tenantTimeout),
  } = entry;
  const input = {
    id,
    uid,
    pool,
    from,
    to,
    deadline,
    insists: entry.outcome === 'upgrading',
    undoing: !!undoes,
  };
  Object.assign(entry, { outcome: 'upgrading', step: roll.state.step, deadline });
  const { namespace, name } = nameInWorkflowId(id);
  try {
    roll.record(
      entry,
      await activities('write', `Take ${namespace}/${name} to ${to.version}`).rollTenant(input),
    );
  } catch (error) {
    if (isCancellation(error)) entry.message = 'was under way when the roll ended, and goes on by itself';
    else roll.record(entry, { outcome: 'failed', message: causeOf(error).message });
  }
  roll.say(roll.message);
}

async function finish(roll: Roll, { outcome, message }: RollEnding): Promise<RollStatus> {
  const why = { succeeded: 'no step selects it', planned: '' }[outcome as string] ?? 'the roll ended first';
  for (const entry of roll.state.entries) if (entry.outcome === 'not-started') entry.message = why;
  roll.say(message, outcome);
  await CancellationScope.nonCancellable(() => roll.announce('roll-outcome'));
  return roll.status();
}
