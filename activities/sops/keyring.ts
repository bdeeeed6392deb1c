import { WindlassError } from '../../model/failure.js';
import type { Bundle, Item } from '../../model/render/bundle.js';
import {
  beyondKeys,
  type SecretReach,
  reachOfObject,
  serves,
  type SopsKeys,
} from '../../model/render/sops-keys.js';
import { checkReadable } from '../../model/settings/policy.js';
import type { Part } from '../../source/documents/encrypted.js';
import type { RenderHost } from '../render/renderer.js';
import { DecryptionError, lacksKey, sopsError } from './program.js';

/** For a plan, which has learnt the scope of each kind from the cluster. */
export function checkNamespaced({ namespacedOnly, cluster }: Bundle, scoped: readonly Item[]): void {
  if (namespacedOnly === undefined) return;
  const beyond = scoped
    .map(({ object }) => reachOfObject(object, cluster))
    .find(({ namespace }) => !namespace);
  if (beyond) throw new WindlassError('PolicyDenied', beyondKeys(namespacedOnly, beyond));
}

/** Decides which keys decrypt for one release. On a shared worker, a key must serve all that the release reaches. */
export class Keyring {
  private readonly opened = new Map<string, { part: Part; file: string; keys: SopsKeys }>();

  /** `known` is what the release reaches, as far as can be told before it is rendered. */
  constructor(
    private readonly host: RenderHost,
    private readonly known: () => SecretReach[],
  ) {}

  async decrypt(part: Part, file: string): Promise<Buffer> {
    const { settings, sops, policy } = this.host;
    if (settings.ownKeys) {
      const { ok, stdout, stderr } = await sops(part);
      if (ok) return stdout;
      throw sopsError(file, stderr, true);
    }
    const reach = this.known();
    // A plan that the policy blocks is still shown.
    for (const { cluster, namespace = '' } of reach) {
      const own = policy?.(cluster);
      if (own) checkReadable(own, namespace);
    }
    const unserved = (): WindlassError => {
      const where = [...new Set(reach.map(({ cluster, namespace }) => `${namespace} in cluster ${cluster}`))];
      const cause = `is encrypted with SOPS, and the worker has no key that serves namespace ${where.join(' and ')}`;
      return new DecryptionError({
        place: file,
        cause,
        fix: 'list one under render.sops in its configuration',
      });
    };
    const { keys, plaintext } = await this.open(part, file, reach, unserved);
    this.opened.set(part.text, { part, file, keys });
    return plaintext;
  }

  /** Throws unless each file has a key that serves all of this. Names a file whose key serves nothing cluster-scoped. */
  async confine(rendered: readonly SecretReach[]): Promise<string | undefined> {
    const reach = [...this.known(), ...rendered];
    let namespacedOnly: string | undefined;
    for (const { part, file, keys: first } of this.opened.values()) {
      const beyond = reach.find((each) => !serves(first, each));
      const denied = new WindlassError('PolicyDenied', beyond ? beyondKeys(file, beyond) : '');
      const { keys } = beyond
        ? await this.open(part, file, reach, () => denied).catch((error: unknown) => {
            throw error instanceof DecryptionError ? denied : error;
          })
        : { keys: first };
      if (!keys.allowClusterScoped) namespacedOnly = file;
    }
    return namespacedOnly;
  }

  private async open(
    part: Part,
    file: string,
    reach: readonly SecretReach[],
    unserved: () => WindlassError,
  ): Promise<{ keys: SopsKeys; plaintext: Buffer }> {
    const serving = this.host.settings.sops
      .filter((keys) => reach.every((each) => serves(keys, each)))
      .sort((a, b) => Number(b.allowClusterScoped) - Number(a.allowClusterScoped));
    const reasons: string[] = [];
    for (const keys of serving) {
      const result = await this.host.sops(part, keys);
      if (result.ok) return { keys, plaintext: result.stdout };
      if (!lacksKey(result)) throw sopsError(file, result.stderr, false);
      reasons.push(result.stderr.replace(/\s+Recovery failed[^]*/, ''));
    }
    throw reasons.length > 0 ? sopsError(file, reasons.join('\n'), false) : unserved();
  }
}
