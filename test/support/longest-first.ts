import { BaseSequencer, type TestSpecification } from 'vitest/node';

/** Where the slowest files are. They start first, so that a run does not end with one of them going on alone. */
const SLOW = ['test/web/', 'test/e2e/', 'test/workflows/', 'test/sandbox/', 'test/worker/', 'test/cli/'];

function rank({ moduleId }: TestSpecification): number {
  const index = SLOW.findIndex((path) => moduleId.includes(`/${path}`));
  return index < 0 ? SLOW.length : index;
}

export class SlowFirst extends BaseSequencer {
  override async sort(files: TestSpecification[]): Promise<TestSpecification[]> {
    return (await super.sort(files)).sort((a, b) => rank(a) - rank(b));
  }
}
