import type { Registry } from 'prom-client';
import type { Metrics } from '../activities/dependencies.js';

const ignore = (): void => {};

/** For a worker that nobody can scrape. */
export const NO_METRICS: { metrics: Metrics; registry?: Registry } = {
  metrics: { runEnded: ignore, phaseTook: ignore, found: ignore, inconsistent: ignore },
};

export async function createMetrics(): Promise<{ metrics: Metrics; registry: Registry }> {
  const { Counter, Histogram, Registry, collectDefaultMetrics } = await import('prom-client');
  const registry = new Registry();
  collectDefaultMetrics({ register: registry });
  const counter = (name: string, help: string, ...labelNames: string[]) =>
    new Counter({ name, help, labelNames, registers: [registry] });

  const runs = counter('windlass_runs_total', 'Runs that have ended.', 'type', 'outcome');
  const findings = counter(
    'windlass_findings_total',
    'Findings of preflight and plans.',
    'check',
    'severity',
  );
  const scanned = counter('windlass_consistency_errors_total', 'Findings of consistency scans.', 'check');
  const phases = new Histogram({
    name: 'windlass_phase_duration_seconds',
    help: 'How long each phase of a run took.',
    labelNames: ['phase'],
    buckets: [0.05, 0.1, 0.25, 0.5, 1, 2.5, 5, 15, 30, 60, 120, 300, 900, 3600, 86_400],
    registers: [registry],
  });

  const metrics: Metrics = {
    runEnded: ({ type, outcome }) => runs.inc({ type, outcome }),
    phaseTook: (phase, seconds) => phases.observe({ phase }, seconds),
    found: ({ check, severity }) => findings.inc({ check, severity }),
    inconsistent: (check) => scanned.inc({ check }),
  };
  return { metrics, registry };
}
