import { jsonAsYaml, jsonIn } from '../../../model/data/json.js';
import { invalidInput } from '../../../model/failure.js';
import type { Program } from '../../render/program.js';
import type { Decryption } from '../../render/renderer.js';

/** Linux starts no program with an argument of 128 KiB, and macOS none with 1 MiB of them. */
const KIB = { one: 120, all: 900 };

export interface Options {
  /** The text of a file for `-Y`. */
  settings: string;
  flags: string[];
}

/**
 * Options travel in a settings file, since other users can see a command line. From that file, though, text loses its
 * quotes and is then read as JSON if it can be, so the tag "3826648" needs a flag. A null would hide an option's default.
 */
export function optionsOf({ inputs, shown: place }: Program, decryption: Decryption): Options {
  const inFile: { key: string; value: unknown }[] = [];
  const flags: string[] = [];
  let total = 0;
  for (const [key, value] of Object.entries(inputs)) {
    if (value === null) continue;
    if (!/^[^=\0]+$/.test(key)) {
      const cause = `${JSON.stringify(key)} cannot be the name of a KCL option`;
      throw invalidInput({ place, cause, fix: 'rename the value' });
    }
    if (typeof value !== 'string' || jsonIn(value) === undefined) {
      inFile.push({ key, value });
      continue;
    }
    const option = `${key}=${JSON.stringify(value)}`;
    const size = Buffer.byteLength(option) / 1024;
    const isTooLarge = size > KIB.one || (total += size) > KIB.all;
    if (isTooLarge || decryption.has(value)) {
      const why = isTooLarge
        ? `passes its limit of ${KIB.one} KiB for one option, or ${KIB.all} KiB for all`
        : 'is encrypted, and other users could see it there';
      const cause = `the value "${key}" is text that reads as JSON, so KCL takes it only on its command line, and it ${why}`;
      throw invalidInput({ place, cause, fix: `put it inside a map, such as ${key}: { text: ... }` });
    }
    flags.push('-D', option);
  }
  return { settings: jsonAsYaml(JSON.stringify({ kcl_options: inFile })), flags };
}
