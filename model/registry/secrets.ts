import type { Problem } from '../failure.js';
import { mapScalars } from '../mask/names.js';
import { LOOKS_SECRET, looksSecret, secretSpans } from '../mask/patterns.js';
import type { RegistrySpec } from './resource.js';

/** Where a spec spells out what a diff would mask. The problems name places, and never a value. */
export function secretsInRegistry({ configYAML, podTemplateSpec, ...rest }: RegistrySpec): Problem[] {
  const problems = new Map<string, Problem>();
  const note = (place: string, what: string, fix: string): void =>
    void problems.set(`${place} ${what}`, { place, cause: `${what} ${LOOKS_SECRET}`, fix });

  for (const [start] of secretSpans(configYAML, 'config')) {
    const line = configYAML.slice(0, start).split('\n').length;
    note(
      'spec.configYAML',
      `a value on line ${line}`,
      'put it in a Secret, and use pgpassSecretRef or a volume',
    );
  }
  const parts = {
    ...rest,
    'podTemplateSpec.metadata': podTemplateSpec?.metadata,
    'podTemplateSpec.spec': podTemplateSpec?.spec,
  };
  for (const [key, part] of Object.entries(parts))
    mapScalars(part, key, (text, name) => {
      // An annotation with a secret's name tells an injector, such as Vault's, where to find one.
      if (looksSecret(text, key.endsWith('metadata') ? '' : name))
        note(`spec.${key}`, `the value of "${name}"`, 'put it in a Secret, and use valueFrom or a volume');
      return text;
    });
  return [...problems.values()];
}
