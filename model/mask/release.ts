import { type Fields, groupKind } from '../kubernetes/object.js';
import type { Bundle } from '../render/bundle.js';
import { MASK, Masker, secretData } from './masker.js';
import { givesNothingAway, mapScalars } from './names.js';

/** A shorter value is inside some Secret by chance. */
const SHORTEST_PART = 4;

/**
 * A masker that also knows the charts' values. A template may put a value into the middle of a Secret's file, where
 * neither its name nor its shape tells that it is one. So a value counts as secret if only Secrets hold it, or if SOPS had encrypted it.
 */
export class ReleaseMasker extends Masker {
  private readonly secretValues: Set<string>;

  constructor(revisions: readonly Pick<Bundle, 'items' | 'charts' | 'decrypted'>[]) {
    const objects = revisions.flatMap(({ items }) => items.map(({ object }) => object));
    const values = revisions.flatMap(({ charts = [] }) => charts.map((chart) => chart.values));
    const secrets = secretData(objects).map((data) => Buffer.from(data, 'base64').toString());
    const elsewhere = scalarsOf(objects.filter((object) => groupKind(object) !== 'Secret'));
    const hidden = [...scalarsOf(values)].filter(
      (text) =>
        !givesNothingAway(text) &&
        !elsewhere.has(text) &&
        secrets.some((secret) => (text.length < SHORTEST_PART ? secret === text : secret.includes(text))),
    );
    const decrypted = revisions.flatMap((revision) => revision.decrypted ?? []);
    super(objects, [...hidden.map((text) => Buffer.from(text).toString('base64')), ...decrypted], values);
    this.secretValues = new Set([
      ...hidden,
      ...decrypted.map((data) => Buffer.from(data, 'base64').toString()),
    ]);
  }

  values(values: Fields): Fields {
    const whole = mapScalars(values, '', (text) => (this.secretValues.has(text) ? MASK : text));
    return this.value(whole, '', () => MASK) as Fields;
  }
}

function scalarsOf(value: unknown): Set<string> {
  const found = new Set<string>();
  mapScalars(value, '', (text) => (found.add(text), text));
  return found;
}
