import type { VNode } from 'preact';
import { useEffect, useState } from 'preact/hooks';
import { durationText, relativeTime } from './text.js';

function useNow(everyMs?: number): number {
  const [, setTick] = useState(0);
  useEffect(() => {
    const timer = everyMs && setInterval(() => setTick((tick) => tick + 1), everyMs);
    return () => clearInterval(timer);
  }, [everyMs]);
  return Date.now();
}

export function Time({ at }: { at: string }): VNode {
  return (
    <time dateTime={at} title={new Date(at).toLocaleString()}>
      {relativeTime(at, useNow(20_000))}
    </time>
  );
}

/** Goes on counting until there is an end. */
export function Elapsed({ startedAt, endedAt }: { startedAt: string; endedAt?: string }): VNode {
  const now = useNow(endedAt ? undefined : 1000);
  return (
    <span class="elapsed">{durationText((endedAt ? Date.parse(endedAt) : now) - Date.parse(startedAt))}</span>
  );
}
