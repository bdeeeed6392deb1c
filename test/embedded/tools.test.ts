import { execa } from 'execa';
import { createHash } from 'node:crypto';
import { chmodSync, existsSync, readFileSync, readdirSync } from 'node:fs';
import { createServer } from 'node:http';
import { join } from 'node:path';
import { create } from 'tar';
import { afterAll, beforeAll, expect, test } from 'vitest';
import { LOOPBACK, listen } from '../../embedded/process/ports.js';
import { TOOLS } from '../../embedded/tools/catalog.js';
import { findTool } from '../../embedded/tools/find.js';
import { scratchFolder, uniqueName } from '../support/sandbox.js';

const served = new Map<string, string | Buffer>();
const asked: string[] = [];
const server = createServer(({ url = '' }, response) => {
  asked.push(url);
  response.writeHead(served.has(url) ? 200 : 404).end(served.get(url));
});
let origin: string;
beforeAll(async () => void (origin = `http://${LOOPBACK}:${await listen(server)}`));
afterAll(() => server.close().closeAllConnections());

const sha256 = (bytes: string | Buffer) => createHash('sha256').update(bytes).digest('hex');
const script = (body: string) => `#!/bin/sh\n${body}\n`;
const releaseOf = (name: string) =>
  TOOLS[name]!.release!(process.platform, process.arch === 'x64' ? 'amd64' : process.arch)!;

function programs(files: Record<string, string>): string {
  const folder = scratchFolder(files);
  for (const name of Object.keys(files)) chmodSync(join(folder, name), 0o755);
  return folder;
}

/** A machine with nothing installed, whose downloads go to the local server. */
function bareMachine(path = scratchFolder()) {
  const prefix = `/${uniqueName('mirror')}`;
  const env = { PATH: path, WINDLASS_CACHE: scratchFolder(), WINDLASS_TOOL_MIRROR: origin + prefix };
  const serve = (url: string, content: string | Buffer) =>
    served.set(url.replace('https:/', prefix), content);
  return { env, serve, requests: () => asked.filter((url) => url.startsWith(prefix)) };
}

function archiveOf(member: string, content: string): Buffer {
  const cwd = scratchFolder({ [member]: content });
  create({ cwd, file: join(cwd, 'archive'), gzip: true, sync: true }, [member]);
  return readFileSync(join(cwd, 'archive'));
}

test('a setting comes before PATH, and a setting that names no program is refused', async () => {
  const [first, second] = [programs({ helm: script('') }), programs({ helm: script('') })];
  const { env } = bareMachine(second);
  expect(await findTool('helm', env)).toBe(join(second, 'helm'));
  expect(await findTool('helm', { ...env, WINDLASS_TOOL_HELM: join(first, 'helm') })).toBe(
    join(first, 'helm'),
  );
  await expect(findTool('helm', { ...env, WINDLASS_TOOL_HELM: first })).rejects.toThrow(
    /WINDLASS_TOOL_HELM names/,
  );
});

test.for(['temporal', 'helm', 'kustomize', 'kubectl'])(
  '%s is downloaded once, however many ask, and then comes from the cache',
  async (name) => {
    const { env, serve, requests } = bareMachine();
    const { url, checksums, member } = releaseOf(name);
    const program = script(`echo ${name} works`);
    const bytes = member ? archiveOf(member, program) : program;
    serve(url, bytes);
    serve(
      checksums,
      member ? `${sha256('')}  other.tar.gz\n${sha256(bytes)}  ${url.split('/').pop()}\n` : sha256(bytes),
    );

    const [path] = await Promise.all([findTool(name, env), findTool(name, env)]);
    expect((await execa(path)).stdout).toBe(`${name} works`);
    expect(await findTool(name, env)).toBe(path);
    expect(requests()).toHaveLength(2);
  },
);

test('a download that differs from its published checksum is not kept', async () => {
  const { env, serve } = bareMachine();
  const { url, checksums } = releaseOf('kubectl');
  serve(url, script('echo changed'));
  serve(checksums, sha256('the original'));
  await expect(findTool('kubectl', env)).rejects.toThrow(`not the published ${sha256('the original')}`);
  expect(readdirSync(join(env.WINDLASS_CACHE, 'bin'))).toEqual([]);
});

test("the image's build takes a program only if it matches its checksum", async () => {
  const root = join(import.meta.dirname, '../..');
  const [, step] = /^RUN node (scripts\/\S+) \/tools helm/m.exec(
    readFileSync(join(root, 'Dockerfile'), 'utf8'),
  )!;
  const { env, serve } = bareMachine();
  const { url, checksums, member } = releaseOf('helm');
  const archive = archiveOf(member!, script('echo helm works'));
  const folder = join(scratchFolder(), 'tools');
  const build = () => execa(process.execPath, [step, folder, 'helm'], { cwd: root, env, extendEnv: false });
  serve(url, archive);
  serve(checksums, sha256('the original'));
  await expect(build()).rejects.toThrow('not the published');
  serve(checksums, sha256(archive));
  await build();
  expect((await execa(join(folder, 'helm'))).stdout).toBe('helm works');
});

test('a file for which no checksum is published is not even downloaded', async () => {
  const { env, serve, requests } = bareMachine();
  serve(releaseOf('helm').checksums, `${sha256('')}  other.tar.gz\n`);
  await expect(findTool('helm', env)).rejects.toThrow(/has no checksum for helm-/);
  expect(requests()).toHaveLength(1);
});

test('conda-forge comes before a download, and only the one package is asked for', async () => {
  const install =
    'PATH=/usr/bin:/bin; mkdir -p "$5/bin"; echo "$@" > "$5/bin/kustomize"; chmod +x "$5/bin/kustomize"';
  const { env, requests } = bareMachine(programs({ mamba: script(install) }));
  const path = await findTool('kustomize', env);
  expect(readFileSync(path, 'utf8')).toMatch(/--override-channels -c conda-forge kustomize=[\d.]+\n$/);
  expect(requests()).toEqual([]);
});

test('when no way works, the error names the tool, each attempt, and how to install it', async () => {
  const { env } = bareMachine(programs({ micromamba: script('echo nothing provides it; exit 1') }));
  await expect(findTool('helm', env)).rejects.toMatchObject({
    type: 'ToolMissing',
    message: expect.stringMatching(
      /^helm is not installed\n {2}conda-forge: nothing provides it\n {2}download: .* answered 404\n {2}fix: .*helm\.sh.*WINDLASS_TOOL_HELM$/,
    ),
  });
});

test('a download that gets no answer says why', async () => {
  const silent = createServer(({ socket }) => socket.end());
  const WINDLASS_TOOL_MIRROR = `http://${LOOPBACK}:${await listen(silent)}`;
  const finding = findTool('helm', { ...bareMachine().env, WINDLASS_TOOL_MIRROR });
  await expect(finding.finally(() => silent.close())).rejects.toThrow(/did not answer \(other side closed\)/);
});

test('WINDLASS_FETCH_TOOLS=0 fetches nothing', async () => {
  const { env, requests } = bareMachine();
  await expect(findTool('helm', { ...env, WINDLASS_FETCH_TOOLS: '0' })).rejects.toThrow(
    /helm is not installed/,
  );
  expect(requests()).toEqual([]);
  expect(existsSync(join(env.WINDLASS_CACHE, 'bin'))).toBe(false);
});
