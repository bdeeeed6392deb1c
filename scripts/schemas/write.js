// Writes schemas/ from the model's own schemas.
import { mkdirSync, rmSync, writeFileSync } from 'node:fs';
import { jsonSchemas } from './list.js';

const folder = new URL('../../schemas/', import.meta.url);
const schemas = await jsonSchemas();
rmSync(folder, { recursive: true, force: true });
mkdirSync(folder);
for (const [file, schema] of Object.entries(schemas)) {
  writeFileSync(new URL(file, folder), `${JSON.stringify(schema, null, 2)}\n`);
}
