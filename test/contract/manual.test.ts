// What can be checked of the manual without running it. test/guides/ runs it.
import type { Command } from 'commander';
import { execaSync } from 'execa';
import { existsSync, readdirSync } from 'node:fs';
import { dirname, join } from 'node:path';
import { expect, test } from 'vitest';
import { parse } from 'yaml';
import { project } from '../../model/project/project.js';
import { serverConfig } from '../../model/settings/server.js';
import { workerConfig } from '../../model/settings/worker.js';
// @ts-expect-error Scripts are plain JavaScript.
import { allCommands } from '../../scripts/reference/commands.js';
// @ts-expect-error Scripts are plain JavaScript.
import { referencePages } from '../../scripts/reference/list.js';
import { blocksOf, commandsOf, GUIDES, readPage, ROOT, TUTORIAL } from '../guides/page.js';

const pagesIn = (folder: string): string[] =>
  readdirSync(join(ROOT, folder), { recursive: true, encoding: 'utf8' })
    .filter((file) => file.endsWith('.md') && !file.includes('node_modules'))
    .map((file) => join(folder, file));
const MANUAL = ['README.md', ...pagesIn('docs')];

const proseOf = (page: string): string => readPage(page).replace(/^(`{3,})[^]*?^\1$/gm, '');
const linksOf = (page: string): { file: string; anchor?: string }[] =>
  [...proseOf(page).matchAll(/\]\((?!\w+:)([^)#]*)(?:#([^)]+))?\)/g)].map(([, path, anchor]) => ({
    file: path ? join(dirname(page), path) : page,
    anchor,
  }));

/** By GitHub's rule. */
const anchorsOf = (page: string): string[] =>
  [...proseOf(page).matchAll(/^#+ (.+)$/gm)].map(([, heading]) =>
    heading!
      .toLowerCase()
      .replace(/[^\w -]/g, '')
      .replaceAll(' ', '-'),
  );

test('the generated reference is what `npm run reference` writes', async () => {
  for (const [file, text] of Object.entries(await referencePages()))
    expect(readPage(`docs/reference/${file}`), file).toBe(text);
});

test('the tutorial and the guides stay under 10,000 words', () => {
  const words = [TUTORIAL, ...GUIDES].flatMap((page) => readPage(page).split(/\s+/));
  expect(words.length).toBeLessThan(10_000);
});

test('a guide that starts a worker or a server in the background shows how to wait for it', () => {
  for (const page of [TUTORIAL, ...GUIDES])
    expect(readPage(page), page).not.toMatch(/windlass .* &\n(?!(export .*\n)*until )/);
});

test('every link leads to a file, and to a heading of it', () => {
  const besideTheCode = [
    'activities',
    'embedded',
    'examples',
    'model',
    'sandbox',
    'server',
    'workflows',
  ].flatMap(pagesIn);
  const pages = [...MANUAL, 'CHANGELOG.md', ...besideTheCode];
  const anchors = new Map(pages.map((page) => [page, anchorsOf(page)]));
  const broken = pages.flatMap((page) =>
    linksOf(page)
      .filter(({ file, anchor }) =>
        anchor ? !anchors.get(file)?.includes(anchor) : !existsSync(join(ROOT, file)),
      )
      .map((link) => ({ page, ...link })),
  );
  expect(broken).toEqual([]);
});

test('the index lists every page', () => {
  const listed = ['docs/README.md', ...linksOf('docs/README.md').map(({ file }) => file)];
  expect(pagesIn('docs').filter((page) => !listed.includes(page))).toEqual([]);
});

test('the blocks that no test runs parse, and their files are valid', () => {
  const schemas = { 'windlass.yaml': project, 'worker.yaml': workerConfig, 'server.yaml': serverConfig };
  const blocks = ['README.md', TUTORIAL, ...GUIDES].flatMap((page) => blocksOf(readPage(page)));
  for (const { kind, text, file = '' } of blocks.filter(({ runs }) => !runs)) {
    if (kind === 'sh') execaSync('bash', ['-n'], { input: text });
    // test/guides/ gives workflow files to actionlint.
    else if (!file.startsWith('.github/workflows/'))
      expect(schemas[file as keyof typeof schemas]?.safeParse(parse(text)), text).toMatchObject({
        success: true,
      });
  }
});

test('every command in a block exists, and takes the flags that it is given', async () => {
  const commands: { path: string; command: Command }[] = await allCommands();
  const used = MANUAL.flatMap((page) => blocksOf(readPage(page)))
    .filter(({ kind }) => ['sh', 'console', 'yaml'].includes(kind))
    .flatMap(commandsOf)
    .flatMap(({ line }) => /(?<=^|[|(&] ?|run: |=\S+ )windlass [^|#)>&]+/.exec(line)?.[0] ?? []);
  const unknown = used.filter((line) => {
    const found = commands.find(({ path }) => `${line} `.startsWith(`${path} `));
    const flags = found?.command.options.flatMap(({ short, long }) => [short, long]);
    return !flags || line.split(/\s+/).some((word) => /^--?[a-z]/i.test(word) && !flags.includes(word));
  });
  expect(used.length).toBeGreaterThan(100);
  expect(unknown).toEqual([]);
});
