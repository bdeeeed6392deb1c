import type { VNode } from 'preact';
import { useState } from 'preact/hooks';
import { type DiffLine, valueDiff } from '../../model/plan/value-diff.js';
import type { FieldChange } from '../../model/run/status.js';
import { Badge, type Tone } from '../parts/badge.js';
import { Portions } from '../parts/layout.js';
import { legible } from '../parts/text.js';
import type { ChangeEntry } from './entries.js';

interface ObjectProps extends Pick<ChangeEntry, 'object' | 'notes' | 'diff' | 'content'> {
  state: string;
  tone: Tone;
  where?: string;
  startsOpen: boolean;
}

/** One object and how it differs. What is folded away is not drawn. */
export function ObjectDiff({
  object,
  state,
  tone,
  where,
  notes,
  diff = [],
  content,
  startsOpen,
}: ObjectProps): VNode {
  const [isOpen, setOpen] = useState(startsOpen);
  const title = (
    <>
      <Badge state={state} tone={tone} />
      <ObjectName object={object} />
      {where && <span class="where">{where}</span>}
      {notes && <span class="notes">{legible(notes.join('; '))}</span>}
    </>
  );
  if (diff.length === 0 && content === undefined) return <li class="object title">{title}</li>;
  const added = (text: string): DiffLine[] =>
    text
      .trimEnd()
      .split('\n')
      .map((line) => ({ sign: '+', text: line }));
  return (
    <li class="object">
      <details open={isOpen} onToggle={({ currentTarget }) => setOpen(currentTarget.open)}>
        <summary class="title">{title}</summary>
        {isOpen && diff.map((field) => <FieldDiff field={field} />)}
        {isOpen && content !== undefined && <Lines lines={added(content)} />}
      </details>
    </li>
  );
}

/** `Kind/namespace/name`, of which the namespace is mostly the same throughout. */
export function ObjectName({ object }: { object: string }): VNode {
  const [, kind, namespace, name] = /^([^/]*)(\/[^/]*\/)?(.*)$/s.exec(legible(object)) ?? [];
  return (
    <code class="name">
      {kind}
      <span>{namespace}</span>
      {name}
    </code>
  );
}

function FieldDiff({ field }: { field: FieldChange }): VNode {
  const side = (sign: '+' | '-', value: unknown): DiffLine[] =>
    value === undefined ? [] : [{ sign, text: JSON.stringify(value) }];
  return (
    <div class="field">
      <div class="path">
        {legible(field.path)}
        {field.takenFrom && <em> taken from {legible(field.takenFrom)}</em>}
      </div>
      <Lines lines={valueDiff(field) ?? [...side('-', field.before), ...side('+', field.after)]} />
    </div>
  );
}

function Lines({ lines }: { lines: DiffLine[] }): VNode {
  return (
    <div class="lines">
      <Portions of={lines} size={200}>
        {(shown) =>
          shown.map(({ sign, text }) => {
            const Line = sign === '+' ? 'ins' : sign === '-' ? 'del' : 'div';
            const isPlace = sign === ' ' && /^@@ line \d+$/.test(text);
            return (
              <Line data-sign={sign} class={isPlace ? 'muted' : undefined}>
                {legible(text)}
              </Line>
            );
          })
        }
      </Portions>
    </div>
  );
}
