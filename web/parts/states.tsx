import type { ComponentChildren, VNode } from 'preact';
import { ApiError } from '../data/api.js';
import type { Resource } from '../data/resource.js';
import type { Tone } from './badge.js';
import { legible } from './text.js';

interface Titled {
  title: string;
  children?: ComponentChildren;
}

export function Notice({ tone, title, children }: Titled & { tone: Tone }): VNode {
  return (
    <div class={`notice ${tone}`} role={tone === 'bad' ? 'alert' : 'status'}>
      <strong>{title}</strong>
      {children && <div>{children}</div>}
    </div>
  );
}

export function Empty({ title, children }: Titled): VNode {
  return (
    <div class="empty">
      <strong>{title}</strong>
      {children && <p>{children}</p>}
    </div>
  );
}

/** An error in the words of the server, which indents its fix for a terminal. */
export function Explanation({ text }: { text: string }): VNode {
  return <p class="prose">{legible(text).replace(/^ +fix:/gm, 'Fix:')}</p>;
}

export function Problem({ title, error, retry }: { title: string; error: Error; retry?: () => void }): VNode {
  return (
    <Notice tone="bad" title={title}>
      <Explanation text={error.message} />
      {retry && <button onClick={retry}>Try again</button>}
    </Notice>
  );
}

const REFUSALS: Record<number, string> = { 403: 'You may not see this', 404: 'Not found' };

interface LoadedProps<Value> {
  resource: Resource<Value>;
  children(value: Value): ComponentChildren;
}

/** The one place where a read is shown as loading, failed, out of date or there. */
export function Loaded<Value>({ resource: { value, error, reload }, children }: LoadedProps<Value>): VNode {
  if (value !== undefined)
    return (
      <>
        {error && <Problem title="What you see may be out of date" error={error} retry={reload} />}
        {children(value)}
      </>
    );
  if (!error)
    return (
      <p class="loading" role="status">
        Loading…
      </p>
    );
  const refusal = error instanceof ApiError ? REFUSALS[error.status] : undefined;
  return <Problem title={refusal ?? 'This could not be loaded'} error={error} retry={reload} />;
}
