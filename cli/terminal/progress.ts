import { type RunStatus, isOver } from '../../model/run/status.js';
import { terminal } from './lend.js';
import { cyan, dim, displayable, note, prepared } from './output.js';

/** Shows a run's phases on standard error. */
export interface Progress {
  /** How often the run is worth asking, in milliseconds. */
  intervalMs: number;
  show(status: RunStatus): void;
  /** Frees the terminal for other output, until the next `show`. */
  pause(): void;
  /** Frees it for good. */
  close(): void;
}

type PhaseLine = RunStatus['phases'][number];

const SPINNER = '⠋⠙⠹⠸⠼⠴⠦⠧⠇⠏';
const ERASE_LINE = '\r\x1b[2K';

const oneLine = (text: string): string => text.replace(/\s+/g, ' ');
const seconds = (from: string, to: number): string =>
  `${(Math.max(0, to - Date.parse(from)) / 1000).toFixed(1)}s`;

/** Hands each phase that `qualifies` to `print`, once. */
function onceEach(
  qualifies: (phase: PhaseLine) => boolean,
  print: (phase: PhaseLine, status: RunStatus) => void,
) {
  const printed = new Set<string>();
  return (status: RunStatus): void => {
    for (const phase of status.phases.filter(qualifies)) {
      const key = `${phase.startedAt} ${phase.title}`;
      if (!printed.has(key)) print(phase, status);
      printed.add(key);
    }
  };
}

/** For logs: a line when a phase begins, and when the message changes. */
function plainLines(): Omit<Progress, 'close'> {
  const showPhases = onceEach(
    () => true,
    ({ title, startedAt }, { phases }) =>
      note(
        `${dim(`[${seconds(phases[0]!.startedAt, Date.parse(startedAt)).padStart(6)}]`)} ${oneLine(title)}`,
      ),
  );
  let said = '';
  return {
    intervalMs: 700,
    pause: () => undefined,
    show(status) {
      showPhases(status);
      const isNews = status.message !== said && status.message !== status.phases.at(-1)?.title;
      if (isNews && !isOver(status)) note(`${dim('[      ]')} ${oneLine(status.message)}`);
      said = status.message;
    },
  };
}

/** For a terminal: ended phases scroll up, and one line below them is redrawn. */
function liveLine(): Omit<Progress, 'close'> {
  const showPhases = onceEach(
    ({ endedAt }) => endedAt !== undefined,
    ({ title, startedAt, endedAt }) =>
      note(dim(`${seconds(startedAt, Date.parse(endedAt!)).padStart(7)}  ${oneLine(title)}`)),
  );
  let timer: NodeJS.Timeout | undefined;
  const pause = (): void => {
    if (timer) process.stderr.write(ERASE_LINE);
    clearInterval(timer);
    timer = undefined;
  };
  terminal.clear = pause;
  const draw = ({ message }: RunStatus): void => {
    const frame = SPINNER[Math.floor(Date.now() / 100) % SPINNER.length]!;
    const text = displayable(oneLine(message), false).slice(0, (process.stderr.columns || 80) - 10);
    process.stderr.write(ERASE_LINE + prepared(`      ${cyan(frame)}  ${text}`, 'stderr'));
  };
  return {
    intervalMs: 250,
    pause,
    show(status) {
      pause();
      showPhases(status);
      if (isOver(status)) return;
      draw(status);
      timer = setInterval(draw, 100, status).unref();
    },
  };
}

export function openProgress(): Progress {
  const live = process.stderr.isTTY && process.env.TERM !== 'dumb' && !process.env.CI;
  const { intervalMs, show, pause } = live ? liveLine() : plainLines();
  let closed = false;
  const close = (): void => {
    closed = true;
    pause();
  };
  return {
    intervalMs,
    pause,
    close,
    show: (status) => (closed || terminal.isLent ? undefined : show(status)),
  };
}
