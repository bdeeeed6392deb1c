import { BaseSequencer, type TestSpecification } from 'vitest/node';

/** Where the files are that take longest. They start first, so that a run does not end with one of them going on alone. */
const LONG = [
  'test/web/',
  'test/protocol/',
  'test/cli/',
  'test/server/',
  'test/e2e/',
  'test/workflows/',
  'test/sandbox/',
  'test/worker/',
];

function rank({ moduleId }: TestSpecification): number {
  const index = LONG.findIndex((path) => moduleId.includes(`/${path}`));
  return index < 0 ? LONG.length : index;
}

export class LongestFirst extends BaseSequencer {
  override async sort(files: TestSpecification[]): Promise<TestSpecification[]> {
    return (await super.sort(files)).sort((a, b) => rank(a) - rank(b));
  }
}
