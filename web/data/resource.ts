import { useEffect, useState } from 'preact/hooks';

/** What a screen has read. After a failed refresh it has both the last value and the error. */
export interface Resource<Value> {
  value?: Value;
  error?: Error;
  reload(): void;
}

/** A tab in the background asks nothing of the server, and holds none of the browser's few connections to it. */
export function useTabIsShown(): boolean {
  const [isShown, setShown] = useState(!document.hidden);
  useEffect(() => {
    const update = (): void => setShown(!document.hidden);
    document.addEventListener('visibilitychange', update);
    return () => document.removeEventListener('visibilitychange', update);
  }, []);
  return isShown;
}

/** Reads now, again when one of `inputs` changes, and with `everyMs` for as long as the tab is shown. */
export function useResource<Value>(
  read: (signal: AbortSignal) => Promise<Value>,
  inputs: unknown[],
  everyMs?: number,
): Resource<Value> {
  const [state, setState] = useState<Omit<Resource<Value>, 'reload'>>({});
  const [attempt, setAttempt] = useState(0);
  const reload = (): void => setAttempt((count) => count + 1);

  useEffect(() => {
    const reading = new AbortController();
    const { signal } = reading;
    read(signal).then(
      (value) => signal.aborted || setState({ value }),
      (error: Error) => signal.aborted || setState(({ value }) => ({ value, error })),
    );
    return () => reading.abort();
  }, [...inputs, attempt]);

  const isShown = useTabIsShown();
  useEffect(() => {
    if (!everyMs || !isShown || Object.keys(state).length === 0) return undefined;
    const timer = setTimeout(reload, everyMs);
    return () => clearTimeout(timer);
  }, [state, everyMs, isShown]);

  return { ...state, reload };
}

export interface Submission {
  isBusy: boolean;
  error?: Error;
  submit(work: () => Promise<unknown>): void;
}

/** One write at a time, with its error for the form to show. */
export function useSubmission(): Submission {
  const [state, setState] = useState<Omit<Submission, 'submit'>>({ isBusy: false });
  const submit = (work: () => Promise<unknown>): void => {
    if (state.isBusy) return;
    setState({ isBusy: true });
    work().then(
      () => setState({ isBusy: false }),
      (error: Error) => setState({ isBusy: false, error }),
    );
  };
  return { ...state, submit };
}
