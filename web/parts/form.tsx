import type { ComponentChildren, VNode } from 'preact';
import { useSubmission } from '../data/resource.js';
import { Problem } from './states.js';

interface FormProps {
  /** The text of its button. */
  action: string;
  primary?: boolean;
  onSubmit(fields: Record<string, string>): Promise<unknown>;
  children?: ComponentChildren;
}

/** Sends its fields, trimmed, and shows why if that is refused. Without children it is one button. */
export function Form({ action, primary, onSubmit, children }: FormProps): VNode {
  const { submit, isBusy, error } = useSubmission();
  const send = (event: Event): void => {
    event.preventDefault();
    const fields = [...new FormData(event.target as HTMLFormElement)];
    submit(() => onSubmit(Object.fromEntries(fields.map(([name, value]) => [name, String(value).trim()]))));
  };
  return (
    <form onSubmit={send}>
      {children}
      <button class={primary ? 'primary' : undefined} aria-busy={isBusy}>
        {action}
      </button>
      {error && <Problem title="That did not work" error={error} />}
    </form>
  );
}
