import type { PlanSummary, StepResult } from '../plan/plan.js';
import type { Action, ClusterStatus, Failure, Outcome, Report, RunStatus } from './status.js';
import { counted } from '../text/words.js';

/** However many clusters a run has, its status stays far below the size of a payload. */
const MOST = 100;

type Lists = Pick<RunStatus, 'findings' | 'changes' | 'failures' | 'counts'>;

/** The lists of all clusters as one. `own` are the failures that only the workflow knows of. */
export function mergeLists(
  plans: readonly PlanSummary[],
  results: readonly StepResult[],
  own: readonly Failure[],
): Lists {
  const all = [...plans, ...results];
  const sum = (counts: number[]): number => counts.reduce((a, b) => a + b, 0);
  const changes: RunStatus['counts']['changes'] = {};
  for (const [action, count] of plans.flatMap(
    ({ counts }) => Object.entries(counts.changes) as [Action, number][],
  )) {
    changes[action] = (changes[action] ?? 0) + count;
  }
  const findings = all.flatMap((part) => part.findings);
  return {
    findings: findings
      .toSorted((a, b) => Number(a.severity === 'warn') - Number(b.severity === 'warn'))
      .slice(0, MOST),
    changes: plans.flatMap((plan) => plan.changes).slice(0, MOST),
    failures: [...results.flatMap((result) => result.failures), ...own].slice(0, MOST),
    counts: {
      findings: sum(all.map(({ counts }) => counts.findings)),
      failures: own.length + sum(results.map(({ counts }) => counts.failures)),
      changes,
    },
  };
}

const WORST_FIRST = [
  'failed',
  'rolled-back',
  'blocked',
  'cancelled',
  'superseded',
  'succeeded',
  'unchanged',
] as const;

export function overallOutcome(outcomes: readonly ClusterStatus['outcome'][]): Outcome {
  return WORST_FIRST.find((outcome) => outcomes.includes(outcome)) ?? 'unchanged';
}

/** `3 to create, 1 to update, 12 unchanged`. */
export function describeChanges(counts: RunStatus['counts']['changes']): string {
  const { unchanged, leftover, keep } = counts;
  const writes = (['create', 'update', 'replace', 'delete'] as const).flatMap((action) =>
    counts[action] ? `${counts[action]} to ${action}` : [],
  );
  const rest = [
    unchanged && `${unchanged} unchanged`,
    leftover && counted(leftover, 'leftover'),
    keep && `${keep} kept`,
  ];
  return [...writes, ...rest].filter(Boolean).join(', ') || 'no objects';
}

/** Makes any text stand for itself in the Markdown that the Temporal UI shows. */
export function literal(text: string): string {
  return text.replace(/\s+/g, ' ').replace(/[\\`*_[\]<>|~&#!]/g, '\\$&');
}

/** Marks the entries of a plan, a result or a report as those of one release of a stack. */
export function ofMember<T extends Partial<Report>>(lists: T, release: string | undefined): T {
  if (release === undefined) return lists;
  const marked = (['findings', 'changes', 'failures'] as const).flatMap((key) =>
    lists[key] ? [[key, lists[key].map((entry) => ({ ...entry, release }))]] : [],
  );
  return { ...lists, ...Object.fromEntries(marked) } as T;
}
