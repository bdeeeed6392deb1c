import { createHash } from 'node:crypto';
import { setTimeout as sleep } from 'node:timers/promises';

/** Choices that follow from a seed. Each actor has dice of its own, so that timing does not mix their throws. */
export class Dice {
  private throws = 0;

  constructor(private readonly seed: string) {}

  below(limit: number): number {
    return createHash('sha256').update(`${this.seed}/${this.throws++}`).digest().readUInt32BE() % limit;
  }

  pick<T>(choices: readonly T[]): T {
    return choices[this.below(choices.length)]!;
  }

  shuffled<T>(items: readonly T[]): T[] {
    const left = [...items];
    return items.map(() => left.splice(this.below(left.length), 1)[0]!);
  }

  pause(mostMs: number): Promise<void> {
    return sleep(this.below(mostMs));
  }
}

export class Tally extends Map<string, number> {
  add(what: string): void {
    this.set(what, (this.get(what) ?? 0) + 1);
  }

  get total(): number {
    return [...this.values()].reduce((sum, count) => sum + count, 0);
  }

  override toString(): string {
    const lines = [...this].sort().map(([what, count]) => `${String(count).padStart(6)}  ${what}`);
    return lines.join('\n');
  }
}
