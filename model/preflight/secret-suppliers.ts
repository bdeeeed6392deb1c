import { at, groupKind, listAt, refTo, type Fields, type KubeObject, type ObjectRef } from '../object.js';

/** An object from which a controller makes a Secret. */
export interface Supplier {
  object: KubeObject;
  secret: ObjectRef;
  /** The keys that it is known to write. */
  keys: string[];
  /** Whether there may be others. */
  open: boolean;
}

type Reader = (object: KubeObject) => { name: unknown; keys: unknown[]; open: boolean };

const keysAt = (value: unknown, ...path: string[]): string[] => Object.keys(at<Fields>(value, ...path) ?? {});

const READERS = new Map<string, Reader>([
  [
    'Certificate.cert-manager.io',
    ({ spec }) => ({
      name: at(spec, 'secretName'),
      keys: ['ca.crt', 'tls.crt', 'tls.key'],
      open: !!(at(spec, 'keystores') ?? at(spec, 'additionalOutputFormats')),
    }),
  ],
  [
    'ExternalSecret.external-secrets.io',
    ({ spec, metadata }) => {
      const policy = at(spec, 'target', 'creationPolicy');
      const template = at(spec, 'target', 'template');
      return {
        name: policy === 'None' ? undefined : (at(spec, 'target', 'name') ?? metadata.name),
        keys: [...listAt(spec, 'data').map(({ secretKey }) => secretKey), ...keysAt(template, 'data')],
        open:
          policy === 'Merge' || listAt(spec, 'dataFrom').length + listAt(template, 'templateFrom').length > 0,
      };
    },
  ],
  [
    'SealedSecret.bitnami.com',
    ({ spec, metadata }) => ({
      name: metadata.name,
      keys: [...keysAt(spec, 'encryptedData'), ...keysAt(spec, 'template', 'data')],
      open: !!at(spec, 'data'),
    }),
  ],
]);

export function supplierOf(object: KubeObject): Supplier | undefined {
  const read = READERS.get(groupKind(object))?.(object);
  if (typeof read?.name !== 'string') return undefined;
  const secret = refTo('v1', 'Secret', read.name, object.metadata.namespace);
  return { object, secret, keys: read.keys.filter((key) => typeof key === 'string'), open: read.open };
}
