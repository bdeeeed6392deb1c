import type { Result } from './result.js';
import type { Stage } from './stage.js';

export interface Settings {
  rounds: number;
  /** A full-size count at the chosen scale. */
  scaled(count: number): number;
}

/** What can be selected by name. It gives one or more rows of the report. */
export interface Scenario {
  /** The default. */
  rounds: number;
  /** Leaves so much behind that the next scenario gets a new sandbox. */
  crowds?: boolean;
  run(stage: Stage, settings: Settings): Promise<Result[]>;
}
