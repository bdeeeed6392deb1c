// Runs the commands of the README, the guides and the tutorial, and holds each page to what they print.
// With WINDLASS_REWRITE_GUIDES=1, a page that differs is rewritten instead.
import { execa } from 'execa';
import { mkdtempSync, realpathSync, rmSync, symlinkSync, writeFileSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { basename, delimiter, join } from 'node:path';
import { afterAll, beforeAll, expect, test } from 'vitest';
import { findTool } from '../../embedded/tools/find.js';
import { cacheFolder } from '../../embedded/tools/locate.js';
import { sandboxDown, sandboxUp } from '../../sandbox/sandbox.js';
import { scratchFolder } from '../support/sandbox.js';
import { CLI, cliEnvironment } from '../support/windlass.js';
import { followPage } from './follow.js';
import { abridged, generalised } from './output.js';
import { blocksOf, GUIDES, readPage, ROOT, TUTORIAL } from './page.js';

const scratch = realpathSync(mkdtempSync(join(tmpdir(), 'windlass-guides-')));
/** The guides share a sandbox, and the tutorial starts its own. */
const [sharedHome, tutorialHome] = [join(scratch, 'shared'), join(scratch, 'tutorial')];
let readerEnv: NodeJS.ProcessEnv, sandboxEnv: NodeJS.ProcessEnv;

beforeAll(async () => {
  process.env.WINDLASS_TEST_SCRATCH = scratch;
  const bin = scratchFolder();
  symlinkSync(CLI, join(bin, 'windlass'));
  for (const tool of ['helm', 'kubectl']) symlinkSync(await findTool(tool), join(bin, tool));
  readerEnv = cliEnvironment({
    worker: { env: {} },
    env: {
      ...{
        GIT_AUTHOR_NAME: 'Ana',
        GIT_COMMITTER_NAME: 'Ana',
        EMAIL: 'ana@example.com',
        WINDLASS_USER: 'ana',
      },
      PATH: `${bin}${delimiter}${process.env.PATH}`,
      WINDLASS_CACHE: cacheFolder(process.env),
    },
  });
  sandboxEnv = (await sandboxUp({ home: sharedHome, clusters: 1, worker: {}, attached: true })).env;
});

afterAll(async () => {
  await Promise.all([sharedHome, tutorialHome].map((home) => sandboxDown({ home })));
  rmSync(scratch, { recursive: true, force: true, maxRetries: 5 });
});

async function check(path: string, env: NodeJS.ProcessEnv): Promise<void> {
  const page = readPage(path);
  const real = await followPage(page, { ...readerEnv, ...env });
  if (!process.env.WINDLASS_REWRITE_GUIDES) expect(generalised(real)).toBe(generalised(page));
  else if (generalised(real) !== generalised(page)) writeFileSync(join(ROOT, path), real);
}

test.concurrent(TUTORIAL, () => check(TUTORIAL, { WINDLASS_HOME: tutorialHome }));

test.concurrent.for([...GUIDES, 'README.md'])('%s', (path) => {
  // In one home, pages that run side by side would keep replacing each other's engine.
  const home = scratchFolder();
  for (const name of ['store', 'keys.json']) symlinkSync(join(sharedHome, name), join(home, name));
  return check(path, { ...sandboxEnv, WINDLASS_HOME: home });
});

test('the workflow files of the guides pass actionlint', async () => {
  const blocks = GUIDES.flatMap((path) => blocksOf(readPage(path)));
  const workflows = blocks.filter(({ file }) => file?.startsWith('.github/workflows/'));
  const files = Object.fromEntries(workflows.map(({ file, text }) => [basename(file!), text]));
  expect(workflows).not.toEqual([]);
  await execa(await findTool('actionlint'), Object.keys(files), { cwd: scratchFolder(files) });
});

test.for([
  ['other ids', 'run 0123456789', 'run abcdef0123', true],
  ['lines that are left out', 'a\n...\nd', 'a\nb\nc\nd', true],
  ['another word', 'Deployed (revision 1)', 'Deployed (revision 2)', false],
  ['a further line', 'a', 'a\nb', false],
  ['a missing line', 'a\n...\nd', 'a\nb\nc', false],
] as const)('a page and an output that differ by %s', ([, shown, printed, fits]) => {
  const real = abridged(printed.split('\n'), shown.split('\n')).join('\n');
  expect(generalised(real) === generalised(shown)).toBe(fits);
});
