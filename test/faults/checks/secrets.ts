import assert from 'node:assert/strict';
import { existsSync, readdirSync, readFileSync } from 'node:fs';
import { join } from 'node:path';
import { AWS_KEYS, DATABASE_PASSWORD } from '../../events/feeds.js';
import { KEYS } from '../../events/servers/brokers.js';

/** The values of Secrets, keyspaces' tokens and the mirror's password hold this. The event sources have their own. */
export const SECRET = 'correct-horse-battery';

/** As it stands, and in base64 at each of the three offsets, less the characters that depend on its neighbours. */
const SPELLINGS = [SECRET, AWS_KEYS.AWS_SECRET_ACCESS_KEY, DATABASE_PASSWORD, KEYS.accessSecret].flatMap(
  (value) => [value, ...['', '.', '..'].map((before) => btoa(before + value).slice(4, -4))],
);

/** Logs, among them all that the actors were shown, and Temporal's databases, which hold every history. */
const PLACES = [/\.log$/, /temporal\.db(-wal)?$/];

/** The files that a user has written, or that only workers can open, and RocketMQ's own files, are not searched. */
export function checkSecrets(home: string): void {
  const files = filesIn(home);
  for (const place of PLACES) {
    const found = files.filter((file) => place.test(file));
    assert.ok(found.length > 0, `no file is named like ${place}`);
    for (const file of found) {
      const bytes = readFileSync(file);
      const spelling = SPELLINGS.find((each) => bytes.includes(each));
      assert.ok(!spelling, `${file} shows a secret, as ${spelling}`);
    }
  }
}

function filesIn(folder: string): string[] {
  if (existsSync(join(folder, 'broker.conf'))) return [];
  return readdirSync(folder, { withFileTypes: true }).flatMap((entry) => {
    const path = join(folder, entry.name);
    return entry.isDirectory() ? filesIn(path) : entry.isFile() ? path : [];
  });
}
