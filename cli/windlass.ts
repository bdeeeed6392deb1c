#!/usr/bin/env node
// Starts the CLI from one bundled file and V8's cache of its compiled code. Loading the same modules one by one
// costs more than a small deploy does. Node's own compile cache would do this job, but Node 20 lacks it.
import { createRequire } from 'node:module';

// Importing a built-in module as ESM evaluates all of its lazy exports; requiring it does not.
const require = createRequire(import.meta.url);
const fs = require('node:fs') as typeof import('node:fs');
const { dirname, join } = require('node:path') as typeof import('node:path');
const { Script } = require('node:vm') as typeof import('node:vm');

const bundle = require.resolve('./bundle.cjs');
const source = fs.readFileSync(bundle, 'latin1');

// V8 tells sources apart by length alone, so the name holds the bundle's digest, which is its first line.
// Each command has a cache of its own, which holds only the functions that it runs.
const command = /^[a-z]+$/.exec(process.argv[2] ?? '')?.[0] ?? 'help';
const cacheName = `${source.slice(3, 19)}-${process.version}-${process.arch}-${command}`;
const userCache = process.env.XDG_CACHE_HOME || (process.env.HOME && join(process.env.HOME, '.cache'));
const folders = [join(dirname(bundle), 'cache'), ...(userCache ? [join(userCache, 'windlass', 'code')] : [])];

const cacheFile = folders.map((folder) => join(folder, cacheName)).find((file) => fs.existsSync(file));
const script = new Script(source, { filename: bundle, cachedData: readCache() });

function readCache(): Buffer | undefined {
  try {
    return cacheFile ? fs.readFileSync(cacheFile) : undefined;
  } catch {
    return undefined;
  }
}

function writeCache(folder: string): boolean {
  const partial = join(folder, `${cacheName}.${process.pid}`);
  try {
    fs.mkdirSync(folder, { recursive: true });
    fs.writeFileSync(partial, script.createCachedData());
    fs.renameSync(partial, join(folder, cacheName));
    return true;
  } catch {
    return false;
  }
}

// Only a command that did its work has compiled the functions worth keeping.
const typical = command === 'help' || !process.argv.some((word) => word === '--help' || word === '-h');
if (script.cachedDataRejected !== false && typical) {
  process.once('exit', (code) => code === 0 && folders.some(writeCache));
}

// Code from a cache cannot use `import()` itself, so the bundle is handed ours.
script.runInThisContext()(require, (path: string) => import(path), import.meta.url);
