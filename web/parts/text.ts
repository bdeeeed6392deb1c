// The page's words for times, versions and other people's text.
import { shortImage } from '../../model/images/reference.js';
import type { ChartVersion } from '../../model/release/record.js';

const UNITS = [
  ['day', 86_400],
  ['hour', 3600],
  ['minute', 60],
] as const;
const RELATIVE = new Intl.RelativeTimeFormat('en');

/** `5 minutes ago`, `in 2 days`. */
export function relativeTime(at: string, now: number): string {
  const seconds = (Date.parse(at) - now) / 1000;
  const [unit, size] = UNITS.find(([, size]) => Math.abs(seconds) >= size) ?? [];
  if (unit) return RELATIVE.format(Math.round(seconds / size), unit);
  return seconds > 5 ? 'within a minute' : 'just now';
}

/** `0.4 s`, `12 s`, `3 min`, `2 h 5 min`. */
export function durationText(ms: number): string {
  const [seconds, minutes] = [Math.max(0, ms) / 1000, Math.round(ms / 60_000)];
  if (seconds < 100) return `${seconds.toFixed(seconds < 10 ? 1 : 0)} s`;
  return minutes < 60 ? `${minutes} min` : `${Math.floor(minutes / 60)} h ${minutes % 60} min`;
}

/** Spells out the characters that would hide or reorder the text around them, so that what is read is what is there. */
export function legible(text: string): string {
  return text.replace(
    /(?![\n\t]|\r\n)[\p{Cc}\p{Cf}\p{Zl}\p{Zp}]/gu,
    (sign) => `\\u{${sign.codePointAt(0)?.toString(16)}}`,
  );
}

/** A log, without the codes that would colour it on a terminal. */
export function logText(log: string): string {
  return legible(log).replace(/\\u\{1b\}\[[\d;]*m/g, '');
}

export function commitText({
  commit,
  dirty,
}: {
  commit?: string;
  dirty?: boolean | string;
}): string | undefined {
  return commit && `${commit.slice(0, 7)}${dirty ? ' with uncommitted changes' : ''}`;
}

/** `api:1.4` for each image, and `redis-18.2.0` for each chart. */
export function versionsIn({
  images = [],
  charts = [],
}: {
  images?: string[];
  charts?: ChartVersion[];
}): string[] {
  return [
    ...new Set([...images.map(shortImage), ...charts.map(({ name, version }) => `${name}-${version}`)]),
  ];
}
