// The secrets that a spec shows by their names or shapes.
import type { Problem } from '../failure.js';
import { type Fields, isFields } from '../kubernetes/object.js';
import { mapScalars, nameOf } from '../mask/names.js';
import { LOOKS_SECRET, looksSecret } from '../mask/patterns.js';

function holdsSecret(value: unknown, name: string): boolean {
  let found = false;
  mapScalars(value, name, (text, under) => {
    found ||= looksSecret(text, under);
    return text;
  });
  return found;
}

/** Two parts that merge into the whole again. Lists do not merge, so one that holds a secret is secret as a whole. */
export function splitSecrets(fields: Fields, outer = ''): { plain: Fields; secret: Fields } {
  const [plain, secret] = [new Map<string, unknown>(), new Map<string, unknown>()];
  for (const [key, value] of Object.entries(fields)) {
    const name = nameOf(key, fields, outer);
    if (isFields(value)) {
      const inner = splitSecrets(value, name);
      plain.set(key, inner.plain);
      if (Object.keys(inner.secret).length > 0) secret.set(key, inner.secret);
    } else (holdsSecret(value, name) ? secret : plain).set(key, value);
  }
  return { plain: Object.fromEntries(plain), secret: Object.fromEntries(secret) };
}

const placesIn = (value: unknown, place: string): string[] =>
  isFields(value)
    ? Object.entries(value).flatMap(([key, each]) => placesIn(each, `${place}.${key}`))
    : [place];

/** The workflow reads all of a spec but its values, so no more can be sealed. A group may have any name. */
export function secretsBesideValues(spec: Fields): Problem[] {
  const { secret } = splitSecrets({ ...spec, values: undefined, resourceGroups: undefined });
  const fix = 'put it in spec.values, or in a Secret that auditLog.storage.secretRef names';
  return placesIn(secret, 'spec').map((place) => ({ place, cause: LOOKS_SECRET, fix }));
}
