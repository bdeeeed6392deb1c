import { createContext } from 'preact';
import { useContext } from 'preact/hooks';
import type { AccessGrant, Permission } from '../../model/access/grants.js';
import { matchesGlob } from '../../model/text/patterns.js';

export const Grants = createContext<AccessGrant[]>([]);

/** Only decides which buttons are offered. The server decides what is done. */
export function useMay(): (wanted: Permission, place: { cluster: string; namespace: string }) => boolean {
  const grants = useContext(Grants);
  return (wanted, { cluster, namespace }) =>
    grants.some(
      ({ may, clusters = ['*'], namespaces }) =>
        may.includes(wanted) &&
        clusters.some((pattern) => matchesGlob(pattern, cluster)) &&
        namespaces.some((pattern) => matchesGlob(pattern, namespace)),
    );
}
