import type { PodTrouble } from './pod-trouble.js';

/** A dependency outside the release may take this long to come up. */
const DEPENDENCY_MS = 60_000;
/** Leaves time to report a crash loop within 150 s. */
const CRASH_LOOP_MS = 140_000;
/** A kubelet pulls again after 10, 30 and 70 s, each time up to 15 s late, and at times later. */
const PULL = { passing: { ms: 140_000, least: 4 }, refused: { ms: 45_000, least: 2 } };
export const SHORT_GRACE_MS = 15_000;

const REFUSED_PULL =
  /not found|manifest unknown|does not exist|unauthorized|denied|forbidden|no match for platform/i;

/** Something wrong that may pass by itself: a pod's trouble, or a failure that an object reports of itself. */
export interface Setback extends Pick<
  PodTrouble,
  'message' | 'hopeless' | 'attempt' | 'isUpAgain' | 'pulls'
> {
  /** Tells it from all others of the wait. */
  id: string;
  kind: PodTrouble['kind'] | 'custom' | 'built-in';
}

/** How one object of a wait stands. */
export interface WaitState {
  id: string;
  /**
   * `starting` is evidently on its way, as a Job that runs or a pod that pulls its image. `unready` runs and fails
   * its probe, which it may do for ever, and perhaps because of the very crash that is being judged.
   */
  state: 'healthy' | 'starting' | 'unready';
  setbacks: Setback[];
}

interface GraceClock {
  since: number;
  lastSeen?: number;
  /** For a crash: the restart that was last seen to fail, and when it began. */
  restarts?: number;
  triedAt: number;
  isRefused?: boolean;
}

/** Decides when a setback has lasted long enough to fail a deploy. With `graceMs`, each gets just that long. */
export class Grace {
  // A pod's clock is never reset: a crashing container looks well for a moment after each restart.
  private readonly clocks = new Map<string, GraceClock>();
  private readonly hasCrashed = new Set<string>();
  private readonly lastSeen = { starting: new Map<string, number>(), unready: new Map<string, number>() };
  private before: readonly WaitState[] = [];

  constructor(private readonly graceMs?: number) {}

  /** When each setback is final, by its id. Infinity while that depends on something other than time. */
  observe(all: readonly WaitState[], now: number): Map<string, number> {
    this.note(all, now);
    const due = new Map(
      all.flatMap(({ id, setbacks }) =>
        setbacks.map((each) => [each.id, this.dueAt(each, id, now)] as const),
      ),
    );
    if (this.graceMs !== undefined) return due;
    // One crashing app may be waiting for another, so none is given up on while any has a chance left.
    const crashes = all.flatMap(({ setbacks }) =>
      setbacks.filter(({ kind, hopeless }) => kind === 'crash' && !hopeless),
    );
    const isRestarting = all.some(
      ({ id, state, setbacks }) => state !== 'healthy' && setbacks.length === 0 && this.hasCrashed.has(id),
    );
    const last = crashes.reduce(
      (latest, { id }) => Math.max(latest, due.get(id) ?? 0),
      isRestarting ? Infinity : 0,
    );
    for (const { id } of crashes) {
      const limit = Math.max(this.clock(id).since + CRASH_LOOP_MS, due.get(id) ?? 0);
      due.set(id, Math.min(last, limit));
    }
    return due;
  }

  private note(all: readonly WaitState[], now: number): void {
    const healthy = new Set(all.filter(({ state }) => state === 'healthy').map(({ id }) => id));
    // What stood so when last observed has done so until now.
    for (const { id, state, setbacks } of [...this.before, ...all]) {
      if (state === 'healthy') continue;
      if (setbacks.some(({ kind }) => kind === 'crash')) this.hasCrashed.add(id);
      if (healthy.has(id)) this.lastSeen.starting.set(id, now);
      else if (!this.hasCrashed.has(id)) this.lastSeen[setbacks.length > 0 ? 'unready' : state].set(id, now);
    }
    for (const { id } of this.before.flatMap(({ setbacks }) => setbacks)) this.clock(id).lastSeen = now;
    this.before = all;
    for (const { id, kind, attempt, message } of all.flatMap(({ setbacks }) => setbacks)) {
      // A controller that has worked on for a minute since its last error has met a new one.
      if (kind === 'custom' && now - (this.clocks.get(id)?.lastSeen ?? now) > DEPENDENCY_MS)
        this.clocks.delete(id);
      const triedAt = now - (attempt?.ranMs ?? 0);
      // The run before the first restart, which is no setback, will have taken as long.
      const began = triedAt - (attempt?.restarts === 1 ? attempt.ranMs : 0);
      const clock = this.clocks.get(id) ?? { since: this.graceMs === undefined ? began : now, triedAt };
      if (clock.restarts !== attempt?.restarts)
        Object.assign(clock, { restarts: attempt?.restarts, triedAt });
      clock.isRefused ||= REFUSED_PULL.test(message);
      this.clocks.set(id, clock);
    }
  }

  private dueAt(
    { id, kind, hopeless, isUpAgain, pulls = Infinity }: Setback,
    owner: string,
    now: number,
  ): number {
    const { since, triedAt, isRefused } = this.clock(id);
    if (this.graceMs !== undefined) return since + this.graceMs;
    if (hopeless) return since;
    if (kind === 'built-in') return since + SHORT_GRACE_MS;
    if (kind === 'pull') {
      const { ms, least } = isRefused ? PULL.refused : PULL.passing;
      // A pod shows its last error for as long as the next pull takes. One that is due is waited for, but its event may be lost.
      return isUpAgain ? Infinity : since + (pulls < least ? 2 * ms : ms);
    }

    const [starting = 0, unready = 0] = [this.lastSeen.starting, this.lastSeen.unready].map((seen) =>
      [...seen].reduce((latest, [other, at]) => (other === owner ? latest : Math.max(latest, at)), -Infinity),
    );
    // What is starting may be what makes the pods' ServiceAccount.
    if (kind === 'creation') return Math.max(since, starting) + SHORT_GRACE_MS;
    const limit = since + CRASH_LOOP_MS;
    if (kind !== 'crash')
      return (
        Math.max(since + DEPENDENCY_MS, starting, Math.min(unready, limit - SHORT_GRACE_MS)) + SHORT_GRACE_MS
      );
    if (triedAt <= starting) return Infinity;
    if (triedAt > Math.max(since + DEPENDENCY_MS, unready)) return now;
    // An attempt that is under way may be the one that works, however long it takes to start.
    return isUpAgain ? Infinity : limit;
  }

  private clock(id: string): GraceClock {
    return this.clocks.get(id) as GraceClock;
  }
}
