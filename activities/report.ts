import type { Masker } from '../model/mask/masker.js';
import { maskerOf } from '../model/plan/mask.js';
import type { Plan } from '../model/plan/plan.js';
import { storeUse } from '../model/render/bundle.js';
import type { ArtifactRef } from '../model/run/artifact.js';
import { RUN_MESSAGES } from '../model/run/messages.js';
import type { Report, Trouble } from '../model/run/status.js';
import type { PutOptions } from '../store/artifacts.js';
import type { Dependencies } from './dependencies.js';
import type { HealthFailure } from './wait/diagnose.js';

const MOST = { findings: 50, changes: 100, failures: 20 };
const LONGEST_MESSAGE = 1000;

/**
 * Publishes a report whole, and returns the start of each list for history. Pods, webhooks and events may quote the
 * release's Secrets, so their values are taken out of every such text first.
 */
export async function publish(
  { artifacts }: Dependencies,
  { findings, changes, failures, notes }: Report,
  masker: Masker,
  options?: PutOptions,
): Promise<Report & { report: ArtifactRef }> {
  const redact = (text: string): string => masker.text(text);
  const whole: Report = {
    notes: notes?.map((note) => ({ ...note, text: redact(note.text) })),
    changes: changes.map((change) => ({ ...change, notes: change.notes?.map(redact) })),
    findings: findings.map((found) => ({ ...found, message: redact(found.message), fix: redact(found.fix) })),
    failures: failures.map(({ message, events, logs, ...rest }) => ({
      ...rest,
      message: redact(message),
      events: events?.map(redact),
      logs: logs && redact(logs),
    })),
  };
  const cut = <T extends { message: string }>(item: T): T => ({
    ...item,
    message: item.message.slice(0, LONGEST_MESSAGE),
  });
  const telling = changes.toSorted(
    (a, b) => Number(a.action === 'unchanged') - Number(b.action === 'unchanged'),
  );
  return {
    report: await artifacts.publish(whole, options),
    findings: whole.findings.slice(0, MOST.findings).map(cut),
    changes: telling.slice(0, MOST.changes).map(({ diff: _, content: __, ...change }) => change),
    failures: whole.failures
      .slice(0, MOST.failures)
      .map(({ events: _, logs: __, ...failure }) => cut(failure)),
  };
}

/** Puts a wait's trouble into the status of its run, so that nobody waits in the dark. Logs go by way of a report. */
export async function reportTrouble(deps: Dependencies, plan: Plan, found: HealthFailure[]): Promise<void> {
  const whole = {
    findings: [],
    changes: [],
    failures: found.map((each) => ({ ...each, cluster: plan.cluster })),
  };
  const { failures, report } = await publish(deps, whole, maskerOf(plan), storeUse(plan));
  const troubles = failures.map((failure): Trouble => ({ ...failure, report }));
  await deps.temporal.workflow
    .getHandle(plan.claim.id, plan.claim.runId)
    .signal(RUN_MESSAGES.trouble, troubles);
}
