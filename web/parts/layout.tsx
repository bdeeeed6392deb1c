import type { ComponentChildren, VNode } from 'preact';
import { useEffect, useId, useState } from 'preact/hooks';

interface HeadingProps {
  title: string;
  /** The link to the screen above this one. */
  up?: { title: string; href: string };
  /** Beside the title. */
  children?: ComponentChildren;
}

/** The screen's title, which is also the tab's. */
export function Heading({ title, up, children }: HeadingProps): VNode {
  useEffect(() => void (document.title = `${title} · Windlass`), [title]);
  return (
    <div class="heading">
      {up && (
        <a class="up" href={up.href}>
          {up.title}
        </a>
      )}
      <h1>{title}</h1>
      {children}
    </div>
  );
}

export function Section(props: { title: string; class?: string; children: ComponentChildren }): VNode {
  const id = useId();
  return (
    <section class={props.class} aria-labelledby={id}>
      <h2 id={id}>{props.title}</h2>
      {props.children}
    </section>
  );
}

/** Names with their values. One that has no value is left out. */
export function Facts({ of }: { of: Record<string, ComponentChildren> }): VNode {
  return (
    <dl class="facts">
      {Object.entries(of)
        .filter(([, value]) => value)
        .map(([name, value]) => (
          <div key={name}>
            <dt>{name}</dt>
            <dd>{value}</dd>
          </div>
        ))}
    </dl>
  );
}

interface PortionsProps<Item> {
  of: readonly Item[];
  size?: number;
  children(shown: Item[]): ComponentChildren;
}

/** Draws the start of a long list, and more of it on request. */
export function Portions<Item>({ of: items, size = 100, children }: PortionsProps<Item>): VNode {
  const [count, setCount] = useState(size);
  const left = items.length - count;
  return (
    <>
      {children(items.slice(0, count))}
      {left > 0 && (
        <button class="more" onClick={() => setCount(2 * count)}>
          Show {left > count ? `${count} more of ${left.toLocaleString('en')}` : `the last ${left}`}
        </button>
      )}
    </>
  );
}

export function Filter({ label, onInput }: { label: string; onInput(words: string): void }): VNode {
  return (
    <input
      class="filter"
      type="search"
      aria-label={label}
      placeholder={label}
      onInput={({ currentTarget }) => onInput(currentTarget.value.trim().toLowerCase())}
    />
  );
}

interface TableProps<Row> {
  rows: readonly Row[];
  keyOf(row: Row): string | number;
  /** By title. A column that is empty in every row is left out. */
  columns: Record<string, (row: Row) => ComponentChildren>;
}

/** On a narrow screen, each row becomes a list of its cells under their titles. */
export function Table<Row>({ rows, keyOf, columns }: TableProps<Row>): VNode {
  const filled = Object.entries(columns).filter(([, cellOf]) => rows.some(cellOf));
  return (
    <div class="card table">
      <table>
        <thead>
          <tr>
            {filled.map(([title]) => (
              <th key={title} scope="col">
                {title}
              </th>
            ))}
          </tr>
        </thead>
        <tbody>
          {rows.map((row) => (
            <tr key={keyOf(row)}>
              {filled.map(([title, cellOf]) => (
                <td key={title} data-title={title}>
                  {cellOf(row) || undefined}
                </td>
              ))}
            </tr>
          ))}
        </tbody>
      </table>
    </div>
  );
}
