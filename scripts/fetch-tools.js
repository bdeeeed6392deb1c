// Copies these programs into a folder, at the catalog's versions, and each only once it has matched its maker's checksum.
import { copyFile, mkdir } from 'node:fs/promises';
import { join } from 'node:path';
import { findTool } from '../dist/embedded/tools/find.js';

const [folder, ...names] = process.argv.slice(2);
await mkdir(folder, { recursive: true });
for (const name of names) await copyFile(await findTool(name), join(folder, name));
