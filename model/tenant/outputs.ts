import { invalidInput } from '../failure.js';
import type { Item } from '../render/bundle.js';

/** On any object of a template, followed by the output's name. */
export const OUTPUT = 'output.windlass.dev/';

const MOST_OUTPUTS = 100;
const LONGEST_OUTPUT = 1000;

/** What the templates declare. The outputs of a resource group go by `GROUP.NAME`, unless they are the tenant's again. */
export function outputsOf(
  parts: { group: string; items: Item[] }[],
  mask: (text: string) => string,
): Record<string, string> | undefined {
  const outputs = new Map<string, string>();
  for (const { group, items } of parts) {
    for (const { object, place } of items) {
      for (const [key, given] of Object.entries(object.metadata.annotations ?? {})) {
        if (!key.startsWith(OUTPUT)) continue;
        const [own, value] = [key.slice(OUTPUT.length), mask(String(given))];
        const name = group ? `${group}.${own}` : own;
        const refusal = (cause: string, fix: string) =>
          invalidInput({ place, cause: `output ${name} ${cause}`, fix });
        if (outputs.get(own) === value) continue;
        if ((outputs.get(name) ?? value) !== value)
          throw refusal('has another value already', 'declare it once');
        if (value.length > LONGEST_OUTPUT)
          throw refusal(`is over ${LONGEST_OUTPUT} characters`, 'put it in a ConfigMap, and output the name');
        if (outputs.set(name, value).size > MOST_OUTPUTS)
          throw refusal(`is past the limit of ${MOST_OUTPUTS} outputs`, 'declare fewer');
      }
    }
  }
  return outputs.size > 0 ? Object.fromEntries(outputs) : undefined;
}
