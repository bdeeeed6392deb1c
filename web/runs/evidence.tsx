import type { VNode } from 'preact';
import type { RunView } from '../../model/api/runs.js';
import type { Finding } from '../../model/plan/finding.js';
import type { ChartNotes as Notes, Failure } from '../../model/run/status.js';
import { ObjectName } from '../diff/object.js';
import { Badge } from '../parts/badge.js';
import { Portions, Section } from '../parts/layout.js';
import { Explanation, Notice } from '../parts/states.js';
import { legible, logText } from '../parts/text.js';

const placeOf = ({ release, cluster }: Pick<Failure, 'release' | 'cluster'>): string =>
  [release, cluster].filter(Boolean).join(' in ');

/** Why the run has failed or, while it still waits, what is in trouble. */
export function Failures({ run: { error, failures, troubles = [] } }: { run: RunView }): VNode | null {
  if (error)
    return (
      <Notice tone="bad" title="The run failed before it had a plan">
        <Explanation text={error.message} />
      </Notice>
    );
  const hasFailed = failures.length > 0;
  if (!hasFailed && troubles.length === 0) return null;
  return (
    <Section title={hasFailed ? 'What went wrong' : 'In trouble'}>
      <Portions of={hasFailed ? failures : troubles} size={10}>
        {(shown) => (
          <ul class="card objects">
            {shown.map(({ reason, object, message, events = [], logs, ...place }) => (
              <li class="object">
                <div class="title">
                  <Badge state={reason} tone={hasFailed ? 'bad' : 'warn'} />
                  {object && <ObjectName object={object} />}
                  <span class="where">{placeOf(place)}</span>
                </div>
                <p class="prose">{legible(message)}</p>
                {logs && <Output title="Log" text={logs} />}
                {events.length > 0 && <Output title="Events" text={events.join('\n')} />}
              </li>
            ))}
          </ul>
        )}
      </Portions>
    </Section>
  );
}

export function Findings({ findings }: { findings: Finding[] }): VNode | null {
  if (findings.length === 0) return null;
  const blocksFirst = findings.toSorted((a, b) => a.severity.localeCompare(b.severity));
  return (
    <Section title="Findings">
      <Portions of={blocksFirst} size={10}>
        {(shown) => (
          <ul class="card objects">
            {shown.map(({ severity, object, check, message, fix, waived, ...place }) => (
              <li class="object">
                <div class="title">
                  <Badge state={severity} />
                  <ObjectName object={object} />
                  <span class="where">
                    {check}, {placeOf(place)}
                  </span>
                </div>
                <p class="prose">{legible(message)}</p>
                <p class="prose muted">{legible(waived ? `Waived: ${waived}` : `Fix: ${fix}`)}</p>
              </li>
            ))}
          </ul>
        )}
      </Portions>
    </Section>
  );
}

export function ChartNotes({ notes }: { notes?: Notes[] }): VNode | null {
  if (!notes) return null;
  return (
    <Section title="Notes">
      {notes.map(({ chart, cluster, text }) => (
        <Output title={`${chart} in ${cluster}`} text={text} />
      ))}
    </Section>
  );
}

export function Output({ title, text }: { title: string; text: string }): VNode {
  return (
    <figure class="output">
      <figcaption>{title}</figcaption>
      <pre>{logText(text.trimEnd())}</pre>
    </figure>
  );
}
